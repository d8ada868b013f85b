# cmake -P CopyBeside.cmake -- TARGET SOURCE_WORK_DIR WORK_DIR
#
# Brings the copies of onnx_copy_beside() up to date, and deletes those whose originals have gone.

cmake_minimum_required(VERSION 3.25...4.4)
include("${CMAKE_CURRENT_LIST_DIR}/Arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Notes.cmake")

set(rule onnx_copy_beside)
_onnxmill_script_arguments(words)
list(POP_FRONT words target work_dir)
_onnxmill_recall(inputs output_dir written)
list(POP_FRONT words work_dir)
_onnxmill_recall(destination copied)
_onnxmill_absolute(destination "/")

set(copies "")
if(NOT destination STREQUAL output_dir)
  foreach(file IN LISTS written)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${output_dir}" OUTPUT_VARIABLE name)
    set(copy "${destination}/${name}")
    if(copy IN_LIST inputs)
      _onnxmill_fail("a copy would replace the input \"${copy}\"; give a SUBFOLDER")
    endif()
    list(APPEND copies "${copy}")
  endforeach()
  foreach(file copy IN ZIP_LISTS written copies)
    if("${file}" IS_NEWER_THAN "${copy}" OR NOT copy IN_LIST copied)
      cmake_path(GET copy PARENT_PATH folder)
      file(MAKE_DIRECTORY "${folder}")
      file(COPY_FILE "${file}" "${copy}")
    endif()
  endforeach()
endif()

list(REMOVE_ITEM copied ${copies} ${written} ${inputs})
if(copied)
  file(REMOVE ${copied})
endif()
file(WRITE "${work_dir}/copied" "${copies}")

# The depfile names the copies, so that deleting one has it made again.
_onnxmill_depfile_words("${work_dir}/done" stamp)
_onnxmill_depfile_words("${copies}" copies)
file(WRITE "${work_dir}/done.d" "${stamp}: ${copies}\n")
file(TOUCH "${work_dir}/done")
