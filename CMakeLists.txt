cmake_minimum_required(VERSION 3.25)
project(OnnxMill VERSION 0.1.0 DESCRIPTION "Optimizes and converts directories of ONNX models" LANGUAGES CXX)

option(ONNXMILL_BUILD_TESTS "Build the tests" OFF)
option(ONNXMILL_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(cmake/CompileOptions.cmake)

find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX 1.22 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

add_subdirectory(toolkit)

if(ONNXMILL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
