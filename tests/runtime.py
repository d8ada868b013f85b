"""An independent opinion on models, from onnx and ONNX Runtime."""

import itertools
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

ort.set_default_logger_severity(4)

BACKEND_TESTS = Path(onnx.__file__).parent / "backend/test/data"


def load_in_runtime(model, as_deployed=False, without=()):
    """Takes a path or a ModelProto. Unless `as_deployed`, the runtime's own optimizations are off and hide nothing."""
    options = ort.SessionOptions()
    if not as_deployed:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"], disabled_optimizers=list(without))


def assert_same(want, got):
    """Floats to within rounding, with NaN and infinity in the same places; all else exactly."""
    if isinstance(want, dict):
        assert want.keys() == got.keys()
        want, got = list(want.values()), [got[key] for key in want]
    if isinstance(want, list):
        for a, b in zip(want, got, strict=True):
            assert_same(a, b)
        return
    want, got = np.asarray(want), np.asarray(got)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind == "f":
        rtol, atol = (1e-2, 1e-2) if want.dtype.itemsize == 2 else (1e-4, 1e-5)
        np.testing.assert_allclose(got, want, rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(got, want)


def checker_error(model, full):
    try:
        onnx.checker.check_model(model, full_check=full)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None


def assert_as_valid(before, after):
    for full in (False, True):
        error = checker_error(after, full)
        assert error is None or checker_error(before, full), error


def all_nodes(model):
    pending = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    while pending:
        node = pending.pop()
        yield node
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                pending.extend(graph.node)


def random_feeds(model, sizes=None):
    """Inputs with the dynamic axes at `sizes`, or else at distinct sizes, equal ones, 1 and 0."""
    defaults = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in defaults]
    axes = {}
    for value in inputs:
        for index, dim in enumerate(value.type.tensor_type.shape.dim):
            axes[value.name, index] = (
                dim.dim_value if dim.HasField("dim_value") else dim.dim_param or (value.name, index)
            )
    names = list(dict.fromkeys(axis for axis in axes.values() if not isinstance(axis, int)))
    if sizes is None:
        sizes = [dict(zip(names, itertools.count(first), strict=False)) for first in (2, 5)]
        sizes += [dict.fromkeys(names, size) for size in (4, 1, 0)]
        sizes += [dict.fromkeys(names, 3) | {name: size} for name in names[:4] for size in (0, 1) if len(names) > 1]
    generator = np.random.default_rng(0)
    for turn, size in enumerate(sizes):
        feed = {}
        for value in inputs:
            tensor = value.type.tensor_type
            along = (axes[value.name, index] for index in range(len(tensor.shape.dim)))
            shape = [axis if isinstance(axis, int) else size.get(axis, 2) for axis in along]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            if dtype.kind == "b" and not shape:
                data = turn % 2
            elif dtype.kind in "biu":
                data = generator.integers(0, 2 if dtype.kind == "b" or turn % 2 else 3, shape)
            else:
                data = generator.standard_normal(shape)
            feed[value.name] = np.asarray(data).astype(str if dtype.kind == "O" else dtype).astype(dtype)
        yield feed


def assert_same_results(before, after, feeds):
    """On each feed that `before` accepts, of which there must be one."""
    reference, candidate = load_in_runtime(before), load_in_runtime(after)
    refusal, compared = None, 0
    for feed in feeds:
        try:
            want = reference.run(None, feed)
        except Exception as error:  # The runtime's errors share no narrower base.
            refusal = error
            continue
        assert_same(want, candidate.run(None, feed))
        compared += 1
    assert compared, f"the original runs on none of the inputs: {refusal}"
