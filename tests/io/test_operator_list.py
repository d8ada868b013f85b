"""The IR's list of standard operators must be that of the onnx release that the project is built on."""

import re
from pathlib import Path

import onnx

IR = Path(__file__).parents[2] / "toolkit/ir"


def test_operators():
    listed = re.findall(r"^ONNXMILL_OP\((\w+)", (IR / "ops.def").read_text(), re.MULTILINE)
    assert listed == sorted(listed)
    assert set(listed) >= {schema.name for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain}


def test_newest_opset():
    assert f"kNewestOpset = {onnx.defs.onnx_opset_version()};" in (IR / "op.h").read_text()
