# find_package(OnnxMill): defines onnx_optimize() and its companions, and the imported executables that they run.

include("${CMAKE_CURRENT_LIST_DIR}/OnnxOptimize.cmake")

get_filename_component(_onnxmill_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_onnxmill_prefix "${_onnxmill_prefix}/../../.." ABSOLUTE)
_onnxmill_import_tool("${_onnxmill_prefix}/bin/onnxmill")
unset(_onnxmill_prefix)
