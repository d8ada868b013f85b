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

foreach(_onnxmill_part IN ITEMS Arguments Commands Embed Extras Models Notes Outputs Pipeline SideFiles Tool)
  include("${CMAKE_CURRENT_LIST_DIR}/onnx_optimize/${_onnxmill_part}.cmake")
endforeach()
include("${CMAKE_CURRENT_LIST_DIR}/OnnxBenchmark.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/OnnxCopyBeside.cmake")

function(onnx_optimize target)
  set(rule onnx_optimize)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "ALL;COPY_EXTRA;EMBED;EXTERNAL_DATA;VERIFY"
    "BASE_DIR;DIRECTORY;FILES_VAR;INSTALL;JOBS;KEEP_FAILED;OUTPUT_DIR;OUT_VAR;PIPELINE;TARGET"
    "DEPENDS;EXTRA_FILES;MODELS;OUTPUTS;SET;SKIP")
  _onnxmill_check_arguments()

  set(work_dir "${CMAKE_CURRENT_BINARY_DIR}/${target}.onnxmill")
  file(MAKE_DIRECTORY "${work_dir}")
  if(NOT DEFINED arg_OUTPUT_DIR)
    set(arg_OUTPUT_DIR "${target}")
  endif()
  _onnxmill_absolute(arg_OUTPUT_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  _onnxmill_find_tool()         # tool, worker
  _onnxmill_resolve_runtime()   # runtime_flag, runtime_file
  _onnxmill_resolve_pipeline()  # pipeline, pipeline_file, templates, and what else is known of the pipeline
  _onnxmill_find_models()       # models, base_dirs
  _onnxmill_name_outputs()      # outputs, and for each its model in `origins` and that model's name in `names`
  _onnxmill_find_extras()       # extras, copies
  _onnxmill_list_side_files()   # listed_side_files
  _onnxmill_remove_stale_outputs()

  if(arg_EMBED)
    _onnxmill_add_commands(${target}_onnxmill)
    _onnxmill_add_embedding_library("${outputs}")
    add_dependencies(${target} ${target}_onnxmill)
  else()
    _onnxmill_add_commands(${target})
  endif()
  if(arg_ALL OR DEFINED arg_INSTALL)
    set_property(TARGET ${target} PROPERTY EXCLUDE_FROM_ALL FALSE)
  endif()
  set_property(TARGET ${target} PROPERTY _ONNXMILL_WORK_DIR "${work_dir}")

  if(DEFINED arg_INSTALL)
    _onnxmill_install_outputs()
  endif()
  if(DEFINED arg_OUT_VAR)
    set(${arg_OUT_VAR} "${outputs}" PARENT_SCOPE)
  endif()
  if(DEFINED arg_FILES_VAR)
    set(${arg_FILES_VAR} ${outputs} ${listed_side_files} ${copies} PARENT_SCOPE)
  endif()
endfunction()
