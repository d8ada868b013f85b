"""Each kind of layer keeps its results, shrinks, and takes a form that the runtime fuses or folds."""

import json

import numpy as np
import onnx
import pytest
from caps import capped
from quantize.networks import WIDTH, build, deployed_operators, error_of, matrix, normal, operators, opset_of

ROWS = f"g (float[N,{WIDTH}] x) => (float[?,?] y)"
X = {"x": normal(3, WIDTH)}
BRANCHES = f"""g (float[N,{WIDTH}] x, bool c) => (float[?,?] y) {{
    y = If(c) <then_branch = t () => (float[?,?] p) {{ p = MatMul(x, w) }},
               else_branch = e () => (float[?,?] q) {{ n = Tanh(x)  q = MatMul(n, %s) }}> }}"""

# A model, an input, and how many of its layers read integers.
PRODUCTS = {
    "MatMul and a bias": (build(f"{ROWS} {{ p = MatMul(x, w)  y = Add(p, b) }}", w=matrix(), b=normal(WIDTH)), X, 1),
    "Gemm, transposed": (build(f"{ROWS} {{ y = Gemm<transB = 1>(x, w, b) }}", w=matrix(500), b=normal(500)), X, 1),
    "Gemm with a residual": (build(f"{ROWS} {{ y = Gemm(x, w, x) }}", w=matrix()), X, 1),
    "a bias of two axes": (
        build(f"{ROWS} {{ p = MatMul(x, w)  y = Add(b, p) }}", w=matrix(), b=normal(1, WIDTH)),
        X,
        1,
    ),
    "a transposed input": (
        build(
            f"g (float[{WIDTH},N] x) => (float[?,?] y) {{ t = Transpose(x)  y = Gemm(t, w, b) }}",
            w=matrix(),
            b=normal(WIDTH),
        ),
        {"x": normal(WIDTH, 3)},
        1,
    ),
    "odd sizes": (
        build("g (float[N,389] x) => (float[?,?] y) { y = MatMul(x, w) }", w=matrix(389, 401)),
        {"x": normal(3, 389)},
        1,
    ),
    "a shared weight": (build(f"{ROWS} {{ p = MatMul(x, w)  y = MatMul(p, w) }}", w=matrix()), X, 2),
    "one weight in both branches": (build(BRANCHES % "w", w=matrix()), X | {"c": np.array(False)}, 2),
    "outer weights, one for each branch": (build(BRANCHES % "v", w=matrix(), v=matrix()), X | {"c": np.array(True)}, 2),
    "float16": (
        build(f"{ROWS.replace('float', 'float16')} {{ y = MatMul(x, w) }}", w=matrix(dtype=np.float16)),
        {"x": normal(3, WIDTH, dtype=np.float16)},
        1,
    ),
}


@pytest.mark.parametrize(("bits", "error", "share"), [(8, 0.02, 0.27), (4, 0.12, 0.17)])
@pytest.mark.parametrize("name", PRODUCTS)
def test_products(quantize, tmp_path, name, bits, error, share):
    model, feed, layers = PRODUCTS[name]
    result = quantize(model, f"{{bits: {bits}}}")
    assert 0 < error_of(model, result, feed) < error
    assert result.ByteSize() < share * model.ByteSize() * (2 if name == "float16" else 1)
    assert opset_of(result) == (21 if bits == 4 else 19 if name == "float16" else 13)
    deployed = deployed_operators(result, tmp_path)
    assert (deployed["MatMulNBits"], deployed["DequantizeLinear"]) == (layers, 0)


@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize(
    "name", ["a shared weight", "one weight in both branches", "outer weights, one for each branch"]
)
def test_optimizing_the_output_keeps_the_fusions(quantize, tmp_path, name, bits):
    model, _, layers = PRODUCTS[name]
    result = quantize(quantize(model, f"{{bits: {bits}}}"), pipeline="default")
    assert deployed_operators(result, tmp_path)["MatMulNBits"] == layers


