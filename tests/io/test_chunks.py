"""Files are written in chunks, whose edges fall inside weights of every kind."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("external_data", ["never", "always"])
def test_copied_and_computed_weights_of_any_size_arrive_whole(onnxmill, tmp_path, jobs, external_data):
    random = np.random.default_rng(0)
    widths = [3, 17, 120, 129, 700, 61, 1031, 5] * 2 + [101] * 40
    weights = [random.standard_normal((width, width + 1), np.float32) for width in widths]
    # Every third weight is negated ahead of time, so it is computed while it is written.
    expected = [-weight if index % 3 == 0 else weight for index, weight in enumerate(weights)]
    nodes, outputs = [], []
    for index in range(len(weights)):
        nodes.append(helper.make_node("Neg" if index % 3 == 0 else "Identity", [f"w{index}"], [f"v{index}"]))
        nodes.append(helper.make_node("Pow", ["x", f"v{index}"], [f"y{index}"]))
        outputs.append(helper.make_tensor_value_info(f"y{index}", onnx.TensorProto.FLOAT, None))
    initializers = [numpy_helper.from_array(weight, f"w{index}") for index, weight in enumerate(weights)]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [])
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", [x], outputs, initializers)), tmp_path / "in.onnx")

    onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-j", jobs, "--external-data", external_data)
    graph = onnx.load(tmp_path / "out.onnx").graph
    written = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    assert len(graph.node) == len(expected)
    for node, weight in zip(graph.node, expected, strict=True):
        np.testing.assert_array_equal(written[node.input[1]], weight)
