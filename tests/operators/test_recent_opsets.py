"""What opsets 28 and 29 add, without a runtime that has them: folded, and converted to an opset that it does have."""

import json

import numpy as np
import onnx
import pytest
from eval.folding import difference, fold_all
from onnx import helper, numpy_helper
from runtime import checker_error, load_in_runtime

INF = np.inf


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def of(dtype, *values):
    return np.array(values, dtype)


A, B, W = normal(2, 3, 4), normal(4, 3, 2).T, normal(4, 5)
EDGES = of("f", -0.75, -1e-20, 1e-8, 3e-5, 0.3, 20, 80)
CHOICES = of("i", [2, 0], [1, 1], [0, 2])
TERNARY = of("B", [0, 2], [1, 2], [2, 2], [0, 2], [1, 2], [2, 0])

# The operator, its inputs, its result, and its attributes.
CASES = {
    "shift_right": ("BitShift", [of("b", -128, -3, 5, -3, 5), of("b", 7, 1, 1, 8, -1)], of("b", -1, -2, 2, -1, 0), {"direction": "RIGHT"}),
    "shift_left": ("BitShift", [of("q", -3, 1, 1), of("q", 1, 63, 64)], of("q", -6, -(2**63), 0), {"direction": "LEFT"}),
    "shift_unsigned": ("BitShift", [of("I", 7, 7), of("I", 1, 32)], of("I", 3, 0), {"direction": "RIGHT"}),
    "celu": ("Celu", [of("d", -2, 3)], of("d", 2 * np.expm1(-1), 3), {"alpha": 2.0}),
    "mod": ("Mod", [of("f", -5, 5, 5, -5, -1), of("f", 3, -3, 3, -3, INF)], of("f", 1, -1, 2, -2, INF), {}),
    "space_to_depth": ("SpaceToDepth", [np.arange(8, dtype="f").reshape(1, 2, 2, 2)], np.arange(8, dtype="f").reshape(1, 8, 1, 1), {"blocksize": 2, "mode": "CRD"}),
    "swiglu": ("SwiGLU", [A, B], A / (1 + np.exp(-2 * A)) * B, {"alpha": 2.0}),
    "geglu": ("GeGLU", [A, B], A / 2 * (1 + np.tanh(0.7978846 * (A + 0.044715 * A**3))) * B, {"approximate": "tanh"}),
    "expm1": ("Expm1", [EDGES], np.expm1(EDGES), {}),
    "log1p": ("Log1p", [np.append(EDGES, of("f", -1, INF))], np.append(np.log1p(EDGES), of("f", -INF, INF)), {}),
    "log_cum_sum_exp": ("LogCumSumExp", [A * 90], np.logaddexp.accumulate(A * 90, 1), {"axis": -2}),
    "log_cum_sum_exp_infinite": ("LogCumSumExp", [of("f", -INF, -INF, 1, INF, INF)], of("f", -INF, -INF, 1, INF, INF), {}),
    "gather_nd": ("GatherND", [W, of("i", [3, -1])], W[3, -1:], {}),
    "gemm_batch": ("Gemm", [A.swapaxes(1, 2), W.T, W[0]], 2 * A @ W + 3 * W[0], {"transA": 1, "transB": 1, "alpha": 2.0, "beta": 3.0}),
    "gemm_vector": ("Gemm", [A[0, 0], W], A[0, 0] @ W, {"transA": 1}),
    "grouped": ("GroupedMatMul", [A[0], normal(3, 4, 5), CHOICES, W[:3]], np.einsum("mk,mskn->msn", A[0], normal(3, 4, 5)[CHOICES]) + W[CHOICES], {}),
    "hamming": ("HammingWindow", [np.array(7)], np.hamming(7).astype("f"), {"periodic": 0}),
    "normalization": ("MeanVarianceNormalization", [W], (W - W.mean(0)) / (W.std(0) + 0.5), {"axes": [0], "epsilon": 0.5}),
    "scatter_mean": ("ScatterElements", [of("i", -1, 2, 7), of("q", 0, 0, 1), of("i", -2, -4, 5)], of("i", -3, 3, 7), {"reduction": "mean"}),
    "scatter_nd_mean": ("ScatterND", [of("f", 1, 2), of("i", [0], [0]), of("f", 3, 8)], of("f", 4, 2), {"reduction": "mean"}),
    "pack": ("Pack", [np.arange(8, dtype="B")], of("B", 136, 198, 250), {"bits": 3}),
    "pack_words": ("Pack", [of("B", 1, 2, 3)], of("I", 3137), {"bits": 5, "output_type": 12}),
    "pack_groups": ("Pack", [TERNARY], of("B", [102, 242], [2, 0]), {"radix": 3, "group_size": 5, "axis": 0}),
    "unpack": ("Unpack", [of("B", [102, 242], [2, 0]), np.array(6)], TERNARY, {"radix": 3, "group_size": 5, "axis": 0}),
}  # fmt: skip