@pytest.mark.parametrize("bits", [8, 4])
def test_float16_in_branches_is_right_in_the_bundled_runtime(quantize, bench, bits):
    weights = {name: matrix(dtype=np.float16) for name in "wv"}
    model = build(BRANCHES.replace("float", "float16") % "v", **weights)
    assert operators(quantize(model, f"{{bits: {bits}}}", "--verify"))["DequantizeLinear"] == 2
    assert bench.report["models"][0]["verification"]["verdict"] == "passed"


def test_the_form_suits_the_target(quantize, bench):
    model = PRODUCTS["a shared weight"][0]
    assert "Slice" in operators(quantize(model))
    assert "Slice" not in operators(quantize(model, "{}", "--target=openvino"))

    target = bench.root / "npu.yaml"
    target.write_text("version: 1\noperators: {DequantizeLinear: false}")
    result = quantize(model, "{}", f"--target={target}")
    assert "DequantizeLinear" not in operators(result) and result.ByteSize() < 0.27 * model.ByteSize()

    refused = bench.run("passes: [{quantize: {bits: 4}}]", "--target=tract", status=1)
    assert "tract has no integers of 4 bits" in refused.stderr


IMAGE = "g (float[N,16,8,8] x) => (float[?,?,?,?] y)"
FOLDED = {
    "Conv": (build(f"{IMAGE} {{ y = Conv(x, w) }}", 11, w=normal(64, 16, 3, 3)), {"x": normal(1, 16, 8, 8)}),
    "ConvTranspose": (
        build(f"{IMAGE} {{ y = ConvTranspose(x, w) }}", 11, w=normal(16, 64, 3, 3)),
        {"x": normal(1, 16, 8, 8)},
    ),
    "a narrow matrix": (build(f"{ROWS} {{ y = MatMul(x, w) }}", 11, w=matrix(columns=64)), X),
    "Gemm with a coefficient": (build(f"{ROWS} {{ y = Gemm<alpha = 0.5>(x, w) }}", 11, w=matrix()), X),
    "a weight on the left": (build(f"{ROWS} {{ t = Transpose(x)  y = MatMul(w, t) }}", 11, w=matrix(64)), X),
    "a batch of matrices": (
        build(f"g (float[N,{WIDTH}] x) => (float[?,?,?] y) {{ y = MatMul(x, w) }}", 11, w=normal(2, WIDTH, 64)),
        X,
    ),
}


@pytest.mark.parametrize("name", FOLDED)
def test_other_layers_get_their_floats_back_at_load(quantize, tmp_path, name):
    model, feed = FOLDED[name]
    result = quantize(model)
    assert 0 < error_of(model, result, feed) < 0.012
    assert result.ByteSize() < 0.27 * model.ByteSize()
    assert opset_of(result) == 11
    assert deployed_operators(result, tmp_path) == deployed_operators(model, tmp_path)


@pytest.mark.parametrize("pipeline", ["int8", "int4"])
@pytest.mark.parametrize(
    "head", ["y = MatMul(x, head)", "t = Transpose(table)  y = MatMul(x, t)", "y = Gemm<transB = 1>(x, table)"]
)
def test_tied_embedding_is_stored_once(quantize, tmp_path, pipeline, head):
    table = matrix(1000)
    model = build(f"g (int64[N] ids) => (float[?,?] y) {{ x = Gather(table, ids)  {head} }}", table=table, head=table.T)
    result = quantize(model, pipeline=pipeline)
    assert error_of(model, result, {"ids": np.array([3, 999, -2])}) < 0.02
    assert result.ByteSize() < 0.26 * table.nbytes
    deployed = deployed_operators(result, tmp_path)
    assert (deployed["MatMulNBits"], deployed["DequantizeLinear"], deployed["Transpose"]) == (1, 0, 0)


