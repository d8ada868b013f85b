"""Calibration: integer arithmetic, the error budget, and choices that stand in for the samples."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from quantize.networks import (
    WIDTH,
    build,
    deployed_operators,
    error_of,
    matrix,
    normal,
    operators,
    perceptron,
    perceptron_input,
    residual_network,
)

SAMPLES = [perceptron_input(length) for length in (5, 40, 17)]
IMAGES = [{"x": normal(1, 64, size, 12)} for size in (10, 12, 14)]


def test_products_run_on_integers_despite_outliers(quantize, tmp_path):
    model = perceptron()
    result = quantize(model, samples=SAMPLES, pipeline="int8_calibrated")
    assert error_of(model, result, perceptron_input(9)) < 0.04
    assert deployed_operators(result, tmp_path)["DynamicQuantizeMatMul"] == 4


def test_convolutions_run_on_integers_from_end_to_end(quantize, tmp_path):
    model = residual_network()
    result = quantize(model, samples=IMAGES, pipeline="int8_calibrated")
    assert error_of(model, result, {"x": normal(2, 64, 9, 9)}) < 0.07
    assert result.ByteSize() < 0.27 * model.ByteSize()
    expected = {"QuantizeLinear": 1, "QLinearConv": 4, "MaxPool": 1, "QLinearAdd": 1, "DequantizeLinear": 1}
    assert deployed_operators(result, tmp_path) == expected


def test_a_light_convolution_alone_stays_in_floats(quantize, spared):
    model = build(
        "g (float[N,64,H,W] x) => (float[N,64,H,W] y) { c = Conv(x, w)  y = Tanh(c) }", w=normal(64, 64, 1, 1) / 8
    )
    assert not operators(quantize(model, "{calibrate: true}", samples=IMAGES))["QuantizeLinear"]
    assert "would take longer" in spared()["w"]["reason"]


@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind stands in for a processor without VNNI")
def test_no_sum_saturates_without_vnni(quantize, bench):
    """Equal weights and inputs at the top of their ranges are the worst case."""
    weight = np.ones((WIDTH, WIDTH), np.float32)
    model = build(f"g (float[N,{WIDTH}] x) => (float[N,{WIDTH}] y) {{ y = MatMul(x, w) }}", w=weight)
    rows = np.ones((2, WIDTH), np.float32) * np.float32([[1], [-1]])
    assert operators(quantize(model, "{calibrate: true}", samples=[{"x": rows}]))["MatMulInteger"]
    script = f"""import numpy, onnxruntime
print(onnxruntime.InferenceSession({str(bench.out / "m.onnx")!r}).run(None, {{"x": numpy.ones((2, {WIDTH}), "f")}})[0].min())"""
    done = subprocess.run(
        ["valgrind", "-q", "--tool=none", sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert float(done.stdout) == pytest.approx(WIDTH, rel=0.01)


def two_towers():
    """The output is mostly that of `loud`, though the layers' own errors are alike."""
    quiet = " ".join(f"p{i} = MatMul(x, quiet{i})  t{i} = Tanh(p{i})" for i in range(5))
    text = f"""g (float[N,{WIDTH}] x) => (float[N,{WIDTH}] y) <float little = {{0.01}}> {{
        {quiet}  all = Sum(t0, t1, t2, t3, t4)  rest = Mul(all, little)  [main] p = MatMul(x, loud)  y = Add(p, rest) }}"""
    return build(text, loud=matrix(), **{f"quiet{i}": matrix() for i in range(5)})


@pytest.mark.parametrize(("bits", "budget", "form"), [(4, 0.02, "int8"), (4, 0.003, "float"), (8, 0.003, "float")])
def test_the_budget_spares_what_matters_at_the_outputs(quantize, spared, bits, budget, form):
    model = two_towers()
    result = quantize(model, f"{{bits: {bits}, max_error: {budget}}}", samples=[{"x": normal(64, WIDTH)}])
    assert error_of(model, result, {"x": normal(64, WIDTH)}) < budget
    assert (spared()["loud"]["form"], spared()["loud"]["node"]) == (form, "main")
    assert "error at the outputs" in spared()["loud"]["reason"]
    assert [name for name, item in spared().items() if item["form"] == form] == ["loud"]


