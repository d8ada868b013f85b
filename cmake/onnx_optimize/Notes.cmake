# The files in `work_dir` through which the configuration, the scripts of the build and the build tool inform each other.

# Stores each named variable in a file of that name. A file that would not change keeps its time.
function(_onnxmill_note)
  foreach(variable IN LISTS ARGN)
    set(text "${${variable}}")
    file(CONFIGURE OUTPUT "${work_dir}/${variable}" CONTENT "@text@" @ONLY)
  endforeach()
endfunction()

# Sets each named variable to what was noted, or else to nothing.
function(_onnxmill_recall)
  foreach(variable IN LISTS ARGN)
    set(text "")
    if(EXISTS "${work_dir}/${variable}")
      file(READ "${work_dir}/${variable}" text)
      string(STRIP "${text}" text)
    endif()
    set(${variable} "${text}" PARENT_SCOPE)
  endforeach()
endfunction()

# A list of paths as the words of a depfile.
function(_onnxmill_depfile_words paths result)
  foreach(character IN ITEMS " " "#" ":")
    string(REPLACE "${character}" "\\${character}" paths "${paths}")
  endforeach()
  string(REPLACE "$" "$$" paths "${paths}")
  string(REPLACE ";" " \\\n " paths "${paths}")
  set(${result} "${paths}" PARENT_SCOPE)
endfunction()

# Older Makefile generators only ever add to their digest of a target's depfiles, so an input that has gone would have
# the command run for ever. This COMMAND deletes the digest, and they then read the depfiles afresh.
function(_onnxmill_command_to_reread_depfiles owner result)
  set(${result} "" PARENT_SCOPE)
  if(CMAKE_GENERATOR MATCHES "Makefiles" AND CMAKE_VERSION VERSION_LESS 4.4)
    set(${result} COMMAND rm -f "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${owner}.dir/compiler_depend.internal"
      PARENT_SCOPE)
  endif()
endfunction()