def test_what_stays_is_reported_with_its_reason(quantize, spared, bench):
    broken = matrix()
    broken[5, 5] = np.nan
    text = f"""g (float[N,{WIDTH}] x) => (float[?,?] y, float[?,?] z, float[?,?] whole) {{
        [first] a = MatMul(x, by_name)  b = Gemm(a, by_type)  c = MatMul(b, shared)  d = MatMul(c, fine)
        y = MatMul(d, tiny)  e = MatMul(x, broken)  f = Neg(shared)  z = MatMul(e, f)
        r = MatMul(x, rounded)  whole = Floor(r) }}"""
    weights = {name: matrix() for name in ("by_name", "by_type", "shared", "fine", "rounded")}
    model = build(text, tiny=matrix(columns=2), broken=broken, **weights)
    result = quantize(model, "{exclude_nodes: 'fir*', exclude_ops: Gemm}")
    assert {name: (item["form"], item["reason"]) for name, item in spared().items()} == {
        "by_name": ("float", "its layer is excluded"),
        "by_type": ("float", "its layer is excluded"),
        "shared": ("float", 'the Neg node that produces "f" reads it too'),
        "tiny": ("float", "it is too small to gain"),
        "broken": ("float", "it holds NaN or infinity"),
        "rounded": ("float", "its layer's result goes on to a rounding or a comparison"),
    }
    assert operators(result)["DequantizeLinear"] == 1
    assert bench.report["models"][0]["warnings"] == [
        'the weight "broken" stays in floats, since it holds NaN or infinity'
    ]


def test_names_from_the_input_survive_the_optimizations(quantize, spared):
    text = f"{ROWS} {{ [first] p = MatMul(x, v)  s = Add(p, b)  t = Tanh(s)  [second] y = MatMul(t, w) }}"
    quantize(
        build(text, v=matrix(), w=matrix(), b=normal(WIDTH)),
        "{}",
        "--set",
        "quantize.include_nodes=first",
        pipeline="int8",
    )
    assert list(spared()) == ["w"]


def test_requests_without_effect_are_not_silent(quantize, bench):
    quantized = quantize(PRODUCTS["MatMul and a bias"][0])
    assert quantize(quantized, "{exclude_nodes: misspelt}") == quantized
    warnings = "\n".join(bench.report["models"][0]["warnings"])
    assert '"misspelt" matches no node' in warnings
    assert "no weights that can be quantized" in warnings


@pytest.mark.parametrize("options", ["{bits: 2}", "{bits: 4, block_size: 512}", "{block_size: 48}"])
def test_sizes_that_runtimes_get_wrong_are_refused(bench, options):
    bench.add()
    assert "must be" in bench.run(f"passes: [{{quantize: {options}}}]", status=2).stderr


@pytest.mark.parametrize("pipeline", ["int8", "int4"])
def test_large_weights_are_streamed_to_the_same_bytes(onnxmill, tmp_path, pipeline):
    text = "g (float[N,4096] x) => (float[?,?] y) { p = MatMul(x, v)  y = Gemm<transB = 1>(p, w) }"
    model, feed = build(text, v=matrix(4096, 12288), w=matrix(1000, 12288)), {"x": normal(2, 4096)}
    onnx.save(model, tmp_path / "in.onnx")
    for jobs in (1, 2):
        caps = capped(onnxmill.path, megabytes=200, cpu_seconds=30)
        onnxmill(
            "run", tmp_path / "in.onnx", "-o", tmp_path / f"{jobs}.onnx", "-p", pipeline, "-j", jobs, preexec_fn=caps
        )
    assert (tmp_path / "1.onnx").read_bytes() == (tmp_path / "2.onnx").read_bytes()
    assert error_of(model, onnx.load(tmp_path / "1.onnx"), feed) < (0.02 if pipeline == "int8" else 0.12)


def test_transformers_js(bench, onnxmill):
    model = PRODUCTS["MatMul and a bias"][0]
    bench.add("chat/model.onnx", model)
    (bench.models / "chat/config.json").write_text(json.dumps({"model_type": "llama"}))
    onnxmill("run", bench.models, "-o", bench.out, "-p", "transformers_js", "--verify")
    limits = {"": 1e-6, "_fp16": 2e-3, "_quantized": 0.02, "_int8": 0.02, "_q4": 0.1, "_q4f16": 0.1}
    assert {path.name for path in (bench.out / "chat/onnx").iterdir()} == {f"model{suffix}.onnx" for suffix in limits}
    for suffix, limit in limits.items():
        assert error_of(model, onnx.load(bench.out / f"chat/onnx/model{suffix}.onnx"), X) < limit
    assert (bench.out / "chat/config.json").read_bytes() == (bench.models / "chat/config.json").read_bytes()
