# onnx_optimize(): optimized models as build artifacts. docs/cmake.md is the reference.
#
# The helpers in onnx_optimize/ read the parsed arguments, `arg_*`, and `rule` and `target` from the caller's scope.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "onnx_optimize() needs CMake 3.25 or newer; this is ${CMAKE_VERSION}")
endif()
cmake_policy(VERSION 3.25...4.4)

set(ONNXMILL_EXECUTABLE "${ONNXMILL_EXECUTABLE}" CACHE FILEPATH
  "The onnxmill that onnx_optimize() runs, if not the one that comes with it")

include("${CMAKE_CURRENT_LIST_DIR}/onnx_optimize/Arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/onnx_optimize/Embed.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/onnx_optimize/Models.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/onnx_optimize/Outputs.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/onnx_optimize/Pipeline.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/onnx_optimize/Tool.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/OnnxBenchmark.cmake")

function(onnx_optimize target)
  set(rule onnx_optimize)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "ALL;EMBED;EXTERNAL_DATA;VERIFY"
    "BASE_DIR;DIRECTORY;INSTALL;KEEP_FAILED;OUTPUT_DIR;OUT_VAR;PIPELINE;TARGET"
    "DEPENDS;MODELS;OUTPUTS;SET;SKIP")
  _onnxmill_check_arguments()

  set(work_dir "${CMAKE_CURRENT_BINARY_DIR}/${target}.onnxmill")
  file(MAKE_DIRECTORY "${work_dir}")
  if(NOT DEFINED arg_OUTPUT_DIR)
    set(arg_OUTPUT_DIR "${target}")
  endif()
  _onnxmill_absolute(arg_OUTPUT_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  _onnxmill_find_tool()         # tool, worker
  _onnxmill_resolve_runtime()   # runtime_flag, runtime_file
  _onnxmill_resolve_pipeline()  # pipeline, pipeline_file, templates, verifies, pipeline_reads_data, output_check
  _onnxmill_find_models()       # models, base_dirs
  _onnxmill_run_flags(flags)
  set(tool_files "${tool}")
  if(verifies)
    list(APPEND tool_files ${worker})
  endif()
  if(verifies OR pipeline_reads_data)
    _onnxmill_find_verification_data()
  endif()

  set(outputs "")
  foreach(model base_dir IN ZIP_LISTS models base_dirs)
    _onnxmill_outputs_of("${model}" "${base_dir}" model_outputs)
    _onnxmill_add_command("${model}" "${base_dir}" "${model_outputs}")
    list(APPEND outputs ${model_outputs})
  endforeach()
  _onnxmill_remove_stale_outputs("${outputs}")

  if(arg_EMBED)
    _onnxmill_add_embedding_library("${outputs}")
  else()
    add_custom_target(${target} DEPENDS ${outputs})
  endif()
  if(arg_ALL OR DEFINED arg_INSTALL)
    set_property(TARGET ${target} PROPERTY EXCLUDE_FROM_ALL FALSE)
  endif()
  _onnxmill_follow_producers("${models}")

  list(TRANSFORM outputs APPEND ".data" OUTPUT_VARIABLE side_files)
  set_property(DIRECTORY APPEND PROPERTY ADDITIONAL_CLEAN_FILES ${side_files})
  if(DEFINED arg_INSTALL)
    _onnxmill_install_outputs("${outputs}")
  endif()
  if(DEFINED arg_OUT_VAR)
    set(${arg_OUT_VAR} "${outputs}" PARENT_SCOPE)
  endif()
endfunction()

# One command a model, so that the build tool redoes no more than it must and runs them in parallel.
function(_onnxmill_add_command model base_dir outputs)
  set(declared ${outputs})
  set(possible_side_files "")
  foreach(output IN LISTS outputs)
    if(arg_EXTERNAL_DATA)
      list(APPEND declared "${output}.data")
    else()
      list(APPEND possible_side_files "${output}.data")
    endif()
  endforeach()

  string(MD5 id "${model}")
  set(depfile "${work_dir}/${id}.d")
  # A depfile cannot announce a file that is new, but a changed command makes the build tool run it again.
  set(data_fingerprint "")
  if(verifies OR pipeline_reads_data)
    _onnxmill_verification_data_of("${model}" data)
    string(MD5 data_fingerprint "${data}")
  endif()
  # Older Makefile generators only ever add to their digest of the depfiles, so an input that has gone would have its
  # model rebuilt for ever. Without the digest, they read the depfiles afresh.
  set(digest "")
  if(CMAKE_GENERATOR MATCHES "Makefiles" AND CMAKE_VERSION VERSION_LESS 4.4)
    set(digest "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/compiler_depend.internal")
  endif()
  cmake_path(RELATIVE_PATH model BASE_DIRECTORY "${base_dir}" OUTPUT_VARIABLE name)

  add_custom_command(
    OUTPUT ${declared}
    ${output_check}
    COMMAND "${tool}" run "${model}" --base-dir "${base_dir}" -o "${arg_OUTPUT_DIR}/" ${flags}
            --depfile "${depfile}.raw"
    COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/onnx_optimize/FinishDepfile.cmake" --
            "${depfile}" MODELS ${outputs} SIDE_FILES ${possible_side_files} REMOVE ${digest}
            FINGERPRINT ${data_fingerprint}
    DEPENDS "${model}" ${pipeline_file} ${runtime_file} ${tool_files} ${arg_DEPENDS}
    DEPFILE "${depfile}"
    COMMENT "Optimizing ${name} for ${target}"
    VERBATIM)
endfunction()
