"""Verification as a part of `onnxmill run`."""

import json
from pathlib import Path

import numpy as np
import pytest

from .models import RELU, save

RANDOM = "g (float[2] x) => (float[2] y) { p = Sigmoid(x)  y = Bernoulli(p) }"


def test_wrong_pass_is_named_and_its_output_withheld(run, tmp_path):
    save(
        tmp_path / "in/hit.onnx",
        "g (float[N,4] x) => (float[N,4] y) { c = Constant<value_float = 1.0>()  u = Neg(x)  r = Relu(x)  y = Add(r, c) }",
    )
    save(tmp_path / "in/spared.onnx", RELU.replace("Relu", "Tanh"))
    pipeline = "passes: [lift_constants, repeat: [fold_constants, mistake_relu_for_abs], eliminate_dead_code]"

    done = run(pipeline, "--verify", status=1)
    verdict = done.entries["hit.onnx"]["verification"]
    assert (verdict["verdict"], verdict["pass"]) == ("failed", "mistake_relu_for_abs")
    assert "--skip mistake_relu_for_abs" in done.stderr
    assert [path.name for path in (tmp_path / "out").glob("*.onnx")] == ["spared.onnx"]

    done = run(pipeline, "--verify", "--skip", "mistake_relu_for_abs")
    assert done.entries["hit.onnx"]["verification"]["verdict"] == "passed"


def test_wrong_pass_is_found_in_an_earlier_stage(run, tmp_path):
    save(tmp_path / "in/m.onnx", RELU)
    stages = """stages:
      first: {passes: [mistake_relu_for_abs]}
      second: {from: first, passes: [eliminate_dead_code], output: "{stem}.onnx", verify: true}"""
    assert "--skip first:mistake_relu_for_abs" in run(stages, status=1).stderr
    run(stages, "--skip", "first:mistake_relu_for_abs")


def test_failure_leaves_the_earlier_output(run, tmp_path):
    save(tmp_path / "in/m.onnx", RELU)
    run("passes: []")
    before = (tmp_path / "out/m.onnx").read_bytes()
    run("passes: [mistake_relu_for_abs]", "--verify", status=1)
    assert (tmp_path / "out/m.onnx").read_bytes() == before


def test_shipped_tool_lacks_the_wrong_pass(onnxmill):
    assert b"mistake_relu_for_abs" not in Path(onnxmill.path).read_bytes()


def test_not_verified_is_shown_and_can_be_an_error(run, tmp_path):
    save(tmp_path / "in/m.onnx", RANDOM)
    run("passes: []\nverify: {required: true}", status=1)
    assert not (tmp_path / "out/m.onnx").exists()

    for status in ("ok", "up_to_date"):
        done = run("passes: []\nverify: true", "--html", "report.html")
        entry = done.entries["m.onnx"]
        assert (entry["status"], entry["verification"]["verdict"]) == (status, "not verified")
        assert "not verified" in done.stdout
        assert "passed" not in done.stdout
        assert "Bernoulli makes it" in (tmp_path / "report.html").read_text()


def test_settings_reach_the_comparison(run, tmp_path):
    save(tmp_path / "in/m.onnx", RELU)
    wrong = "passes: [mistake_relu_for_abs]\nverify: "
    run(wrong + "{ranges: {x: [-1, 0]}}", status=1)
    run(wrong + "{ranges: {x: [-1, 0]}, atol: 1}")
    done = run(wrong + "{ranges: {x: [0, 1], absent: [0, 1]}, sizes: {N: [1, 2, 3, 4]}}")
    assert done.entries["m.onnx"]["verification"]["samples"] == 4
    assert "pipeline.yaml:3:" in run(wrong + "{sizes: {N: many}}", status=2).stderr


