"""Folds many models in one run, and compares what comes out with what was expected."""

import numpy as np
import onnx
from onnx import numpy_helper


def fold_all(onnxmill, folder, models):
    """Maps the name of each model that folded wholly to its outputs."""
    (folder / "in").mkdir()
    for name, model in models.items():
        onnx.save(model, folder / "in" / f"{name}.onnx")
    pipeline = folder / "fold.yaml"
    pipeline.write_text(PIPELINE)
    onnxmill("run", folder / "in", "-o", folder / "out", "-p", pipeline, "--no-state", "-q")
    outputs = {name: constant_outputs(onnx.load(folder / "out" / f"{name}.onnx").graph) for name in models}
    return {name: values for name, values in outputs.items() if values is not None}


PIPELINE = """\
version: 1
passes:
  - lift_constants
  - fold_constants
  - eliminate_dead_code
"""


def constant_outputs(graph):
    known = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type != "Identity" or node.input[0] not in known:
            return None
        known[node.output[0]] = known[node.input[0]]
    return [numpy_helper.to_array(known[output.name]) for output in graph.output]


def difference(expected, actual, tolerance):
    """Says how two lists of arrays differ, or nothing. The tolerance scales with the largest expected element."""
    for want, got in zip(expected, actual, strict=True):
        if (want.dtype, want.shape) != (got.dtype, got.shape):
            return f"{got.dtype}{got.shape} instead of {want.dtype}{want.shape}"
        if "float" in want.dtype.name:
            allowed = max(tolerance, 1e-2) if want.dtype.itemsize == 2 else tolerance
            wide = want.astype(np.float64)
            scale = np.abs(wide[np.isfinite(wide)]).max(initial=1.0)
            same = np.isclose(got.astype(np.float64), wide, allowed, allowed * scale / 10, equal_nan=True)
        else:
            same = np.asarray(want == got)
        if not same.all():
            return f"{got[~same][:4]} instead of {want[~same][:4]}"
    return None
