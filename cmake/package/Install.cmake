# The installed prefix. Its layout is fixed, since the rpath, the CMake package and the Bazel rules all rely on it.

include(CMakePackageConfigHelpers)

get_filename_component(dependency_prefix "${TBB_DIR}/../../.." ABSOLUTE)
get_filename_component(libonnx_prefix "${ONNX_DIR}/../../.." ABSOLUTE)
set(from_conda OFF)
if(IS_DIRECTORY "${dependency_prefix}/conda-meta")
  set(from_conda ON)
endif()
option(ONNXMILL_BUNDLE_LIBRARIES "Install the libraries of the conda environment along with the tool" ${from_conda})
if(ONNXMILL_BUNDLE_LIBRARIES AND NOT from_conda)
  message(FATAL_ERROR "ONNXMILL_BUNDLE_LIBRARIES needs the dependencies to come from a conda environment")
endif()

set(bundle_rpath "$ORIGIN/../lib/onnxmill")
set(programs "")
foreach(target IN ITEMS onnxmill onnxmill-bench onnxmill-verify-worker)
  if(TARGET ${target})
    list(APPEND programs "$<TARGET_FILE:${target}>")
    if(ONNXMILL_BUNDLE_LIBRARIES)
      set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH "${bundle_rpath}")  # Makes room for it in the file.
    endif()
  endif()
endforeach()

# install(TARGETS) would leave in the rpath what the environment's compiler put there.
install(PROGRAMS ${programs} DESTINATION bin)
set(runtime "")
if(TARGET onnxmill-verify-worker)
  set(runtime "${ONNXRUNTIME_LIBRARY}")
endif()
if(ONNXMILL_BUNDLE_LIBRARIES)
  install(CODE "include([[${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake]])
    onnxmill_bundle([[${programs}]] [[${runtime}]] [[${dependency_prefix}]] [[${libonnx_prefix}]]
      [[${bundle_rpath}]])")
elseif(runtime)
  install(FILES "$<TARGET_FILE_DIR:onnxmill-verify-worker>/../lib/onnxmill/libonnxruntime.so.1" DESTINATION lib/onnxmill)
endif()

write_basic_package_version_file("${PROJECT_BINARY_DIR}/OnnxMillConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/OnnxBenchmark.cmake cmake/OnnxCopyBeside.cmake cmake/OnnxOptimize.cmake
  cmake/package/OnnxMillConfig.cmake "${PROJECT_BINARY_DIR}/OnnxMillConfigVersion.cmake"
  DESTINATION share/cmake/OnnxMill)
install(DIRECTORY cmake/onnx_optimize DESTINATION share/cmake/OnnxMill)

install(FILES MODULE.bazel docs/pipeline.schema.json docs/rules.schema.json docs/target.schema.json
  DESTINATION share/onnxmill)
install(DIRECTORY bazel pipelines targets DESTINATION share/onnxmill)
install(FILES LICENSE DESTINATION share/licenses/onnxmill)