def test_data_named_in_the_pipeline(run, tmp_path):
    (tmp_path / "data/sub").mkdir(parents=True)
    for name, number in [("positive", 1), ("negative", -1)]:
        save(tmp_path / f"in/sub/{name}.onnx", RELU)
        np.savez(tmp_path / f"data/sub/{name}.npz", x=np.full((1, 4), number))
    save(tmp_path / "in/sub/without.onnx", RELU)
    done = run('passes: [mistake_relu_for_abs]\nverify: {data: "data/{dir}/{stem}.npz"}', status=1)
    assert done.entries["positive.onnx"]["verification"]["verdict"] == "passed"
    assert done.entries["negative.onnx"]["verification"]["verdict"] == "failed"
    assert "cannot read the verification data" in done.entries["without.onnx"]["error"]


def test_data_and_settings_are_inputs_of_an_incremental_run(run, tmp_path):
    save(tmp_path / "in/m.onnx", RELU)
    data = tmp_path / "in/m.inputs.0.npz"

    def is_redone(verify):
        statuses = [run(f"passes: []\n{verify}", "--depfile", "d").entries["m.onnx"]["status"] for _ in range(2)]
        assert statuses[1] == "up_to_date"
        return statuses[0] == "ok"

    assert is_redone("")
    assert is_redone("verify: true")
    assert not is_redone("verify: true")
    assert is_redone("verify: {seed: 1}")
    for rows in (1, 2):
        np.savez(data, x=np.ones((rows, 4)))
        assert is_redone("verify: {seed: 1}")
    assert data.name in (tmp_path / "d").read_text()
    data.unlink()
    assert is_redone("verify: {seed: 1}")


@pytest.mark.parametrize(
    "passes",
    [
        "{set_input_shapes: {dims: {N: 7}}}",
        "{rename: {inputs: {x: pixels}, outputs: {y: scores}}}",
        "{extract: {inputs: [a], outputs: [b]}}",
        "convert_float16",
        "{convert_float16: {keep_io_types: false}}",
    ],
)
def test_passes_that_change_the_interface(run, tmp_path, passes):
    save(tmp_path / "in/m.onnx", "g (float[N,4] x) => (float[N,4] y) { a = Sin(x)  b = Relu(a)  y = Exp(b) }")
    assert run(f"passes: [{passes}]", "--verify").entries["m.onnx"]["verification"]["verdict"] == "passed"
    done = run(f"passes: [{passes}, mistake_relu_for_abs]", "--verify", status=1)
    assert done.entries["m.onnx"]["verification"]["pass"] == "mistake_relu_for_abs"


@pytest.mark.parametrize("pipeline", ["default", "float16"])
def test_example_models_pass(onnxmill, tmp_path, pipeline):
    report = tmp_path / "report.json"
    onnxmill(
        "run",
        Path(__file__).parents[2] / "examples/models",
        "-o",
        tmp_path / "out",
        "-p",
        pipeline,
        "--verify",
        "--report",
        report,
    )
    assert {entry["verification"]["verdict"] for entry in json.loads(report.read_text())["models"]} == {"passed"}


def test_limits_come_from_the_record_unless_the_stage_has_its_own(run, tmp_path):
    save(tmp_path / "in/m.onnx", "g (float[N,4] x) => (float[N,4] logits) { logits = Neg(x) }")
    for status in ("ok", "up_to_date"):
        done = run("passes: [shrink_negations]", "--verify", "-v")
        entry = done.entries["m.onnx"]
        assert (entry["status"], entry["verification"]["lossy"]) == (status, True)
        assert entry["verification"]["outputs"][0]["relative_error"] == pytest.approx(0.05)
        headings, row = (line.split() for line in done.stdout.splitlines()[:2])
        assert (headings[-4:], row[-4:-1]) == (["Error", "Cosine", "Top-1", "KL"], ["0.05", "1.000000", "100.0%"])
    run("passes: [shrink_negations]\nverify: {max_error: 0.04}", status=1)
    assert "`max_kl`" in run("passes: [shrink_negations]\nverify: {max_kl: 1e-6}", status=1).stderr


def test_fixed_axis_that_was_changed_is_committed_unverified(run, tmp_path):
    save(tmp_path / "in/m.onnx", RELU)
    done = run("passes: [{set_input_shapes: {inputs: {x: [2, 9]}}}]", "--verify")
    assert done.entries["m.onnx"]["verification"]["verdict"] == "not verified"
    assert (tmp_path / "out/m.onnx").exists()
