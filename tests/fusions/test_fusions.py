"""What the text cases cannot show: weights too large to write out, and inputs that hold NaN and infinity."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from runtime import assert_same_results, load_in_runtime, random_feeds


def build(text, opset=21, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 11, opset_import: ["" : {opset}]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def operators(model):
    return [node.op_type for node in model.graph.node]


def run(model, feed):
    return load_in_runtime(model).run(None, feed)[0]


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


@pytest.fixture
def optimize(onnxmill, tmp_path):
    def apply(model, pipeline="default"):
        onnx.save(model, tmp_path / "in.onnx")
        onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-p", pipeline)
        return onnx.load(tmp_path / "out.onnx")

    return apply


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_large_weight_is_scaled_channel_by_channel(optimize, dtype):
    name = "float" if dtype == np.float32 else "float16"
    text = f"""g ({name}[1,60,4] x) => ({name}[1,700,10] y) {{
        c = ConvTranspose <group = 2> (x, w)
        y = Mul(c, s)
    }}"""
    weight, scale = normal(60, 350, 7, dtype=dtype), (np.arange(700) % 5 + 1).astype(dtype)
    result = optimize(build(text, w=weight, s=scale.reshape(700, 1)))
    assert operators(result) == ["ConvTranspose"]
    expected = weight.reshape(2, 30, 350, 7) * scale.reshape(2, 1, 350, 1)
    np.testing.assert_array_equal(numpy_helper.to_array(result.graph.initializer[0]), expected.reshape(weight.shape))


@pytest.mark.parametrize(("column", "left"), [(298, ["MatMul"]), (299, ["MatMul", "Mul"])])
def test_one_element_of_a_large_float16_weight_decides(optimize, column, left):
    weight, scale = np.ones((300, 300), np.float16), np.ones(300, np.float16)
    weight[-1, column], scale[299] = 40000, 2
    model = build("g (float16[N,300] x) => (float16[N,300] y) { c = MatMul(x, w) y = Mul(c, s) }", w=weight, s=scale)
    assert operators(optimize(model)) == left


def test_an_extreme_scale_is_checked_against_a_large_float_weight(optimize):
    weight = np.ones((64, 64), np.float32)
    weight[5, 7] = 1e20
    text = "g (float[N,64] x) => (float[N,64] y) { c = MatMul(x, w) y = Mul(c, s) }"
    assert operators(optimize(build(text, w=weight, s=np.float32(1e15)))) == ["MatMul"]
    assert operators(optimize(build(text, w=weight, s=np.float32(1e20)))) == ["MatMul", "Mul"]


@pytest.mark.parametrize(
    "body",
    [
        "c = MatMul(x, w) y = Mul(c, s)",
        "c = Mul(x, s) y = MatMul(c, w)",
        "a = MatMul(x, w) b = MatMul(x, u) c = MatMul(x, v) y = Sum(a, b, c)",
    ],
)
def test_a_large_shared_weight_is_stored_once(optimize, body):
    text = (
        f"g (float[N,2,64] x, float[N,64] other) => (float[N,2,64] y, float[N,64] z) {{ {body} z = MatMul(other, w) }}"
    )
    weight = normal(64, 64)
    model = build(text, w=weight, u=weight + 1, v=weight + 2, s=normal(64))
    assert sorted(operators(optimize(model))) == sorted(operators(model))


@pytest.mark.parametrize(
    ("operator", "body"),
    [
        ("Gelu", "a = Div(x, root2) b = Erf(a) c = Add(b, one) d = Mul(x, c) e = Add(one, one) y = Div(d, e)"),
        ("HardSwish", "a = Add(x, three) b = Clip(a, zero, six) c = Mul(x, b) y = Div(c, six)"),
        ("Mish", "a = Softplus(x) b = Tanh(a) y = Mul(x, b)"),
        ("Swish", "a = Sigmoid(x) y = Mul(x, a)"),
        ("RMSNormalization", "q = Mul(x, x) m = ReduceMean(q, last) r = Sqrt(m) y = Div(x, r)"),
        (
            "LayerNormalization",
            "c = ReduceMean(x, last) d = Sub(x, c) q = Pow(d, two) m = ReduceMean(q, last) p = Add(m, one) r = Sqrt(p) "
            "n = Div(d, r) s = Mul(n, pair) y = Add(s, pair)",
        ),
    ],
)
def test_composites_keep_nan_and_infinity(optimize, operator, body):
    numbers = {"zero": 0, "one": 1, "two": 2, "pair": [2, 3], "three": 3, "six": 6, "root2": 2**0.5}
    constants = {name: np.float32(number) for name, number in numbers.items()}
    model = build(f"g (float[N,2] x) => (float[N,2] y) {{ {body} }}", 24, last=np.array([-1]), **constants)
    result = optimize(model)
    assert operators(result) == [operator]
    feed = {"x": np.array([[np.nan, 1], [np.inf, 1], [-np.inf, 1], [0, 0], [-2, 3]], np.float32)}
    np.testing.assert_allclose(run(result, feed), run(model, feed), rtol=1e-5, atol=1e-6)


def attention(guarded, value_heads):
    """Two batches, four heads of size two, and a mask; as PyTorch spells it."""
    weights = "bad = IsNaN(p) w = Where(bad, zero, p)" if guarded else "w = Identity(p)"
    width = 2 * value_heads
    text = f"""g (float[2,3,8] a, float[2,3,{width}] b, float[2,3,{width}] c, float[2,1,3,3] mask) => (float[2,3,8] y)
    <int64[4] cut = {{2, 3, -1, 2}}, int64[1] two = {{2}}, int64[5] copies = {{1, 1, {4 // value_heads}, 1, 1}},
     int64[4] all = {{2, 4, 3, 2}}, int64[3] merged = {{2, 3, 8}}, float zero = {{0}}> {{
        ar = Reshape(a, cut) q = Transpose <perm = [0, 2, 1, 3]> (ar)
        br = Reshape(b, cut) bt = Transpose <perm = [0, 2, 1, 3]> (br)
        cr = Reshape(c, cut) ct = Transpose <perm = [0, 2, 1, 3]> (cr)
        bu = Unsqueeze(bt, two) be = Expand(bu, copies) k = Reshape(be, all)
        cu = Unsqueeze(ct, two) ce = Expand(cu, copies) v = Reshape(ce, all)
        t = Transpose <perm = [0, 1, 3, 2]> (k) s = MatMul(q, t) m = Add(s, mask) p = Softmax(m)
        {weights}
        o = MatMul(w, v) ot = Transpose <perm = [0, 2, 1, 3]> (o) y = Reshape(ot, merged)
    }}"""
    return build(text, 23)


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("value_heads", [4, 2, 1])
def test_attention_keeps_masked_rows_nan_and_infinity(optimize, guarded, value_heads):
    model = attention(guarded, value_heads)
    result = optimize(model, "modern")
    assert "Attention" in operators(result)
    assert "Transpose" not in operators(result)

    query, key = normal(2, 3, 8), normal(2, 3, 2 * value_heads)
    value, mask = key[::-1] + 1, np.zeros((2, 1, 3, 3), np.float32)
    mask[:, 0, 0, :] = -np.inf
    mask[:, 0, 1, 2] = -np.inf
    query[0, 2, 0], value[1, 0, 0], value[1, 2, -1] = np.nan, np.nan, np.inf
    feed = {"a": query, "b": key, "c": value, "mask": mask}
    expected = run(model, feed)
    assert np.isnan(expected[0, 0]).all() != guarded
    np.testing.assert_allclose(run(result, feed), expected, rtol=1e-5, atol=1e-6)
    with np.errstate(invalid="ignore"):
        by_the_standard = ReferenceEvaluator(result).run(None, feed)[0]
    np.testing.assert_allclose(by_the_standard, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_attention_gets_no_row_that_a_runtime_would_zero(optimize, dtype):
    """ONNX Runtime 1.32 gives zeros for a row with nothing above the lowest number, where the formula does not."""
    name, lowest = "float" if dtype == np.float32 else "float16", np.finfo(dtype).min
    text = f"""g ({name}[1,1,5,4] q, {name}[1,1,4,3] t, {name}[1,1,3,2] v, {name}[5,3] mask) => ({name}[1,1,5,2] y) {{
        s = MatMul(q, t) m = Add(s, mask) p = Softmax(m) y = MatMul(p, v)
    }}"""
    model = build(text, 23)
    result = optimize(model, "modern")
    rows = [[lowest] * 3, [-np.inf] * 3, [lowest, -np.inf, lowest], [0, lowest, 1], [-1e4] * 3]
    feed = {"q": normal(1, 1, 5, 4), "t": normal(1, 1, 4, 3), "v": normal(1, 1, 3, 2), "mask": np.array(rows)}
    feed = {key: array.astype(dtype) for key, array in feed.items()}
    assert_same_results(model, result, [feed])

    (fused,) = (node for node in result.graph.node if node.op_type == "Attention")
    result.graph.output.add(name=fused.input[3])
    given = load_in_runtime(result).run([fused.input[3]], feed)[0]
    assert not (given <= lowest).all(axis=-1).any()


def test_modern_fuses_a_decoder_layer_that_default_has_been_over(optimize, tmp_path):
    """`default` regroups the projections and the rotation, and `modern` must still find them."""
    turn = """{0}1, {0}2 = Split <axis = -1, num_outputs = 2> ({0}t) {0}n = Neg({0}2) {0}w = Concat <axis = -1> ({0}n, {0}1)
        {0}a = Mul({0}t, cos) {0}b = Mul({0}w, sin) {0} = Add({0}a, {0}b)"""
    project = "{0}p = MatMul(x, w{0}) {0}r = Reshape({0}p, {1}) {0}t = Transpose <perm = [0, 2, 1, 3]> ({0}r)"
    repeat = "{0}u = Unsqueeze({0}, two) {0}e = Expand({0}u, copies) {0}all = Reshape({0}e, all)"
    text = f"""g (float[2,S,16] x, float[2,1,S,2] angles, float[2,2,P,4] past_k, float[2,2,P,4] past_v)
        => (float[2,S,16] y, float[2,2,T,4] keys, float[2,2,T,4] values)
    <int64[4] four = {{0, 0, 4, 4}}, int64[4] pair = {{0, 0, 2, 4}}, int64[1] two = {{2}}, float scale = {{0.5}},
     int64[5] copies = {{1, 1, 2, 1, 1}}, int64[4] all = {{2, 4, -1, 4}}, int64[3] merged = {{0, 0, 16}}> {{
        both = Concat <axis = -1> (angles, angles) cos = Cos(both) sin = Sin(both)
        {project.format("q", "four")} {project.format("k", "pair")} {project.format("v", "pair")}
        {turn.format("q")} {turn.format("k")}
        keys = Concat <axis = 2> (past_k, k) values = Concat <axis = 2> (past_v, vt)
        {repeat.format("keys")} {repeat.format("values")}
        t = Transpose <perm = [0, 1, 3, 2]> (keysall) p = MatMul(q, t) s = Mul(p, scale) w = Softmax(s)
        o = MatMul(w, valuesall) ot = Transpose <perm = [0, 2, 1, 3]> (o) y = Reshape(ot, merged)
    }}"""
    model = build(text, wq=normal(16, 16) / 4, wk=normal(16, 8) / 4, wv=normal(16, 8)[::-1] / 4)
    (tmp_path / "trusting.yaml").write_text("passes: [trust_axis_names, {include: modern}]")
    result = optimize(optimize(model), tmp_path / "trusting.yaml")
    assert operators(result)[-3:] == ["RotaryEmbedding", "RotaryEmbedding", "Attention"]
    assert_same_results(model, result, random_feeds(model, [{"S": 3, "P": 5}, {"S": 1, "P": 0}]))
