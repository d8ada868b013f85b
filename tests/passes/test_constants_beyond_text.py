"""Cases that ONNX text cannot hold: sparse tensors, and weights that stay in their file."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from runtime import assert_same_results, random_feeds


@pytest.fixture
def optimize(onnxmill, tmp_path):
    def run(model):
        onnx.save(model, tmp_path / "in.onnx")
        onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-p", "minimal")
        return onnx.load(tmp_path / "out.onnx")

    return run


def sparse_constant(indices, dims):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]> g () => (float[?,?] y) {}')
    parts = numpy_helper.from_array(np.array([5, 7], np.float32), "v"), numpy_helper.from_array(np.array(indices))
    model.graph.node.append(
        helper.make_node("Constant", [], ["y"], sparse_value=helper.make_sparse_tensor(*parts, dims))
    )
    return model


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_constant_becomes_dense(indices, optimize):
    graph = optimize(sparse_constant(indices, [2, 3])).graph
    assert not graph.node
    assert {t.name: numpy_helper.to_array(t).tolist() for t in graph.initializer} == {"y": [[0, 5, 0], [0, 0, 7]]}


@pytest.mark.parametrize(("indices", "dims"), [([1, 5], [1000, 1000]), ([1, 6], [2, 3]), ([[0, 1], [0, 3]], [2, 3])])
def test_a_huge_or_malformed_sparse_constant_stays(indices, dims, optimize):
    model = sparse_constant(indices, dims)
    assert optimize(model) == model


def test_recipes_over_a_weight_in_the_file(optimize):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[2,300] x) => (float[2,200] y) <double scale = {0.5}> {
          t = Transpose(w)  m = Mul(t, scale)  c = Cast <to = 1> (m)  y = MatMul(x, c)
        }""")
    model.graph.initializer.append(numpy_helper.from_array(np.random.default_rng(0).random((200, 300)), "w"))
    result = optimize(model)
    assert [node.op_type for node in result.graph.node] == ["MatMul"]
    assert_same_results(model, result, random_feeds(model))


def test_a_chain_of_recipes_longer_than_any_stack(optimize):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]> g () => (float[300] v20000) {}')
    model.graph.initializer.append(numpy_helper.from_array(np.zeros(300, np.float32), "v0"))
    model.graph.initializer.append(numpy_helper.from_array(np.float32(1), "one"))
    model.graph.node.extend(helper.make_node("Add", [f"v{i}", "one"], [f"v{i + 1}"]) for i in range(20000))
    (result,) = optimize(model).graph.initializer
    assert numpy_helper.to_array(result).tolist() == [20000] * 300


@pytest.mark.parametrize("count", [3, 50, 400])
def test_many_small_results_do_not_add_up_to_a_large_model(count, optimize):
    nodes = " ".join(
        f"a{i} = Constant <value_float = {i}.5> ()  b{i} = Constant <value_float = {i + 1000}.5> () "
        f"r{i} = Range(a{i}, b{i}, one)  x{i + 1} = Max(x{i}, r{i})"
        for i in range(count)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1000] x0) => (float[1000] x{count}) <float one = {{1}}> {{ {nodes} }}""")
    result = optimize(model)
    assert sum(node.op_type == "Range" for node in result.graph.node) == max(count - 8, 0)
    assert result.ByteSize() < model.ByteSize() + 32 * 1024
    assert_same_results(model, result, random_feeds(model))
