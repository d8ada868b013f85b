"""Tiny models that each tempt an optimizer into one mistake. `models/cases.tsv` says which."""

import csv
from pathlib import Path

import numpy as np
import onnx
import pytest
from runtime import all_nodes, assert_as_valid, assert_same_results

MODELS = Path(__file__).parent / "models"
with (MODELS / "cases.tsv").open() as table:
    TRAPS = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
# Running this one allocates 2 GiB. What matters is that its file stays small.
TOO_BIG_TO_RUN = "blowup_constantofshape"


def feeds_of(source):
    return [dict(np.load(file)) for file in MODELS.glob(f"{source.stem}.inputs.*.npz")]


def interface(model):
    listed = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else set()
    return [value for value in model.graph.input if value.name not in listed], list(model.graph.output)


@pytest.fixture(scope="module", params=["minimal", "default"])
def out(request, onnxmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    onnxmill("run", MODELS, "-o", folder, "-p", request.param)
    return folder


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap["model"])
def test_trap(trap, out):
    source, result = (folder / f"{trap['model']}.onnx" for folder in (MODELS, out))
    before, after = onnx.load(source), onnx.load(result)
    assert_as_valid(before, after)
    assert interface(after) == interface(before)
    assert after.metadata_props == before.metadata_props
    assert set(filter(None, trap["must_keep_ops"].split(","))) <= {node.op_type for node in all_nodes(after)}
    if trap["max_bytes"]:
        assert sum(file.stat().st_size for file in out.glob(f"{result.name}*")) <= int(trap["max_bytes"])
    if trap["runnable"] == "yes" and trap["model"] != TOO_BIG_TO_RUN:
        assert_same_results(source, result, feeds_of(source))


@pytest.mark.parametrize("trap", [trap for trap in TRAPS if trap["target_opset"]], ids=lambda trap: trap["model"])
def test_conversion_trap(trap, onnxmill, tmp_path):
    source, result = MODELS / f"{trap['model']}.onnx", tmp_path / "out.onnx"
    (tmp_path / "convert.yaml").write_text(f"passes: [{{convert_opset: {{target: {trap['target_opset']}}}}}]\n")
    onnxmill("run", source, "-o", result, "-p", tmp_path / "convert.yaml")
    assert_as_valid(onnx.load(source), onnx.load(result))
    assert {entry.domain: entry.version for entry in onnx.load(result).opset_import}[""] == int(trap["target_opset"])
    assert_same_results(source, result, feeds_of(source))