def model_of(op, inputs, result, attributes, constant=False, opset=29):
    def declared(name, array):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)

    feed = {f"x{index}": array for index, array in enumerate(inputs)}
    ports = [declared(name, array) for name, array in feed.items() if not constant]
    weights = [numpy_helper.from_array(array, name) for name, array in feed.items() if constant]
    nodes = [helper.make_node(op, feed, ["y"], **attributes)]
    graph = helper.make_graph(nodes, "g", ports, [declared("y", result)], weights)
    return helper.make_model(graph, ir_version=14, opset_imports=[helper.make_opsetid("", opset)]), feed


def run(onnxmill, folder, model, passes=None, status=0):
    """Gives the output, if there is one, and what the tool said."""
    onnx.save(model, folder / "in.onnx")
    (folder / "passes.yaml").write_text(json.dumps({"version": 1, "passes": passes}))
    pipeline = folder / "passes.yaml" if passes else "default"
    done = onnxmill("run", folder / "in.onnx", "-o", folder / "out", "-p", pipeline, "--no-state", status=status)
    return None if status else onnx.load(folder / "out/in.onnx"), " ".join((done.stdout + done.stderr).split())


def to_opset(*targets):
    return [{"convert_opset": {"target": target}} for target in targets]


def parsed(graph, opset=29, ir_version=14):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["" : {opset}]> {graph}')


def assert_close(expected, actual):
    """Element by element, since the tiny ones are the point of some of these operators."""
    assert difference([expected], [actual], 1e-4) is None
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_conversion_down(onnxmill, tmp_path, name):
    model, feed = model_of(*CASES[name])
    converted, _ = run(onnxmill, tmp_path, model, to_opset(21))
    assert checker_error(converted, full=True) is None
    assert_close(CASES[name][2], load_in_runtime(converted).run(None, feed)[0])


def test_folding(onnxmill, tmp_path):
    folded = fold_all(onnxmill, tmp_path, {name: model_of(*case, constant=True)[0] for name, case in CASES.items()})
    assert folded.keys() == CASES.keys()
    for name, (result,) in folded.items():
        assert_close(CASES[name][2], result)


def test_proven_shapes(onnxmill, tmp_path):
    for name, case in CASES.items():
        model, _ = model_of(*case, constant=True)
        model.graph.node[0].output[0] = "t"
        model.graph.node.append(helper.make_node("Identity", ["t"], ["y"]))
        (proven,) = run(onnxmill, tmp_path, model, ["infer_shapes"])[0].graph.value_info
        if case[0] == "Pack":
            model.graph.output[0].type.tensor_type.shape.dim[0].Clear()
        assert proven.type == model.graph.output[0].type, name


