# A program of its own, so that onnxmill neither loads Google Benchmark nor waits for this to compile.
if(NOT TARGET benchmark::benchmark)
  find_package(benchmark 1.8 CONFIG QUIET)
endif()
set(library_found OFF)
if(TARGET benchmark::benchmark)
  set(library_found ON)
endif()
option(ONNXMILL_WITH_BENCH "Build onnxmill-bench" ${library_found})

if(NOT ONNXMILL_WITH_BENCH)
  message(STATUS "onnxmill: ONNXMILL_WITH_BENCH is off, so this build has no onnxmill-bench")
  return()
elseif(NOT library_found)
  message(FATAL_ERROR "Google Benchmark was not found. Add it to CMAKE_PREFIX_PATH, or set ONNXMILL_WITH_BENCH=OFF.")
endif()

# Objects, so that a test can run them with passes of its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(onnxmill_bench_objects OBJECT EXCLUDE_FROM_ALL ${sources})
onnxmill_compile_options(onnxmill_bench_objects)
target_link_libraries(onnxmill_bench_objects
  PUBLIC onnxmill_toolkit PRIVATE benchmark::benchmark nlohmann_json::nlohmann_json)
if(NOT DEFINED CMAKE_UNITY_BUILD OR CMAKE_UNITY_BUILD)
  set_target_properties(onnxmill_bench_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()

# The yardstick must be as fast in every kind of build.
set_source_files_properties(calibration.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-lto;-fno-sanitize=all")

add_executable(onnxmill-bench main.cpp)
onnxmill_compile_options(onnxmill-bench)
target_link_libraries(onnxmill-bench PRIVATE onnxmill_allocator onnxmill_bench_objects)
add_executable(OnnxMill::onnxmill-bench ALIAS onnxmill-bench)
if(TARGET onnxmill-verify-worker)
  add_dependencies(onnxmill-bench onnxmill-verify-worker)
endif()
if(NOT PROJECT_IS_TOP_LEVEL AND NOT ONNXMILL_INSTALL)
  set_target_properties(onnxmill-bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
