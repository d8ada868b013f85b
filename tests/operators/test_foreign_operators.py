"""Each of ONNX Runtime's own operators: the proven types and shapes are those of a real run, and conversions work."""

import json

import numpy as np
import onnx
import pytest
from eval.folding import difference
from onnx import helper, numpy_helper
from operators import tables
from runtime import load_in_runtime

generator = np.random.default_rng(0)


def floats(*shape):
    return (generator.standard_normal(shape) / 2).astype(np.float32)


def codes(*shape, dtype=np.uint8, end=100):
    return generator.integers(0, end, shape).astype(dtype)


def ids(*shape):
    return codes(*shape, dtype=np.int32, end=2)


SCALE, ZERO = np.array(0.02, np.float32), np.array(50, np.uint8)
STEP = SCALE, ZERO
X, ROW, IMAGE = floats(2, 3, 16), floats(16), codes(2, 3, 7, 9)
TABLES = floats(9, 16), floats(7, 16), floats(2, 16)
LENGTHS = np.array([2, 2], np.int32), np.array(3, np.int32)
GROUPS = {"num_heads": 4, "kv_num_heads": 2}
POOL = {"kernel_shape": [2, 3], "strides": [2, 2]}

# The operator, its inputs, which of its outputs are there, and its attributes.
CASES = [
    ("Attention", [X, floats(16, 48), floats(48)], "y", {"num_heads": 2}),
    ("Attention", [X, floats(16, 24), floats(24)], "y", {"num_heads": 2, "qkv_hidden_sizes": [4, 4, 16]}),
    ("Attention", [X, floats(16, 24), floats(24), None, floats(2, 2, 2, 5, 4)], "yy", {"num_heads": 2}),
    ("BiasGelu", [X, ROW], "y", {}),
    ("DequantizeLinear", [IMAGE, *STEP], "y", {}),
    ("DynamicQuantizeLSTM", [X, codes(2, 16, 20), codes(2, 5, 20), *[None] * 5, *[SCALE.repeat(2), ZERO.repeat(2)] * 2], "yyy", {"hidden_size": 5, "direction": "bidirectional"}),
    ("DynamicQuantizeMatMul", [X, codes(16, 5), *STEP], "y", {}),
    ("EmbedLayerNormalization", [ids(2, 3), ids(2, 3), *TABLES, ROW, ROW, np.ones((2, 3), np.int32)], "yyy", {}),
    ("FastGelu", [X, ROW], "y", {}),
    ("FusedConv", [floats(2, 3, 7, 9), floats(5, 3, 2, 3)], "y", {"activation": "Relu", "strides": [2, 2]}),
    ("FusedGemm", [floats(4, 3), floats(5, 4), floats(5)], "y", {"activation": "Relu", "transA": 1, "transB": 1}),
    ("FusedMatMul", [X, floats(5, 3)], "y", {"transA": 1, "transB": 1}),
    ("FusedMatMul", [X, ROW], "y", {"transB": 1}),
    ("GatherBlockQuantized", [codes(9, 16), ids(2, 3), floats(9, 2)], "y", {"block_size": 16}),
    ("GatherBlockQuantized", [codes(9, 16), ids(3), floats(9, 1)], "y", {"block_size": 16, "bits": 8}),
    ("Gelu", [X], "y", {}),
    ("GroupQueryAttention", [floats(2, 3, 32), X, X, None, None, *LENGTHS], "yyy", GROUPS),
    ("GroupQueryAttention", [floats(2, 3, 64), None, None, *[floats(2, 2, 0, 8)] * 2, *LENGTHS], "yyy", GROUPS),
    ("LayerNormalization", [X, ROW, ROW], "y", {}),
    ("MatMulBnb4", [X, codes(40), floats(5)], "y", {"K": 16, "N": 5, "block_size": 16, "quant_type": 1}),
    ("MatMulIntegerToFloat", [IMAGE, codes(9, 5), SCALE, SCALE, ZERO, ZERO], "y", {}),
    ("MatMulNBits", [X, codes(5, 1, 8), floats(5)], "y", {"K": 16, "N": 5, "block_size": 16}),
    ("MatMulNBits", [X, codes(5, 1, 8), floats(5), floats(5)], "y", {"K": 16, "N": 5, "block_size": 16}),
    ("MultiHeadAttention", [X, floats(2, 5, 16), floats(2, 5, 6)], "y", {"num_heads": 2}),
    ("MultiHeadAttention", [X, floats(2, 2, 5, 8), floats(2, 2, 5, 8)], "y", {"num_heads": 2}),
    ("MultiHeadAttention", [X, X, X, None, None, None, *[floats(2, 2, 5, 8)] * 2], "yyy", {"num_heads": 2}),
    ("QAttention", [codes(2, 3, 16), codes(16, 48), floats(48), SCALE, SCALE / 4, None, ZERO, ZERO], "y", {"num_heads": 2}),
    ("QEmbedLayerNormalization", [ids(2, 3), ids(2, 3), *(codes(*t.shape) for t in (*TABLES, ROW, ROW)), np.ones((2, 3), np.int32), *[SCALE] * 5, *[ZERO] * 5], "yy", {}),
    ("QGemm", [codes(3, 4), *STEP, codes(5, 4), *STEP], "y", {"transB": 1}),
    ("QGemm", [codes(3, 4), *STEP, codes(4, 5), *STEP, None, *STEP], "y", {}),
    ("QLinearAdd", [codes(7, 1), *STEP, codes(2, 1, 9), *STEP, *STEP], "y", {}),
    ("QLinearAveragePool", [IMAGE, *STEP, *STEP], "y", POOL),
    ("QLinearAveragePool", [IMAGE, *STEP, *STEP], "y", POOL | {"channels_last": 1}),
    ("QLinearConcat", [*STEP, IMAGE, *STEP, codes(2, 5, 7, 9), *STEP], "y", {"axis": 1}),
    ("QLinearGlobalAveragePool", [IMAGE, *STEP, *STEP], "y", {}),
    ("QLinearGlobalAveragePool", [IMAGE, *STEP, *STEP], "y", {"channels_last": 1}),
    ("QLinearLeakyRelu", [IMAGE, *STEP, *STEP], "y", {}),
    ("QLinearMul", [codes(9), *STEP, IMAGE, *STEP, *STEP], "y", {}),
    ("QLinearSigmoid", [IMAGE, *STEP, *STEP], "y", {}),
    ("QLinearSoftmax", [IMAGE, *STEP, *STEP], "y", {"opset": 13}),
    ("QLinearWhere", [codes(2, 1, 1) > 50, codes(7, 1), *STEP, codes(9), *STEP, *STEP], "y", {}),
    ("QuantizeLinear", [X, *STEP], "y", {}),
    ("QuickGelu", [X], "y", {}),
    ("RotaryEmbedding", [X, ids(2, 3).astype(np.int64), floats(7, 4), floats(7, 4)], "y", {}),
    ("SimplifiedLayerNormalization", [X, ROW], "y", {}),
    ("SkipLayerNormalization", [X, floats(3, 16), ROW, ROW], "y--y", {}),
    ("SkipSimplifiedLayerNormalization", [X, X, ROW], "y--y", {}),
]  # fmt: skip
NAMED_CASES = {f"{case[0]}_{index}": case for index, case in enumerate(CASES)}