def test_the_old_hamming_window_keeps_its_coefficients(onnxmill, tmp_path):
    window = (25 / 46 - 21 / 46 * np.cos(2 * np.pi * np.arange(7) / 7)).astype("f")
    raised, _ = run(onnxmill, tmp_path, model_of("HammingWindow", [np.array(7)], window, {}, True, 17)[0], to_opset(29))
    assert raised.ir_version == 14
    assert_close(window, fold_all(onnxmill, tmp_path, {"raised": raised})["raised"][0])
    (node,) = run(onnxmill, tmp_path, raised, to_opset(17))[0].graph.node
    assert (node.op_type, len(node.attribute)) == ("HammingWindow", 0)


def test_a_batched_gemm_is_not_taken_for_one_of_matrices(onnxmill, tmp_path):
    model = parsed("""g (float[2,3,4] x) => (float[2,3,5] y, float[2,3,5] z, float[2,3,5] u, int64[3] shape) {
        a = Gemm(x, w0, b)  y = Mul(a, rows)  z = Gemm(x, w1, b)  u = Gemm(x, w2, b)  shape = Shape(z) }""")
    weights = {"w0": W, "w1": W * 2, "w2": W + 1, "b": W[0], "rows": normal(3, 1)}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    optimized, _ = run(onnxmill, tmp_path, model)
    assert "Shape" not in [node.op_type for node in optimized.graph.node]
    results = load_in_runtime(run(onnxmill, tmp_path, optimized, to_opset(21))[0]).run(None, {"x": A})
    expected = [(A @ W + W[0]) * weights["rows"], A @ (W * 2) + W[0], A @ (W + 1) + W[0], np.array([2, 3, 5])]
    assert difference(expected, results, 1e-5) is None


@pytest.mark.parametrize("repeats", [1, 400_000])
def test_six_bit_floats_are_packed_across_bytes(onnxmill, tmp_path, repeats):
    model = parsed("g () => (float[N] packed, float[M] y) { packed = Cast <to = 27> (x)  y = Cast <to = 1> (codes) }")
    model.graph.output[0].type.tensor_type.elem_type = 27
    model.graph.initializer.append(numpy_helper.from_array(np.tile(of("f", 0.125, 1, -7.5, 100), repeats), "x"))
    model.graph.initializer.add(name="codes", data_type=28, dims=[5], int32_data=[1, 12, 31, 63, 32])
    assert run(onnxmill, tmp_path, model, ["lift_constants"])[0].graph == model.graph
    folded = {tensor.name: tensor for tensor in run(onnxmill, tmp_path, model, ["fold_constants"])[0].graph.initializer}
    assert folded["packed"].raw_data == (1 | 8 << 6 | 63 << 12 | 31 << 18).to_bytes(3, "little") * repeats
    assert numpy_helper.to_array(folded["y"]).tolist() == [0.0625, 1, 28, -28, 0]


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        ("g (float[2] x) => (float[2] y) { t = Cast <to = 27> (x)  y = Cast <to = 1> (t) }", "float6e2m3"),
        ("g (bfloat16[2] x) => (optional(bfloat16[2]) y) { y = Optional(x) }", "no optionals of bfloat16"),
        ('g (uint8[18] x) => (float[32] y) { y = DequantizePacked <format = "gguf:q4_0", shape = [32]> (x) }', "DequantizePacked"),
    ],
)  # fmt: skip
def test_what_older_opsets_cannot_express_is_refused(onnxmill, tmp_path, graph, reason):
    assert reason in run(onnxmill, tmp_path, parsed(graph), to_opset(27), status=1)[1]


@pytest.mark.parametrize(
    ("opset", "ir_version", "nodes", "warning"),
    [(28, 14, 1, None), (29, 14, 1, None), (30, 14, 2, "opset 30 is newer"), (29, 15, 1, "IR version 15 is newer")],
)
def test_only_what_is_newer_gets_a_warning(onnxmill, tmp_path, opset, ir_version, nodes, warning):
    model = parsed("g (float[2] x) => (float[2] y) { t = Identity(x)  y = Exp(t) }", opset, ir_version)
    output, said = run(onnxmill, tmp_path, model)
    assert len(output.graph.node) == nodes
    assert warning in said if warning else "newer" not in said
