# onnxmill-bench with passes that can be made slow or faulty.
if(TARGET onnxmill-bench)
  add_executable(onnxmill-bench-planted planted_clock.cpp planted_passes.cpp)
  onnxmill_compile_options(onnxmill-bench-planted)
  target_link_libraries(onnxmill-bench-planted PRIVATE onnxmill_allocator onnxmill_bench_objects ${CMAKE_DL_LIBS})
endif()
