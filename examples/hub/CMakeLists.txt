cmake_minimum_required(VERSION 3.25)
project(OnnxMillHubExample LANGUAGES CXX)

find_package(OnnxMill REQUIRED NO_CMAKE_FIND_ROOT_PATH)

# A pretrained model that turns a sentence into a vector, and its vocabulary.
find_program(HUB_CLIENT hf REQUIRED DOC "The Hugging Face client, from `pip install huggingface_hub`")
add_custom_command(OUTPUT hub/onnx/model.onnx hub/vocab.txt
  COMMAND "${HUB_CLIENT}" download Xenova/all-MiniLM-L6-v2 onnx/model.onnx vocab.txt --local-dir hub --quiet
  COMMENT "Downloading all-MiniLM-L6-v2" VERBATIM)

# Its weights go to 8 bits. The build fails if that changes its results too much.
onnx_optimize(minilm MODELS hub/onnx/model.onnx EXTRA_FILES hub/vocab.txt BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}/hub"
  PIPELINE int8 VERIFY)

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

add_executable(similarity similarity.cpp)
target_compile_features(similarity PRIVATE cxx_std_20)
set_target_properties(similarity PROPERTIES CXX_SCAN_FOR_MODULES OFF)
target_include_directories(similarity SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(similarity PRIVATE "${ONNXRUNTIME_LIBRARY}")

# The program looks for both files in the folder `model` beside itself.
onnx_copy_beside(similarity minilm SUBFOLDER model)
