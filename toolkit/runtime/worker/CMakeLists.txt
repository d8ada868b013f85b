# The one program that links ONNX Runtime. Its CMake package names the wrong include directory, so it is not used.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime)
find_library(ONNXRUNTIME_LIBRARY onnxruntime)

set(runtime_found OFF)
if(ONNXRUNTIME_INCLUDE_DIR AND ONNXRUNTIME_LIBRARY)
  set(runtime_found ON)
endif()
option(ONNXMILL_WITH_VERIFY "Build the ONNX Runtime worker that verification needs" ${runtime_found})

if(NOT ONNXMILL_WITH_VERIFY)
  message(STATUS "onnxmill: ONNXMILL_WITH_VERIFY is off, so this build cannot verify models")
  return()
elseif(NOT runtime_found)
  message(FATAL_ERROR "ONNX Runtime was not found. Add it to CMAKE_PREFIX_PATH, or set ONNXMILL_WITH_VERIFY=OFF.")
endif()

find_package(Threads REQUIRED)
add_executable(onnxmill-verify-worker main.cpp runtime.cpp ../protocol.cpp)
onnxmill_compile_options(onnxmill-verify-worker)
target_include_directories(onnxmill-verify-worker PRIVATE ../..)
target_include_directories(onnxmill-verify-worker SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(onnxmill-verify-worker PRIVATE "${ONNXRUNTIME_LIBRARY}" Threads::Threads)
