"""Models on which a plausible rewrite is wrong only for certain inputs, which the `.cases` runner does not make."""

import numpy as np
import onnx
import pytest
from caps import capped
from runtime import assert_same, load_in_runtime

HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'


@pytest.fixture
def optimize(onnxmill, tmp_path):
    def run(model, *flags):
        onnx.save(model, tmp_path / "in.onnx")
        onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *flags)
        return onnx.load(tmp_path / "out.onnx")

    return run


def floats(*numbers):
    return np.array(numbers, np.float32)


NORM = """g (float[N,4] x) => (float[N,4] y) <float epsilon = {1e-5}, float two = {2}, float[4] ones = {1, 1, 1, 1}> {
    mean = ReduceMean<axes = [-1]>(x)  d = Sub(x, mean)  square = %s  variance = ReduceMean<axes = [-1]>(square)
    padded = Add(variance, epsilon)  root = Sqrt(padded)  %s }"""
FLAT_ROWS = {"x": floats([1000.25] * 4, [4096 + 2**-7, 4096 - 2**-7] * 2)}
NORMALIZED_ROWS = floats([0] * 4, [0.926946, -0.926946] * 2)
AFFINE = "scaled = Mul(normal, ones)  y = Add(scaled, ones)"

CASES = {
    "axes of one name": (
        "g (float[size,size] x) => (float[?,?] y) { t = Transpose(x)  s = Shape(t)  y = Reshape(x, s) }",
        {"x": floats([1, 2, 3])},
        [floats([1], [2], [3])],
    ),
    "an empty cache of another batch size": (
        """g (float[batch,past] cache, float[batch,1] x) => (int64[1] y) {
            all = Concat<axis = 1>(cache, x)  y = Shape<end = 1>(all) }""",
        {"cache": np.zeros((1, 0), np.float32), "x": floats([1], [2])},
        [np.array([2])],
    ),
    "a resampled length": (
        """g (float[1] n) => (float[1] y) <float rate = {44100}, float other = {16000}> {
            seconds = Div(n, rate)  samples = Mul(seconds, other)  y = Ceil(samples) }""",
        {"n": floats(44100)},
        [floats(16000)],
    ),
    "a flat row": (NORM % ("Mul(d, d)", "y = Div(d, root)"), FLAT_ROWS, [NORMALIZED_ROWS]),
    "a flat row and a reciprocal": (
        NORM % ("Pow(d, two)", f"r = Reciprocal(root)  normal = Mul(d, r)  {AFFINE}"),
        FLAT_ROWS,
        [NORMALIZED_ROWS + 1],
    ),
    "a stale output behind an Identity": (
        "g (float[N] x) => (float[3] y, int64[2] n) { k = Relu(x)  y = Identity(k)  z = NonZero(k)  w = Shape(k)\n"
        "h = Shape<start = 1>(z)  n = Concat<axis = 0>(w, h) }",
        {"x": floats(1, 2)},
        [floats(1, 2), np.array([2, 2])],
    ),
    "a stale output that is computed twice": (
        """g (float[N] x, bool[N] c) => (float[3] y, int64[1] n) {
            y = Compress(x, c)  again = Compress(x, c)  n = Shape(again) }""",
        {"x": floats(1, 2), "c": np.array([True, False])},
        [floats(1), np.array([1])],
    ),
}


@pytest.mark.parametrize("as_deployed", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_right_value(optimize, name, as_deployed):
    text, feed, expected = CASES[name]
    result = optimize(onnx.parser.parse_model(HEADER + text))
    assert_same(expected, load_in_runtime(result, as_deployed).run(None, feed))


def model_of(nodes, input_width, weights):
    floats_of = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        nodes,
        "g",
        [floats_of("x", onnx.TensorProto.FLOAT, [1, input_width])],
        [floats_of("y", onnx.TensorProto.FLOAT, [1, None])],
        [onnx.numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()],
    )
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8)


def run_within_caps(onnxmill, tmp_path, model, width):
    """Work that grows with the square of the model's size would break the caps many times over."""
    onnx.save(model, tmp_path / "in.onnx")
    caps = capped(onnxmill.path, megabytes=512, cpu_seconds=10)
    onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-j", "1", preexec_fn=caps)
    result, feed = onnx.load(tmp_path / "out.onnx"), {"x": np.ones((1, width), np.float32)}
    assert_same(load_in_runtime(model).run(None, feed), load_in_runtime(result).run(None, feed))
    return [node.op_type for node in result.graph.node]


@pytest.mark.parametrize("operator", ["Mul", "Add"])
def test_arithmetic_on_each_of_many_parts(onnxmill, tmp_path, operator):
    count, make_node, random = 4000, onnx.helper.make_node, np.random.default_rng(0)
    nodes = [
        make_node("Gemm", ["x", "w", "b"], ["all"]),
        make_node("Split", ["all"], [f"p{i}" for i in range(count)], axis=1),
    ]
    nodes += [make_node(operator, [f"p{i}", f"c{i}"], [f"q{i}"]) for i in range(count)]
    nodes += [make_node("Concat", [f"q{i}" for i in reversed(range(count))], ["y"], axis=1)]
    weights = {"w": random.random((4, 2 * count), np.float32), "b": random.random(2 * count, np.float32)}
    weights |= {f"c{i}": np.float32(2 + i / count) for i in range(count)}
    assert run_within_caps(onnxmill, tmp_path, model_of(nodes, 4, weights), 4) == ["Gemm", "Split", "Concat"]


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize(("operator", "axis"), [("Gather", 0), ("Slice", 0), ("Gather", 1), ("Slice", 1)])
def test_many_small_reads_of_one_weight(onnxmill, tmp_path, operator, axis, computed):
    count, width, make_node = 4000, 16, onnx.helper.make_node
    table = np.random.default_rng(0).random((width, 500_000) if axis else (500_000, width), np.float32)
    weights = {"stored" if computed else "table": table, "axis": [axis], "row": [1, width]}
    weights |= {f"i{i}": [i] for i in range(count + 1)}
    nodes = [make_node("Neg", ["stored"], ["table"])] * computed
    for i in range(count):
        operands, attributes = ([], {"axis": axis}) if operator == "Gather" else ([f"i{i + 1}", "axis"], {})
        nodes.append(make_node(operator, ["table", f"i{i}", *operands], [f"p{i}"], **attributes))
        nodes.append(make_node("Reshape", [f"p{i}", "row"], [f"r{i}"]))
    nodes.append(make_node("Sum", ["x", *(f"r{i}" for i in range(count))], ["y"]))
    model = model_of(nodes, width, weights)
    assert run_within_caps(onnxmill, tmp_path, model, width) == ["Sum"]
