"""How verification takes part in a run: before the commit, in reruns, and in the memory budget."""

import json
import os
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from batch.zoos import leftovers, names, touch, write, write_model, write_zoo

CUSTOM = '<ir_version: 10, opset_import: ["": 21, "my": 1]> g (float[2] x) => (float[2] y) { y = my.Op(x) }'

ENDLESS = """
<ir_version: 10, opset_import: ["": 21]> g (float[2] x) => (float[2] y) <bool go = {1}> {
  y = Loop("", go, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) { d = Identity(c) w = Neg(v) }>
}
"""

# No float16 result is within this tolerance.
TOO_STRICT = """
version: 1
stages:
  clean: {passes: [lift_constants], output: "{stem}.onnx", verify: true}
  half:  {from: clean, passes: [fold_constants, convert_float16]}
  tidy:  {from: half, passes: [eliminate_dead_code], output: "{stem}.fp16.onnx", verify: {rtol: 1e-6, atol: 1e-6}}
  last:  {from: tidy, passes: [], output: "{stem}.last.onnx"}
"""


def test_a_verdict_is_kept_with_its_output(run):
    write_model("zoo/a.onnx", side_file="w.bin")
    run("zoo", "-o", "out")
    first, second = (run("zoo", "-o", "out", "--verify").entries["out/a.onnx"] for _ in range(2))
    assert (first["status"], second["status"]) == ("ok", "up_to_date")
    assert first["verification"]["verdict"] == "passed"
    assert second["verification"] == first["verification"]
    assert not leftovers("out")


def test_data_and_settings_are_inputs(run):
    def rerun(seed=0):
        write("pipeline.yaml", f"version: 1\npasses: [lift_constants]\nverify: {{seed: {seed}}}\n")
        return run("zoo", "-o", "out", "-p", "pipeline.yaml", "-v", "--depfile", "deps.d").stderr

    write_zoo("a.onnx")
    rerun()
    np.savez("zoo/a.inputs.npz", x=np.ones(512, np.float32))
    assert "the verification data changed" in rerun()
    assert "changed" not in rerun()
    assert "zoo/a.inputs.npz" in Path("deps.d").read_text()
    for change in (touch, os.remove):
        change("zoo/a.inputs.npz")
        assert "the verification data changed" in rerun()
    assert "the pipeline changed" in rerun(seed=1)


@pytest.mark.parametrize(("required", "status", "written"), [("false", 0, ["custom.onnxtxt"]), ("true", 1, [])])
def test_not_verified_is_an_error_only_where_required(run, required, status, written):
    write("custom.onnxtxt", CUSTOM)
    write("pipeline.yaml", f"version: 1\npasses: []\nverify: {{required: {required}}}\n")
    result = run("custom.onnxtxt", "-o", "out", "-p", "pipeline.yaml", status=status)
    assert result.entries["out/custom.onnxtxt"]["verification"]["verdict"] == "not verified"
    assert names("out") == written
    again = run("custom.onnxtxt", "-o", "out", "-p", "pipeline.yaml", status=status)
    assert again.statuses == {"out/custom.onnxtxt": "up_to_date" if written else "failed"}


def test_a_verification_that_was_cut_short_is_tried_again(run):
    write("pipeline.yaml", "version: 1\npasses: []\nverify: {timeout: 0.2}\n")
    arguments = [write("endless.onnxtxt", ENDLESS), "-o", "out", "-p", "pipeline.yaml", "-v"]
    run(*arguments)
    assert "its verification was cut short" in run(*arguments).stderr


def test_a_failure_is_not_committed_and_names_the_pass_and_the_flag(run):
    write_model("zoo/a.onnx", value=1.1)
    arguments = ["zoo", "-o", "out", "-p", write("pipeline.yaml", TOO_STRICT)]
    result = run(*arguments, status=1)
    assert result.statuses == {"out/a.onnx": "ok", "out/a.fp16.onnx": "failed", "out/a.last.onnx": "failed"}
    assert names("out") == ["a.onnx"] and not leftovers("out")
    verification = result.entries["out/a.fp16.onnx"]["verification"]
    assert (verification["verdict"], verification["pass"]) == ("failed", "convert_float16")
    flag = re.search(r"--skip \S+", result.stderr)[0].split()
    assert flag == ["--skip", "half:convert_float16"]
    run(*arguments, *flag)


def test_the_worker_counts_in_the_memory_budget(run):
    write_zoo("a.onnx", "b.onnx", "c.onnx")
    run("zoo", "-o", "out", "--verify", "-j", "3", "--memory-budget", "150MiB", "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    spans = sorted((event["ts"], event["ts"] + event["dur"]) for event in events if event["name"] == "verify")
    assert len(spans) == 3
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
