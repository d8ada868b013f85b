# onnx_benchmark(): pass benchmarks against a stored baseline. docs/cmake.md is the reference.
#
# OnnxOptimize.cmake includes this file, after the helpers that the two functions share.

function(onnx_benchmark target)
  set(rule onnx_benchmark)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "INFERENCE"
    "BASE_DIR;BASELINE;DIRECTORY;PIPELINE;REPETITIONS;TARGET;THRESHOLD"
    "DEPENDS;FILTER;MODELS;SET;SIZES;SKIP")
  _onnxmill_check_benchmark_arguments()
  _onnxmill_absolute(arg_BASELINE "${CMAKE_CURRENT_SOURCE_DIR}")
  _onnxmill_benchmark_inputs()  # flags, files, models

  _onnxmill_adjusting_flags(adjustments)
  list(TRANSFORM arg_FILTER PREPEND "--filter=")
  list(JOIN arg_SIZES "," arg_SIZES)
  foreach(keyword IN ITEMS REPETITIONS SIZES THRESHOLD)
    if(NOT "${arg_${keyword}}" STREQUAL "")
      string(TOLOWER "${keyword}" flag)
      list(APPEND flags "--${flag}=${arg_${keyword}}")
    endif()
  endforeach()
  if(arg_INFERENCE)
    list(APPEND flags --inference)
  endif()
  set(command OnnxMill::onnxmill-bench ${flags} ${adjustments} ${arg_FILTER} --baseline "${arg_BASELINE}")
  set(results "${CMAKE_CURRENT_BINARY_DIR}/${target}.results.json")

  # CTest builds nothing, so the default build makes what the test reads.
  add_custom_target(${target}_inputs ALL DEPENDS ${files} ${arg_DEPENDS})
  add_dependencies(${target}_inputs OnnxMill::onnxmill-bench)
  _onnxmill_follow_producers(${target}_inputs "${models}")

  set(in_source_folder WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")  # For a relative path in SET.
  add_custom_target(${target} COMMAND ${command} -o "${results}" ${in_source_folder} USES_TERMINAL VERBATIM
    COMMENT "Comparing the benchmarks of ${target} with their baseline")
  add_custom_target(${target}_update COMMAND ${command} --update ${in_source_folder} USES_TERMINAL VERBATIM
    COMMENT "Recording the baseline of ${target}")
  add_dependencies(${target} ${target}_inputs)
  add_dependencies(${target}_update ${target}_inputs)
  add_test(NAME ${target} COMMAND ${command} -o "${results}" ${in_source_folder})
  set_tests_properties(${target} PROPERTIES LABELS benchmark RUN_SERIAL ON)
endfunction()

function(_onnxmill_check_benchmark_arguments)
  _onnxmill_check_shared_arguments(BASE_DIR BASELINE DIRECTORY MODELS PIPELINE REPETITIONS TARGET THRESHOLD)
  if(NOT DEFINED arg_BASELINE)
    _onnxmill_fail("give BASELINE, the file that holds the results to compare with")
  elseif(DEFINED arg_SIZES AND (DEFINED arg_MODELS OR DEFINED arg_DIRECTORY))
    _onnxmill_fail("SIZES is for generated graphs, so it does not go with MODELS or DIRECTORY")
  elseif(arg_INFERENCE AND NOT DEFINED arg_MODELS AND NOT DEFINED arg_DIRECTORY)
    _onnxmill_fail("INFERENCE needs MODELS or DIRECTORY")
  elseif(DEFINED arg_BASE_DIR AND NOT DEFINED arg_MODELS)
    _onnxmill_fail("BASE_DIR goes with MODELS")
  elseif(DEFINED arg_REPETITIONS AND NOT arg_REPETITIONS MATCHES "^[1-9][0-9]*$")
    _onnxmill_fail("REPETITIONS takes a number from 1 up, not \"${arg_REPETITIONS}\"")
  elseif(DEFINED arg_THRESHOLD AND NOT arg_THRESHOLD MATCHES "^[0-9]+(\\.[0-9]+)?%?$")
    _onnxmill_fail("THRESHOLD takes a percentage such as 20, not \"${arg_THRESHOLD}\"")
  elseif(NOT TARGET OnnxMill::onnxmill-bench)
    _onnxmill_fail("this onnxmill comes without onnxmill-bench, which is built only where Google Benchmark is found")
  endif()
endfunction()

# Sets the `flags` that name the models and the pipeline, those `files`, and the `models` among them.
function(_onnxmill_benchmark_inputs)
  set(flags "")
  set(models "")
  if(DEFINED arg_MODELS OR DEFINED arg_DIRECTORY)
    _onnxmill_find_models()
    if(NOT models)
      _onnxmill_fail("there are no models in DIRECTORY \"${arg_DIRECTORY}\"")
    endif()
    # The tool takes the first folder that holds a model, so inner ones go first.
    list(REMOVE_DUPLICATES base_dirs)
    list(SORT base_dirs ORDER DESCENDING)
    list(TRANSFORM base_dirs PREPEND "--base-dir=")
    list(TRANSFORM models PREPEND "--models=" OUTPUT_VARIABLE flags)
    list(APPEND flags ${base_dirs})
  endif()
  set(files ${models})
  if(DEFINED arg_PIPELINE)
    if(arg_PIPELINE MATCHES "[./]")
      _onnxmill_locate_input(arg_PIPELINE PIPELINE generated)
      list(APPEND files "${arg_PIPELINE}")
    endif()
    list(APPEND flags "--pipeline=${arg_PIPELINE}")
  endif()
  _onnxmill_resolve_runtime()
  list(APPEND flags ${runtime_flag})
  list(APPEND files ${runtime_file})
  return(PROPAGATE flags files models)
endfunction()
