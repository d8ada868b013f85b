# cmake -P CheckOutputs.cmake -- TARGET TOOL PIPELINE FLAG... DECLARED TEMPLATE...
#
# Fails the build unless the pipeline writes what was declared while the tool or the pipeline did not yet exist.

cmake_minimum_required(VERSION 3.25...4.4)
include("${CMAKE_CURRENT_LIST_DIR}/Arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Pipeline.cmake")

set(rule onnx_optimize)
_onnxmill_script_arguments(words)
list(POP_FRONT words target tool)
cmake_parse_arguments(arg "" "" DECLARED ${words})
_onnxmill_ask_about_pipeline(${arg_UNPARSED_ARGUMENTS})
_onnxmill_require_description()
_onnxmill_json_items("${description}" outputs templates path)
_onnxmill_require_same_templates("${arg_DECLARED}" "${templates}")
