"""The passes of the `onnxruntime` target, on inputs that random ones would not be."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper
from runtime import load_in_runtime

LOWEST = np.finfo(np.float32).min


@pytest.fixture
def compare(onnxmill, tmp_path):
    """Checks that the target writes `operator`, and that the results stay, with the runtime's optimizations too."""

    def check(text, operator, feed):
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}')
        onnx.save(model, tmp_path / "in.onnx")
        onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--target", "onnxruntime")
        result = onnx.load(tmp_path / "out.onnx")
        assert operator in [node.op_type for node in result.graph.node]
        (expected,) = load_in_runtime(model).run(None, feed)
        for as_deployed in (False, True):
            (actual,) = load_in_runtime(result, as_deployed).run(None, feed)
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)

    return check


@pytest.mark.parametrize("hidden", [LOWEST, -np.inf, -1e4])
@pytest.mark.parametrize("weights", ["w = Identity(p)", "bad = IsNaN(p) w = Where(bad, zero, p)"])
def test_multi_head_attention_takes_padding_anywhere(compare, hidden, weights):
    text = f"""g (float[4,3,8] q, float[4,400,8] k, float[4,1,400] mask) => (float[4,3,8] y) <float zero = {{0}}> {{
        t = Transpose <perm = [0, 2, 1]> (k) s = MatMul(q, t) m = Add(s, mask) p = Softmax(m) {weights} y = MatMul(w, k)
    }}"""
    random, mask = np.random.default_rng(0), np.zeros((4, 1, 400), np.float32)
    mask[0, 0, :100] = mask[1, 0, 300:] = mask[2, 0, ::3] = mask[3] = hidden
    # Whole numbers keep the scores exact beside -1e4.
    query, key = (random.integers(-1, 2, (4, length, 8)).astype(np.float32) for length in (3, 400))
    compare(text, "MultiHeadAttention", {"q": query, "k": key, "mask": mask})


def test_an_id_out_of_range_gives_zeros(compare):
    text = """g (int64[N,1] ids) => (float[N,1] y) <int64[3] classes = {0, 1, 2}, float[3,1] w = {5, 6, 7}> {
        hot = Equal(ids, classes) numbers = Cast <to = 1> (hot) y = MatMul(numbers, w)
    }"""
    compare(text, "Gather", {"ids": np.array([[0], [2], [3], [-1], [-4], [2**40]])})


@pytest.mark.parametrize(("width", "products"), [(16, 1), (256, 3)])
def test_large_products_stay_apart(onnxmill, tmp_path, width, products):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,S,{width}] x) => (float[N,S,{width}] y) {{
            q = MatMul(x, a) k = MatMul(x, b) v = MatMul(x, c) y = Max(q, k, v)
        }}""")
    for number, name in enumerate("abc"):
        model.graph.initializer.append(numpy_helper.from_array(np.full((width, width), number + 1, np.float32), name))
    onnx.save(model, tmp_path / "in.onnx")
    onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--target", "onnxruntime")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node].count("MatMul") == products
