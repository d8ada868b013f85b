"""`--inference`. No time is asserted."""

import json
import re

import numpy as np
import onnx
import onnxruntime
import pytest
from consumers import write, write_calibrated_model, write_model, write_sample

STAGES = """
stages:
  exact: {passes: [{include: default}], output: "{stem}.onnx"}
  small: {from: exact, passes: [convert_float16], output: "{stem}.half.onnx", save: {external_data: always}}
  calibrated: {from: exact, passes: [{quantize: {calibrate: true}}], output: "{stem}.int8.onnx"}
"""


@pytest.fixture
def measure(bench, tmp_path):
    def call(*flags, status=0):
        command = ["--models", tmp_path / "zoo", "--inference", "--filter=inference", "--repetitions=2", *flags]
        done = bench(*command, "-o", tmp_path / "out.json", status=status)
        items = json.loads((tmp_path / "out.json").read_text())["benchmarks"]
        return {f"{item['subject']}/{item['input']}": item for item in items}, done

    return call


def test_the_figures_are_those_of_the_files_that_a_run_writes(measure, onnxmill, tmp_path):
    write_calibrated_model(tmp_path / "zoo/a.onnx")
    write_sample(tmp_path / "zoo/a.inputs.0.npz")
    write(tmp_path / "p.yaml", STAGES)
    found, done = measure("-p", tmp_path / "p.yaml", "-v")
    onnxmill("run", tmp_path / "zoo", "-o", tmp_path / "out", "-p", tmp_path / "p.yaml")

    def result_of(path):
        return onnxruntime.InferenceSession(path).run(None, dict(np.load(tmp_path / "zoo/a.inputs.0.npz")))[0]

    expected = result_of(tmp_path / "zoo/a.onnx")
    for stage, name in {"exact": "a.onnx", "calibrated": "a.int8.onnx"}.items():
        item, file = found[f"inference/{stage}/a.onnx"], tmp_path / "out" / name
        assert item["bytes_out"] == file.stat().st_size
        error = np.linalg.norm(result_of(file) - expected) / np.linalg.norm(expected)
        assert list(item["errors"].values()) == [pytest.approx(error, rel=0.1, abs=1e-6)]
        assert len(item["seconds"]) == len(item["calibration"]) == 2
    half = found["inference/small/a.onnx"]
    assert half["bytes_out"] == pytest.approx(sum(f.stat().st_size for f in tmp_path.glob("out/a.half.*")), rel=0.01)
    assert 1e-5 < max(half["errors"].values()) < 1e-2
    assert re.search(r"^  inference/small/a.onnx .* 0\.5\dx +0\.00\d+\n    output ", done.stdout, re.MULTILINE)


def test_inputs_follow_a_changed_interface(measure, tmp_path):
    write_model(tmp_path / "zoo/a.onnx", external=True)
    write(tmp_path / "p.yaml", "passes: [{rename: {inputs: {x: pixels}, outputs: {y: scores}}}]")
    assert measure("-p", tmp_path / "p.yaml")[0]["inference/main/a.onnx"]["errors"] == {"scores": 0}


def test_a_model_that_does_not_run_or_loses_too_much_fails_alone(measure, tmp_path):
    write_model(tmp_path / "zoo/good.onnx")
    write_model(tmp_path / "zoo/strict.onnx")
    text = '<ir_version: 8, opset_import: ["": 17, "my": 1]> g (float[2] x) => (float[2] y) { y = my.Own(x) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "zoo/custom.onnx")
    write(
        tmp_path / "p.yaml", "passes: [convert_float16]\noverrides: [{match: strict.onnx, verify: {max_error: 1e-9}}]"
    )
    found, done = measure("-p", tmp_path / "p.yaml", status=1)
    assert {name for name, item in found.items() if "error" not in item} == {"inference/main/good.onnx"}
    assert re.search("inference/main/custom.onnx: .*Own", done.stderr)
    assert "inference/main/strict.onnx: verification failed" in done.stderr
