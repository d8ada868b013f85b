"""The tables of operators must agree with the releases of onnx and ONNX Runtime that the project is built on."""

import onnx
from operators import tables


def test_every_standard_operator_is_listed_once_and_in_order():
    in_library = {schema.name for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain}
    declared = {name for name, _ in tables.declarations("recent_signatures.cpp")}
    assert tables.listed_operators() == sorted(in_library | declared)


def test_the_newest_opset_is_the_last_one_declared():
    assert tables.newest_opset() == max(version for _, version in tables.declarations("recent_signatures.cpp"))


def test_foreign_signatures_cover_those_of_the_runtime():
    tables.check_foreign_signatures()