def model_of(op, inputs, outputs, attributes):
    """The node's outputs are inner values without declarations. One operand is an input, and the rest are weights."""
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    arrays = {name: np.asarray(array) for name, array in zip(names, inputs, strict=True) if name}
    feed = dict([next((name, array) for name, array in arrays.items() if array.ndim > 0)])
    inner = [f"t{index}" if mark == "y" else "" for index, mark in enumerate(outputs)]
    nodes = [helper.make_node(op, names, inner, domain=tables.foreign_domains()[op], **attributes)]
    nodes += [helper.make_node("Identity", [name], [f"{name}_out"]) for name in inner if name]

    def build(results):
        declared = [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in feed.items()
        ]
        weights = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in feed]
        imports = [helper.make_opsetid("", 14), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(
            helper.make_graph(nodes, "g", declared, results, weights), ir_version=8, opset_imports=imports
        )

    ports = [node.output[0] for node in nodes[1:]]
    results = load_in_runtime(build([helper.make_empty_tensor_value_info(name) for name in ports])).run(None, feed)
    typed = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(y.dtype), [None] * y.ndim)
        for name, y in zip(ports, results, strict=True)
    ]
    return build(typed), feed, results


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("foreign")
    cases = {name: model_of(*case) for name, case in NAMED_CASES.items()}
    for name, (model, _, _) in cases.items():
        onnx.save(model, folder / f"{name}.onnx")
    return folder, cases


def run_all(onnxmill, corpus, folder, passes):
    """Gives each case with its output model and its warnings."""
    (folder / "passes.yaml").write_text(json.dumps({"version": 1, "passes": passes}))
    report = folder / "report.json"
    onnxmill("run", corpus[0], "-o", folder / "out", "-p", folder / "passes.yaml", "--no-state", "--report", report)
    for name, (_, feed, results) in corpus[1].items():
        yield name, onnx.load(folder / "out" / f"{name}.onnx"), feed, results


