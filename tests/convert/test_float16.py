"""Graphs that plain float16 would break. They run in onnx's reference too, since ONNX Runtime hides most overflow."""

import dataclasses

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from runtime import load_in_runtime

RANDOM = np.random.default_rng(0)
ROWS, WIDTH = 6, 32
LOWEST = np.finfo(np.float32).min


def normal(*shape, scale=1.0):
    return (RANDOM.standard_normal(shape) * scale).astype(np.float32)


def weight(scale=1.0):
    return normal(WIDTH, WIDTH, scale=scale / WIDTH**0.5)


@dataclasses.dataclass
class Kind:
    """`nodes` compute `r`, of ROWS by WIDTH ordinary numbers, from the feed and the constants."""

    nodes: str
    feed: dict
    constants: dict


X = normal(ROWS, WIDTH)
PIXELS = RANDOM.integers(-127, 128, (WIDTH, WIDTH)).astype(np.int8)
MASK = np.where(np.arange(WIDTH) < np.arange(ROWS)[:, None] * 8, LOWEST, 0).astype(np.float32)
UNITS = np.float32([1e7, 1e-7, *[1] * (WIDTH - 2)])
FREQUENCIES = np.geomspace(1, 1e-4, WIDTH, dtype=np.float32)
TONE = np.sin(np.arange(ROWS * WIDTH) * np.pi / 4, dtype=np.float32).reshape(ROWS, WIDTH) + normal(
    ROWS, WIDTH, scale=1e-4
)
COSINES = np.cos(np.outer(np.arange(WIDTH), np.arange(WIDTH)) * 2 * np.pi / WIDTH).astype(np.float32)
CORNERS = np.float32([[100, 100, 110, 110], [100, 104, 110, 114], [100, 103, 110, 113]] * 2)
DEEP = {"w1": weight(), "w2": weight(), "w3": weight()}
THROUGH_LAYERS = "h1 = MatMul(x, w1)  h2 = MatMul(h1, w2)  h = MatMul(h2, w3)  "

