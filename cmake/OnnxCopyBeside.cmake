# onnx_copy_beside(): keeps a copy of what onnx_optimize() wrote in a program's folder. docs/cmake.md is the reference.
#
# OnnxOptimize.cmake includes this file, after the helpers that the functions share.

function(onnx_copy_beside target)
  set(rule onnx_copy_beside)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SUBFOLDER" "")
  if(NOT TARGET "${target}")
    _onnxmill_fail("there is no target of that name yet")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(MODULE|SHARED|STATIC)_LIBRARY)$")
    _onnxmill_fail("the first argument must be a program or a library")
  elseif(NOT DEFINED arg_UNPARSED_ARGUMENTS)
    _onnxmill_fail("name at least one target of onnx_optimize()")
  elseif(arg_KEYWORDS_MISSING_VALUES OR IS_ABSOLUTE "${arg_SUBFOLDER}")
    _onnxmill_fail("SUBFOLDER needs a relative path")
  endif()

  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    set(source_work_dir "")
    if(TARGET "${source}")
      get_target_property(source_work_dir ${source} _ONNXMILL_WORK_DIR)
    endif()
    if(NOT source_work_dir)
      _onnxmill_fail("\"${source}\" is not the target of an earlier onnx_optimize()")
    endif()

    set(copier ${source}_beside_${target})
    set(work_dir "${CMAKE_CURRENT_BINARY_DIR}/${copier}.onnxmill/$<CONFIG>")
    # In the command itself, this expression would make the copy wait for the program in projects with old policies.
    file(GENERATE OUTPUT "${work_dir}/destination" CONTENT "$<TARGET_FILE_DIR:${target}>/${arg_SUBFOLDER}")
    _onnxmill_command_to_reread_depfiles(${copier} reread)
    add_custom_command(
      OUTPUT "${work_dir}/done"
      COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/onnx_optimize/CopyBeside.cmake" --
              "${target}" "${source_work_dir}" "${work_dir}"
      ${reread}
      DEPENDS "${source_work_dir}/written" "${work_dir}/destination"
      DEPFILE "${work_dir}/done.d"
      COMMENT "Copying ${source} beside ${target}"
      VERBATIM)
    add_custom_target(${copier} DEPENDS "${work_dir}/done")
    add_dependencies(${copier} ${source})
    add_dependencies(${target} ${copier})
  endforeach()
endfunction()
