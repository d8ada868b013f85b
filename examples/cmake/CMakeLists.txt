cmake_minimum_required(VERSION 3.25)
project(OnnxMillExample LANGUAGES CXX)

find_package(OnnxMill REQUIRED NO_CMAKE_FIND_ROOT_PATH)  # The tool runs on this machine, in a cross build too.

# Every model in a folder, checked against its original, and installed with the rest of the project.
onnx_optimize(zoo DIRECTORY ../models VERIFY INSTALL share/models)

# Two variants of one model, from a pipeline of two stages.
onnx_optimize(variants ALL MODELS ../models/lstm_ts13.onnx PIPELINE variants.yaml OUT_VAR variant_files
  OUTPUTS "{stem}.onnx" "{stem}.opset17.onnx")  # Needed only where onnxmill is part of the build.
message(VERBOSE "The variants will be ${variant_files}")

# A test that fails if the default pipeline leaves more nodes than it did, and a target `node_counts_update` that
# records the counts anew. One repetition judges no time; without REPETITIONS, a slowdown fails it too.
enable_testing()
if(TARGET OnnxMill::onnxmill-bench)
  onnx_benchmark(node_counts DIRECTORY ../models FILTER pipeline REPETITIONS 1 BASELINE node_counts.json)
endif()

# A model inside a program.
onnx_optimize(classifier MODELS ../models/resnet18_dy18.onnx EMBED)

find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

add_executable(classify classify.cpp)
target_compile_features(classify PRIVATE cxx_std_20)
set_target_properties(classify PROPERTIES CXX_SCAN_FOR_MODULES OFF)
target_include_directories(classify SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(classify PRIVATE classifier "${ONNXRUNTIME_LIBRARY}")
