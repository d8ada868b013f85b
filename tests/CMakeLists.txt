find_package(GTest CONFIG REQUIRED)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(onnxmill-unit-tests ${unit_sources})
onnxmill_compile_options(onnxmill-unit-tests)
target_compile_options(onnxmill-unit-tests PRIVATE -O0)  # Optimizing assertions takes longer than running them.
target_precompile_headers(onnxmill-unit-tests PRIVATE ${ONNXMILL_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)
target_include_directories(onnxmill-unit-tests PRIVATE unit)
target_link_libraries(onnxmill-unit-tests PRIVATE onnxmill_toolkit GTest::gmock_main)
add_test(NAME unit COMMAND onnxmill-unit-tests)
