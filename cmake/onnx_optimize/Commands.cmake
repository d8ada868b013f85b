# The commands that onnx_optimize() adds to the build.
#
# One run of the tool does all the models of a call, since starting a process costs more than optimizing a small model.
# The build tool starts that run when anything that it read or wrote has changed. The tool's state file then tells which
# outputs to redo; the others keep their times, so nothing that depends on them is rebuilt.

# Adds the target `builder`.
function(_onnxmill_add_commands builder)
  set(scripts "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  _onnxmill_add_reset_command(reset)
  _onnxmill_run_commands(runs lists)
  _onnxmill_command_to_reread_depfiles(${builder} reread)
  _onnxmill_notes_for_the_build(notes)
  add_custom_command(
    OUTPUT "${work_dir}/done"
    ${output_check}
    ${runs}
    COMMAND "${CMAKE_COMMAND}" -P "${scripts}/Finish.cmake" -- "${target}" "${work_dir}"
    ${reread}
    DEPENDS ${models} ${extras} ${pipeline_file} ${runtime_file} "${reset}" ${lists} ${notes}
    DEPFILE "${work_dir}/done.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"  # For a relative path in SET.
    COMMENT "Optimizing the models of ${target}"
    VERBATIM)

  # Whatever depends on a product must wait for the run. For that, Ninja needs a command and Make a target to declare it.
  set(products ${outputs} ${listed_side_files} ${copies} "${work_dir}/written")
  if(CMAKE_GENERATOR MATCHES "Ninja")
    add_custom_command(OUTPUT "${work_dir}/declared" BYPRODUCTS ${products} DEPENDS "${work_dir}/done"
      COMMAND touch "${work_dir}/declared" COMMENT "Noting the outputs of ${target}" VERBATIM)
    add_custom_target(${builder} DEPENDS "${work_dir}/declared")
  else()
    add_custom_target(${builder} DEPENDS "${work_dir}/done" BYPRODUCTS ${products} COMMAND true)
  endif()
  _onnxmill_follow_producers(${builder} "${models};${extras}")

  list(TRANSFORM outputs APPEND ".data" OUTPUT_VARIABLE side_files)
  set_property(DIRECTORY APPEND PROPERTY ADDITIONAL_CLEAN_FILES ${side_files})
endfunction()

# The tool cannot know what a file in DEPENDS means to a model, so a change there has it forget what is up to date.
function(_onnxmill_add_reset_command result)
  set(causes "${tool}" ${arg_DEPENDS})
  if(verifies)
    list(APPEND causes ${worker})
  endif()
  add_custom_command(OUTPUT "${work_dir}/reset" DEPENDS ${causes}
    COMMAND rm -rf "${work_dir}/state"
    COMMAND touch "${work_dir}/reset"
    COMMENT "Marking all the models of ${target} as out of date" VERBATIM)
  set(${result} "${work_dir}/reset" PARENT_SCOPE)
endfunction()

# A COMMAND for each folder from which names count, and the lists of models that those commands read.
function(_onnxmill_run_commands commands_result lists_result)
  _onnxmill_run_flags(flags)
  set(folders ${base_dirs})
  list(REMOVE_DUPLICATES folders)
  set(commands "")
  set(lists "")
  foreach(folder IN LISTS folders)
    list(LENGTH lists index)
    set(models.${index} "")
    foreach(model base_dir IN ZIP_LISTS models base_dirs)
      if(base_dir STREQUAL folder)
        string(APPEND models.${index} "${model}\n")
      endif()
    endforeach()
    _onnxmill_note(models.${index})
    set(list "${work_dir}/models.${index}")
    list(APPEND lists "${list}")
    list(APPEND commands COMMAND "${tool}" run "@${list}" --base-dir "${folder}" -o "${arg_OUTPUT_DIR}/" ${flags}
      --state-dir "${work_dir}/state" --depfile "${list}.d")
  endforeach()
  set(${commands_result} "${commands}" PARENT_SCOPE)
  set(${lists_result} "${lists}" PARENT_SCOPE)
endfunction()

# Stores what Finish.cmake and CopyBeside.cmake read, and gives the files.
function(_onnxmill_notes_for_the_build result)
  set(output_dir "${arg_OUTPUT_DIR}")
  # The depfile names the products, so that deleting one has it made again. Ninja would take that for a cycle, unless
  # the path is another.
  set(output_dir_alias "${output_dir}")
  if(CMAKE_GENERATOR MATCHES "Ninja")
    set(output_dir_alias "${work_dir}/output_dir.link")
    file(CREATE_LINK "${output_dir}" "${output_dir_alias}" SYMBOLIC)
  endif()
  set(lists_every_file "${arg_FILES_VAR}")
  set(inputs ${models} ${extras})
  # Nothing reads this one. A depfile cannot announce a file that is new, but a note that changes starts the run.
  set(data "")
  if(reads_data)
    _onnxmill_find_data(data)
  endif()

  set(notes copies data extras inputs listed_side_files lists lists_every_file names output_dir output_dir_alias outputs)
  _onnxmill_note(${notes})
  list(TRANSFORM notes PREPEND "${work_dir}/" OUTPUT_VARIABLE ${result})
  return(PROPAGATE ${result})
endfunction()