KINDS = {
    "sums of a quantized layer": Kind(
        "q, s, z = DynamicQuantizeLinear(x)  m = MatMulInteger(q, w, z)  f = Cast<to=1>(m)  k = Mul(s, c)  r = Mul(f, k)",
        {"x": np.abs(X) / 100},
        {"w": np.abs(PIXELS), "c": np.float32(0.05)},
    ),
    "sums that are moved before they are scaled": Kind(
        "m = MatMulInteger(q, w)  f = Cast<to=1>(m)  t = Relu(f)  r = Mul(t, c)",
        {"q": RANDOM.integers(0, 256, (ROWS, WIDTH)).astype(np.uint8)},
        {"w": np.abs(PIXELS), "c": np.float32(4e-6)},
    ),
    "a computed scale of Resize": Kind(
        'k = Mul(ratio, two)  s = Concat<axis=0>(one, k)  r = Resize(x, "", s)',
        {"x": normal(ROWS, 80), "ratio": np.float32([0.2])},
        {"one": np.float32([1]), "two": np.float32([2])},
    ),
    "a size that is computed in floats": Kind(
        "n = Mul(ratio, total)  f = Floor(n)  e = Cast<to=7>(f)  r = Slice(x, zero, e, one)",
        {"x": normal(ROWS, 40), "ratio": np.float32([0.4])},
        {"total": np.float32([80]), "zero": np.int64([0]), "one": np.int64([1])},
    ),
    "a small scale that moves into a weight": Kind(
        "n = Relu(x)  s = Div(n, full)  r = MatMul(s, w)", {"x": X * 2e9}, {"full": np.float32(2**31), "w": weight()}
    ),
    "a large scale that moves into a weight": Kind(
        "n = Relu(x)  s = Mul(n, c)  r = MatMul(s, w)", {"x": X * 1e-8}, {"c": np.float32(1e8), "w": weight()}
    ),
    "a scale that was in the weight of a deep layer": Kind(
        THROUGH_LAYERS + "r = MatMul(h, w)", {"x": X * 1e6}, {**DEEP, "w": weight(1e-6)}
    ),
    "one large feature": Kind(
        "r = Gemm<transB=1>(x, w)", {"x": X * np.maximum(UNITS, 1)}, {"w": weight() / np.maximum(UNITS, 1)}
    ),
    "features in their own units": Kind("a = Abs(x)  r = Div(a, units)", {"x": X * UNITS}, {"units": UNITS}),
    "a large mean": Kind(
        "c = Sub(x, mean)  r = MatMul(c, w)", {"x": X + 2000}, {"mean": np.full(WIDTH, 2000, np.float32), "w": weight()}
    ),
    "large integers": Kind(
        "f = Cast<to=1>(n)  h = MatMul(f, w)  r = Mul(h, c)",
        {"n": (X * 1e6).astype(np.int64)},
        {"w": weight(), "c": np.float32(1e-6)},
    ),
    "boxes that are shifted by their class": Kind(
        """c = Cast<to=1>(label)  o = Mul(c, side)  b = Add(box, o)  kept = NonMaxSuppression(b, score, most, iou)
           f = Cast<to=1>(kept)  sum = ReduceMean<keepdims=0>(f)  r = Mul(x, sum)""",
        {"x": X, "box": CORNERS[None], "label": np.int64([3, 3, 3, 70, 70, 70]).reshape(1, 6, 1)},
        {
            "side": np.float32(7680),
            "score": np.float32([[[6, 5, 4, 3, 2, 1]]]),
            "most": np.int64([9]),
            "iou": np.float32([0.5]),
        },
    ),
    "a large variance": Kind(
        "n = Neg(x)  r = BatchNormalization(n, gain, bias, bias, variance)",
        {"x": X * 1e5},
        {"gain": normal(WIDTH), "bias": normal(WIDTH), "variance": np.full(WIDTH, 1e10, np.float32)},
    ),
    "a spelled-out norm of large numbers": Kind(
        THROUGH_LAYERS + "s = Mul(h, h)  m = ReduceMean<axes=[1]>(s)  e = Add(m, eps)  d = Sqrt(e)  r = Div(h, d)",
        {"x": X * np.float32([[1000], [1], [0.01], [0], [1], [1]])},
        {**DEEP, "eps": np.float32(1e-12)},
    ),
    "an input that is normalized": Kind(
        "n = Neg(x)  r = LayerNormalization(n, gain)", {"x": X * 1e4 + 1e5}, {"gain": normal(WIDTH)}
    ),
    "a residual stream in which large terms cancel": Kind(
        """h1 = MatMul(x, w1)  h2 = MatMul(h1, w2)  h = MatMul(h2, w3)  wide = MatMul(h, large)  big = Abs(wide)
           flipped = Neg(wide)  back = Min(wide, flipped)
           s1 = Add(h, big)  s2 = Add(s1, back)  r = LayerNormalization(s2, gain)""",
        {"x": X},
        {**DEEP, "large": weight(250), "gain": normal(WIDTH)},
    ),
    "a timestep": Kind(
        "k = Mul(t, steps)  a = Mul(k, f)  r = Sin(a)",
        {"t": np.abs(X[:, :1])},
        {"steps": np.float32(1000), "f": FREQUENCIES},
    ),
    "Fourier features": Kind("a = MatMul(x, w)  r = Cos(a)", {"x": X}, {"w": weight(200)}),
    "a floor before Log": Kind(
        "h = MatMul(x, w)  p = Mul(h, h)  m = MatMul(p, bank)  c = Clip(m, floor)  r = Log(c)",
        {"x": TONE},
        {"w": COSINES, "bank": np.eye(WIDTH, dtype=np.float32), "floor": np.float32(1e-10)},
    ),
    "a floor before Log, in a deep layer": Kind(
        THROUGH_LAYERS + "k = Mul(h, sharp)  p = Softmax(k)  c = Add(p, floor)  r = Log(c)",
        {"x": X},
        {**DEEP, "sharp": np.float32(8), "floor": np.float32(1e-12)},
    ),
    "a limit just short of a pole": Kind(
        THROUGH_LAYERS + "s = Sign(x)  k = Add(s, s)  c = Clip(k, low, high)  a = Atanh(c)  r = Add(a, h)",
        {"x": X},
        {**DEEP, "low": np.float32(-0.99999), "high": np.float32(0.99999)},
    ),
    "a scatter that adds": Kind(
        'ones = Sigmoid(many)  r = ScatterElements<axis=1, reduction="add">(x, places, ones)',
        {"x": X, "many": np.zeros((1, 3000), np.float32)},
        {"places": np.zeros((1, 3000), np.int64)},
    ),
    "weights by inverse distance": Kind(
        "d = Relu(x)  e = Add(d, floor)  i = Reciprocal(e)  sum = ReduceSum(i, last)  r = Div(i, sum)",
        {"x": X},
        {"floor": np.float32(1e-8), "last": np.int64([1])},
    ),
    "a mask that is an input": Kind(
        THROUGH_LAYERS + "m = Reshape(mask, shape)  s = Add(h, m)  r = Softmax(s)",
        {"x": X, "mask": MASK.ravel()},
        {**DEEP, "shape": np.int64([ROWS, WIDTH])},
    ),
    "a mask of ones and zeros": Kind(
        THROUGH_LAYERS + "m = Mul(hidden, low)  s = Add(h, m)  r = Softmax(s)",
        {"x": X, "hidden": (MASK < 0).astype(np.float32)},
        {**DEEP, "low": np.float32(-1e4)},
    ),
}