def test_every_operator_has_a_case():
    assert {case[0] for case in CASES} == set(tables.foreign_domains())


def test_types_and_shapes_are_those_of_a_run(onnxmill, corpus, tmp_path):
    for name, model, _, results in run_all(onnxmill, corpus, tmp_path, ["infer_shapes"]):
        proven = {value.name: value.type.tensor_type for value in model.graph.value_info}
        for output, result in zip(filter(None, model.graph.node[0].output), results, strict=True):
            dims = [dim.dim_value if dim.HasField("dim_value") else None for dim in proven[output].shape.dim]
            is_cache = "Attention" in name and output != "t0"
            assert proven[output].elem_type == helper.np_dtype_to_tensor_dtype(result.dtype), name
            assert dims == ([*result.shape[:-2], None, None] if is_cache else list(result.shape)), name


@pytest.mark.parametrize("target", [11, 21])
def test_the_opset_can_be_converted(onnxmill, corpus, tmp_path, target):
    for name, model, feed, results in run_all(onnxmill, corpus, tmp_path, [{"convert_opset": {"target": target}}]):
        assert model.opset_import[0].version == target
        assert difference(results, load_in_runtime(model).run(None, feed), 1e-5) is None, name
    assert "assumed" not in (tmp_path / "report.json").read_text()


def test_float16_gives_only_types_that_run(onnxmill, corpus, tmp_path):
    converted = set()
    for name, model, feed, results in run_all(onnxmill, corpus, tmp_path, ["convert_float16"]):
        assert difference(results, load_in_runtime(model).run(None, feed), 5e-2) is None, name
        if any(node.op_type == "Cast" for node in model.graph.node):
            converted.add(NAMED_CASES[name][0])
    assert converted >= {"Attention", "Gelu", "GroupQueryAttention", "MatMulNBits", "MultiHeadAttention"}


def optimized(onnxmill, folder, nodes, version=1):
    header = f'<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : {version}]>'
    onnx.save(onnx.parser.parse_model(f"{header} g (float[2,3] x) => (float[2,3] y) {{ {nodes} }}"), folder / "m.onnx")
    onnxmill("run", folder / "m.onnx", "-o", folder / "out", "--no-state")
    model = onnx.load(folder / "out/m.onnx")
    return [(node.domain, node.op_type) for node in model.graph.node], [entry.domain for entry in model.opset_import]


def test_passes_use_the_traits_of_a_foreign_operator(onnxmill, tmp_path):
    nodes = """t = Transpose <perm = [1, 0]> (x)  a = com.microsoft.Gelu(t)  b = com.microsoft.Gelu(t)
               c = Mul(a, b)  y = Transpose <perm = [1, 0]> (c)"""
    assert optimized(onnxmill, tmp_path, nodes) == ([("com.microsoft", "Gelu"), ("", "Mul")], ["", "com.microsoft"])


@pytest.mark.parametrize(
    ("call", "version"),
    [("Gelu(x)", 2), ("Gelu(x, x)", 1), ("Gelu <noise = 1> (x)", 1), ("MatMulNBits(x, x, x)", 1)],
    ids=["newer domain", "surplus input", "unknown attribute", "missing attribute"],
)
def test_what_does_not_fit_the_signature_is_a_custom_operator(onnxmill, tmp_path, call, version):
    nodes, _ = optimized(
        onnxmill, tmp_path, f"a = com.microsoft.{call}  b = com.microsoft.{call}  y = Mul(a, b)", version
    )
    assert len(nodes) == 3


@pytest.mark.parametrize("target", [14, 17])
def test_layer_normalization_of_mixed_types_stays_valid(onnxmill, tmp_path, target):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 13]>
        g (float16[2,3] x, float[3] w) => (float[2,3] y) { y = LayerNormalization(x, w) }""")
    onnx.save(model, tmp_path / "m.onnx")
    (tmp_path / "p.yaml").write_text(json.dumps({"version": 1, "passes": [{"convert_opset": {"target": target}}]}))
    onnxmill("run", tmp_path / "m.onnx", "-o", tmp_path / "out", "-p", tmp_path / "p.yaml", "--no-state")
    converted = onnx.load(tmp_path / "out/m.onnx")
    assert [node.op_type for node in converted.graph.node] == ["Cast"] * (target == 17) + ["LayerNormalization"]
    if target == 17:
        onnx.checker.check_model(converted, full_check=True)