def test_statistics_weigh_the_search(quantize):
    def feed():
        return {"x": normal(64, WIDTH) * np.where(np.arange(WIDTH) % 32, 1, 30).astype(np.float32)}

    model = build(f"g (float[N,{WIDTH}] x) => (float[N,{WIDTH}] y) {{ y = MatMul(x, w) }}", w=matrix())
    plain = error_of(model, quantize(model, "{bits: 4}"), feed())
    assert error_of(model, quantize(model, "{bits: 4, calibrate: true}", samples=[feed()]), feed()) < 0.6 * plain


def test_branches_are_calibrated_where_a_sample_takes_them(quantize, spared):
    text = f"""g (float[N,{WIDTH}] x, bool c) => (float[?,?] y) {{
        y = If(c) <then_branch = t () => (float[?,?] p) {{ a = Tanh(x)  p = MatMul(a, taken) }},
                   else_branch = e () => (float[?,?] q) {{ b = Sin(x)  q = MatMul(b, missed) }}> }}"""
    model, feed = build(text, taken=matrix(), missed=matrix()), {"x": normal(20, WIDTH), "c": np.array(True)}
    result = quantize(model, "{calibrate: true}", samples=[feed])
    assert operators(result)["MatMulInteger"] == 1
    assert list(spared()) == ["missed"]
    assert max(error_of(model, result, feed | {"c": np.array(c)}) for c in (True, False)) < 0.03


def test_missing_samples_fail_the_model(bench):
    bench.add(model=perceptron(1))
    assert "m.inputs.0.npz" in bench.run("passes: [{include: int8_calibrated}]", status=1).stderr
    assert "elsewhere" in bench.run("passes: [{quantize: {samples: elsewhere}}]", status=1).stderr
    assert not (bench.out / "m.onnx").exists()


def test_samples_are_inputs_of_an_incremental_run(bench):
    bench.add(model=perceptron(1))
    (bench.root / "data").mkdir()

    def status_after(index):
        if index is not None:
            np.savez(bench.root / f"data/m.inputs.{index}.npz", **perceptron_input(8))
        bench.run("passes: [{quantize: {samples: data}}]", "--depfile", bench.root / "deps")
        return bench.report["models"][0]["status"]

    assert [status_after(index) for index in (0, None, 0, 1, None)] == ["ok", "up_to_date", "ok", "ok", "up_to_date"]
    assert "m.inputs.1.npz" in (bench.root / "deps").read_text()


@pytest.mark.parametrize(
    ("model", "samples", "bits"),
    [(perceptron(), SAMPLES, 8), (perceptron(), SAMPLES, 4), (residual_network(), IMAGES, 8)],
    ids=["dynamic", "int4", "static"],
)
def test_saved_choices_give_the_same_bytes(quantize, bench, model, samples, bits):
    first = quantize(model, f"{{bits: {bits}, calibrate: true, save_choices: 'kept/{{stem}}.json'}}", samples=samples)
    for path in bench.models.glob("*.npz"):
        path.unlink()
    assert quantize(model, f"{{bits: {bits}, calibrate: true, choices: 'kept/{{stem}}.json'}}") == first


def test_choices_can_be_edited_and_are_checked(quantize, bench):
    model, path = perceptron(2), bench.root / "m.json"
    quantize(model, "{calibrate: true, save_choices: m.json}", samples=SAMPLES)
    saved = path.read_text()

    path.write_text(saved.replace('"integer"', '"float"', 1))
    assert operators(quantize(model, "{choices: m.json}"))["MatMul"] == 1
    faults = {
        saved.replace('"version": 1', '"version": 2'): "it has version 2",
        saved.replace('"integer"', '"int3"'): 'cannot take the form "int3"',
        saved.replace('"w1"', '"other"'): 'the weight "other"',
        saved.replace('"low":[', '"low":[0,'): "not a list of 384",
        json.dumps(json.loads(saved) | {"weights": []}): "another model",
        saved[:100]: "parse error at line",
    }
    for text, message in faults.items():
        path.write_text(text)
        assert message in bench.run("passes: [{quantize: {choices: m.json}}]", status=1).stderr
    assert operators(onnx.load(bench.out / "m.onnx"))["MatMul"] == 1
