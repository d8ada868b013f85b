# Without the sanitizers the sources are listed only so that clang-tidy can check them.
foreach(name IN ITEMS model npz pipeline rules state target)
  set(target onnxmill-fuzz-${name})
  add_executable(${target} EXCLUDE_FROM_ALL fuzz_${name}.cpp)
  onnxmill_compile_options(${target})
  target_link_libraries(${target} PRIVATE onnxmill_toolkit)
  if(ONNXMILL_SANITIZE)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz/seeds/${name} COMMAND Python3::Interpreter -m fuzz ${name} -runs=0
      WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tests")
  endif()
endforeach()

# The mutator is not under test, and its coverage would mislead the search.
set(mutator model_mutator.cpp field_mutations.cpp graph_mutations.cpp)
set_source_files_properties(${mutator} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
target_sources(onnxmill-fuzz-model PRIVATE ${mutator})
# It needs protobuf's reflection. So it takes the environment's headers, as the whole sanitized build does.
if(ONNXMILL_SANITIZE)
  target_link_libraries(onnxmill-fuzz-model PRIVATE ${onnx_libraries})
else()
  target_compile_definitions(onnxmill-fuzz-model PRIVATE ONNX_ML=1 ONNX_NAMESPACE=onnx)
endif()
