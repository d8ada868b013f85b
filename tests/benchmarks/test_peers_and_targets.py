"""`./dev bench` on tiny models. No time is asserted; what is tested is that nothing wrong goes unreported."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from consumers import tool_environment, write

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
QUICK_CELLS = ["--jobs", "default", "--interfaces", "command line"]

# Stands in for the peer of that name, and does to each model what the model's name says.
UNRELIABLE_PEER = """
import os, signal, onnx

def slim(path):
    model = onnx.load(path)
    if path.endswith("crash.onnx"):
        os.kill(os.getpid(), signal.SIGKILL)
    if path.endswith("fail.onnx"):
        raise ValueError("no such rule")
    if path.endswith("invalid.onnx"):
        model.graph.node[1].op_type = "Nonsense"
    if path.endswith("wrong.onnx"):
        model.graph.node[1].op_type = "Abs"
    return model
"""


def bench(tool, output, *arguments, status=0):
    command = [sys.executable, BENCHMARKS / "run.py", "--small", "--tool", tool, "--output", output, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def entries(output, row):
    return {entry["name"]: entry for entry in json.loads((output / "results.json").read_text())["rows"][row]["entries"]}


@pytest.fixture
def zoo(tmp_path):
    folder = tmp_path / "zoo"
    folder.mkdir()
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[N] x) => (float[N] y) { a = Identity(x)  y = Relu(a) }'
    for name in ("crash", "fail", "good", "invalid", "wrong"):
        onnx.save(onnx.parser.parse_model(text), folder / f"{name}.onnx")
    # Only the second sample tells Abs from Relu.
    for index, sample in enumerate([[1, 2], [1, -2]]):
        np.savez(folder / f"wrong.inputs.{index}.npz", x=np.array(sample, np.float32))
    return folder


def test_every_row_gives_right_and_smaller_models(onnxmill, zoo, tmp_path):
    report = bench(onnxmill.path, tmp_path, "--zoo", zoo, "--peers", "none", *QUICK_CELLS).stdout
    rows = json.loads((tmp_path / "results.json").read_text())["rows"]
    for name in ("pretrained", "zoo", "bert", "llama", "resnet", "transposed", "start-up", "python"):
        ours = entries(tmp_path, name)["onnxmill"]
        assert ours["right"] == rows[name]["models"] and ours["nodes"] < rows[name]["nodes"], name
    for name in ("chain", "fan", "initializers", "subgraphs"):
        few, many = entries(tmp_path, name).values()
        assert few["right"] == 1 and few["nodes"] < many["nodes"] < 150, name
    assert [entry["right"] for entry in entries(tmp_path, "python-bert").values()] == [1, 1]
    for name, (least, most) in {"float16": (0.45, 0.55), "int8": (0.2, 0.4), "int8-calibrated": (0.2, 0.4)}.items():
        quality = entries(tmp_path, name)["onnxmill"]["quality"]
        assert least < quality["size"] < most and 1e-5 < quality["error"] < 0.1, name
    assert rows["parallel"]["models"] == 10
    assert ElementTree.parse(tmp_path / "chart.svg").findall("{*}rect")
    assert bench(onnxmill.path, tmp_path / "again", "--redraw", tmp_path / "results.json").stdout == report


def cells(output, row):
    return {(entry["job"], entry["interface"]): entry for entry in entries(output, row).values() if entry["job"]}


def test_the_command_line_does_every_job_of_the_table(onnxmill, tmp_path):
    bench(onnxmill.path, tmp_path, "table-tiny", "--peers", "none", "--interfaces", "command line")
    pipelines = {path.stem for path in BENCHMARKS.parent.glob("pipelines/*.yaml")}
    others = {"verify", "rules", "nothing to do", "check", "diff", "testing rules"}
    assert {job for job, _ in cells(tmp_path, "table-tiny")} == pipelines | others


def test_the_table_goes_through_every_interface(onnxmill, tmp_path):
    tool_environment("bazel-9")
    jobs = ["variants", "rules", "nothing to do"]
    report = bench(onnxmill.path, tmp_path, "table-many", "--peers", "none", "--jobs", ",".join(jobs)).stdout
    interfaces = ["command line", "Python", "CMake", "Bazel", "Bazel directory"]
    assert set(cells(tmp_path, "table-many")) == {(job, interface) for job in jobs for interface in interfaces}
    assert f"| Job | {' | '.join(interfaces)} |" in report


def test_a_job_that_writes_nothing_is_a_fault(tmp_path):
    tool = tmp_path / "prefix/bin/onnxmill"
    write(tool, "#!/bin/sh\necho onnxmill 0\n")
    tool.chmod(0o755)
    report = bench(tool, tmp_path, "table-tiny", "--peers", "none", *QUICK_CELLS, status=1).stdout
    assert "| default | **fails** |" in report and "some outputs are missing" in report


def test_each_way_in_which_a_peer_fails_is_reported(onnxmill, zoo, tmp_path, monkeypatch):
    (tmp_path / "onnxslim.py").write_text(UNRELIABLE_PEER)
    (tmp_path / "onnxslim-1.2.dist-info").mkdir()
    (tmp_path / "onnxslim-1.2.dist-info/METADATA").write_text("Name: onnxslim\nVersion: 1.2\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    report = bench(
        onnxmill.path, tmp_path, "zoo", "--zoo", zoo, "--peers", "onnxslim", "--peers-python", sys.executable
    ).stdout

    peer = entries(tmp_path, "zoo")["onnxslim"]
    assert (peer["version"], peer["right"], peer["nodes"], len(peer["faults"])) == ("1.2", 1, 10, 4)
    assert "onnxslim on crash.onnx: crashed (SIGKILL)" in report
    assert "onnxslim on fail.onnx: failed (ValueError: no such rule)" in report
    assert "onnxslim on invalid.onnx: its output does not run" in report
    assert "onnxslim on wrong.onnx: its output gives other results" in report


def test_a_failure_of_our_own_fails_the_run(onnxmill, zoo, tmp_path):
    model = onnx.load(zoo / "fail.onnx")
    model.graph.node[1].input[0] = "undefined"
    onnx.save(model, zoo / "fail.onnx")
    assert (
        "onnxmill on fail.onnx"
        in bench(onnxmill.path, tmp_path, "zoo", "--zoo", zoo, "--peers", "none", status=1).stdout
    )


def test_an_unknown_row_is_named(onnxmill, tmp_path):
    assert "no row named brt" in bench(onnxmill.path, tmp_path, "brt", status=2).stderr


def test_a_large_parent_does_not_raise_the_peak(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from measurement import measure

    ballast = np.ones(200_000_000, np.uint8)
    assert measure([["true"]], tmp_path / "log").peak_megabytes < ballast.nbytes / 2e6
