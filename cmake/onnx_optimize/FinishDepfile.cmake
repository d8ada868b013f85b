# cmake -P FinishDepfile.cmake -- DEPFILE MODELS FILE... SIDE_FILES FILE... REMOVE FILE... FINGERPRINT TEXT
#
# Turns DEPFILE.raw, which the tool wrote, into DEPFILE. Whether a model gets a side file is known only once it is
# written, too late to declare it as an output. Listed as an input, it still has the model rebuilt when it goes missing.
# The fingerprint is there only to be part of the command.

cmake_minimum_required(VERSION 3.25...4.4)
include("${CMAKE_CURRENT_LIST_DIR}/Arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Outputs.cmake")

function(escape path result)
  string(REGEX REPLACE "([ #:])" "\\\\\\1" path "${path}")
  string(REPLACE "$" "$$" path "${path}")
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

_onnxmill_script_arguments(words)
list(POP_FRONT words depfile)
cmake_parse_arguments(arg "" "FINGERPRINT" "MODELS;REMOVE;SIDE_FILES" ${words})

file(READ "${depfile}.raw" rule)
string(FIND "${rule}" ": " end_of_targets)
math(EXPR start_of_inputs "${end_of_targets} + 2")
string(SUBSTRING "${rule}" ${start_of_inputs} -1 inputs)
string(STRIP "${inputs}" inputs)
foreach(side_file IN LISTS arg_SIDE_FILES)
  if(EXISTS "${side_file}")
    escape("${side_file}" side_file)
    string(APPEND inputs " ${side_file}")
  endif()
endforeach()

list(GET arg_MODELS 0 first_output)
escape("${first_output}" first_output)
file(WRITE "${depfile}" "${first_output}: ${inputs}\n")
file(REMOVE "${depfile}.raw" ${arg_REMOVE})
file(TOUCH_NOCREATE ${arg_MODELS})  # A side file may have been written after a model.

cmake_path(GET depfile PARENT_PATH work_dir)
foreach(model IN LISTS arg_MODELS)
  _onnxmill_receipt_of("${model}" "${work_dir}" receipt)
  file(TOUCH "${receipt}")
endforeach()
