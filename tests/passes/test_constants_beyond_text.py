"""Cases that ONNX text cannot hold: sparse tensors, and weights that stay in their file."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from runtime import assert_same_results, random_feeds


@pytest.fixture
def optimize(onnxmill, tmp_path):
    def run(model, *options):
        onnx.save(model, tmp_path / "in.onnx")
        onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *(options or ("-p", "minimal")))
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


def layers(body, count=24):
    """`body` gives `k#` from the constants, with `#` for the layer."""
    nodes = " ".join(f"{body}  m# = Max(x#, k#)  x{i + 1} = Tanh(m#)".replace("#", str(i)) for i in range(count))
    return onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
        g (float[32,32] x0) => (float[32,32] x{count})
        <float thousand = {{1000}}, float one = {{1}}, float scale = {{0.5}}, int64[2] square = {{32, 32}}> {{ {nodes} }}""")


@pytest.mark.parametrize(
    "body",
    [
        "n# = Constant <value_float = #.0> ()  r# = Range(n#, thousand, one)  k# = ReduceMean(r#)",
        "f# = ConstantOfShape <value = float[1] {1}> (square)  k# = Trilu(f#)",
    ],
    ids=["folded further", "all equal"],
)
def test_small_results_that_are_never_written_do_not_count(body, optimize):
    result = optimize(layers(body), "-p", "default")
    assert {node.op_type for node in result.graph.node} == {"Max", "Tanh"}


@pytest.mark.parametrize(
    ("body", "option"),
    [
        ("k# = DequantizeLinear(w#, scale)", "dequantize=true"),
        ("k# = Cast <to = 1> (w#)", "grow_weights=true"),
        ("k# = Cast <to = 1> (w#)", "small_growth=1MiB"),
        ("k# = Cast <to = 1> (w#)", "small_result_size=1MiB"),
    ],
)
def test_small_weights_grow_on_request(body, option, optimize):
    model = layers(body)
    weights = np.random.default_rng(0).integers(-99, 99, (24, 32, 32), np.int8)
    model.graph.initializer.extend(numpy_helper.from_array(weight, f"w{i}") for i, weight in enumerate(weights))
    assert len(optimize(model).graph.node) > 48
    assert len(optimize(model, "-p", "minimal", "--set", f"fold_constants.{option}").graph.node) == 48
