# The tool with one more pass, which is wrong.
add_executable(onnxmill-with-wrong-pass with_wrong_pass.cpp)
onnxmill_compile_options(onnxmill-with-wrong-pass)
target_link_libraries(onnxmill-with-wrong-pass PRIVATE onnxmill_toolkit)

if(TARGET onnxmill-verify-worker)
  add_library(onnxmill-test-operators MODULE test_operators.cpp)
  onnxmill_compile_options(onnxmill-test-operators)
  target_compile_options(onnxmill-test-operators PRIVATE -O0)
  target_include_directories(onnxmill-test-operators SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
  set_target_properties(onnxmill-test-operators PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()