def declared(name, array):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def in_place(nodes, _model):
    return nodes


def each_in_a_function(nodes, model):
    for index, node in enumerate(nodes):
        inputs = list(dict.fromkeys(filter(None, node.input)))
        model.functions.append(
            helper.make_function("local", f"f{index}", inputs, node.output, [node], model.opset_import)
        )
        yield helper.make_node(f"f{index}", inputs, node.output, domain="local")


def each_in_a_branch(nodes, model):
    model.graph.input.append(declared("yes", np.array(True)))
    for node in nodes:
        inner = helper.make_node(node.op_type, node.input, [f"{name}_inner" for name in node.output])
        inner.attribute.extend(node.attribute)
        branch = helper.make_graph([inner], "branch", [], [onnx.ValueInfoProto(name=name) for name in inner.output])
        yield helper.make_node("If", ["yes"], node.output, then_branch=branch, else_branch=branch)


def model_of(kind, wrap):
    """The kind, and then a bounded operator and a layer, which must be in float16 again."""
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 17, "local": 1]>
        g () => (float[?,?] r, float[?,?] y) {{ {kind.nodes}  bounded = Tanh(r)  y = MatMul(bounded, head) }}""")
    graph = model.graph
    graph.input.extend(declared(name, array) for name, array in kind.feed.items())
    constants = {**kind.constants, "head": np.tri(WIDTH, dtype=np.float32)}
    graph.initializer.extend(numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items())
    nodes = [*wrap(list(graph.node)[:-2], model), *list(graph.node)[-2:]]
    graph.CopyFrom(helper.make_graph(nodes, "g", graph.input, graph.output, graph.initializer))
    return model


def converted(onnxmill, folder, model, passes):
    onnx.save(model, folder / "in.onnx")
    (folder / "pipeline.yaml").write_text(f"passes: [{passes}]")
    onnxmill("run", folder / "in.onnx", "-o", folder / "out.onnx", "-p", folder / "pipeline.yaml")
    result = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(result, full_check=True)
    return result


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("wrap", "passes"),
    [
        (in_place, "include: float16"),
        (in_place, "convert_float16"),
        (each_in_a_function, "convert_float16"),
        (each_in_a_branch, "convert_float16"),
    ],
)
def test_what_needs_float32_keeps_it(onnxmill, tmp_path, kind, wrap, passes):
    model = model_of(KINDS[kind], wrap)
    feed = KINDS[kind].feed | ({"yes": np.array(True)} if wrap is each_in_a_branch else {})
    result = converted(onnxmill, tmp_path, model, passes)

    (want,) = load_in_runtime(model).run(["r"], feed)
    for runner in (load_in_runtime(result), ReferenceEvaluator(result)):
        np.testing.assert_allclose(runner.run(["r"], feed)[0], want, atol=0.01 * np.abs(want).max(), equal_nan=False)
    (head,) = (node for node in result.graph.node if "head" in node.input)
    assert head.op_type == "MatMul"
    assert {tensor.name: tensor.data_type for tensor in result.graph.initializer}["head"] == TensorProto.FLOAT16


def test_a_layer_that_needs_the_range_still_stores_its_weight_in_float16(onnxmill, tmp_path):
    result = converted(onnxmill, tmp_path, model_of(KINDS["large integers"], in_place), "convert_float16")
    assert {tensor.name: tensor.data_type for tensor in result.graph.initializer}["w"] == TensorProto.FLOAT16


@pytest.mark.parametrize("perm", [[1, 0, 2], [1, 2, 0], [1, 2, 0, 3]], ids=str)
def test_a_transposed_batch_does_not_crash_the_runtime(onnxmill, tmp_path, perm):
    shape = [3] * len(perm)
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 17]>
        g (float{shape} x) => (float{shape} y) {{ t = Transpose<perm = {perm}>(x)  y = MatMul(t, x) }}""")
    result = converted(onnxmill, tmp_path, model, "convert_float16")
    feed = {"x": np.ones(shape, np.float32)}
    assert (load_in_runtime(result, as_deployed=True).run(None, feed)[0] == 3).all()


def test_a_long_sum_does_not_stall(onnxmill, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 17]>
        g (float[1] x, int64 turns, bool yes) => (float[1] y) {
          y = Loop(turns, yes, x) <body = b (int64 i, bool go, float[1] sum) => (bool on, float[1] more) {
            on = Identity(go)  step = Sigmoid(x)  more = Add(sum, step) }>
        }""")
    feed = {"x": np.float32([0]), "turns": np.array(3000), "yes": np.array(True)}
    assert ReferenceEvaluator(converted(onnxmill, tmp_path, model, "convert_float16")).run(None, feed)[0] == 1500
