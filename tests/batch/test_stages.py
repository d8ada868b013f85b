"""Trees of stages."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest
from batch.zoos import TREE, contents, names, operators_of, write, write_zoo


@pytest.fixture(autouse=True)
def tree(in_own_directory):
    write("tree.yaml", TREE)
    write_zoo("x/a.onnx")


def stages_run():
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    return Counter(event["name"] for event in events if event.get("cat") == "stage" or event["name"] == "load")


def test_a_shared_stage_runs_once_and_its_children_do_not_see_each_other(run):
    result = run("zoo", "-o", "out", "-p", "tree.yaml", "--trace", "trace.json")
    assert operators_of("out/x/a.onnx") == ["Neg", "Add", "Mul", "Relu"]
    assert "Neg" not in operators_of("out/x/a.folded.onnx")
    assert operators_of("out/trimmed/x/a.onnx") == ["Neg", "Add", "Mul"]
    assert stages_run() == {"load": 1, "lift": 1, "fold": 1, "trim": 1}
    entry = result.entries["out/trimmed/x/a.onnx"]
    assert (entry["stage"], entry["nodes_in"], entry["nodes_out"]) == ("trim", 5, 3)
    assert [step["name"] for step in entry["passes"]] == [
        "lift_constants",
        "hide_mismatches_in_subgraphs",
        "eliminate_dead_code",
    ]


def test_children_run_at_once(start):
    process = start("zoo", "-o", "out", "-p", "tree.yaml", "-j", "2", hold="rename")
    assert process.held() == "out/x/a.onnx"
    process.release()
    assert {process.held(), process.held()} == {"out/x/a.folded.onnx", "out/trimmed/x/a.onnx"}
    assert process.finish() == 0


def test_a_failed_stage_costs_only_its_descendants(run):
    write("tree.yaml", TREE + '  last: {from: fold, passes: [], output: "{stem}.last.onnx"}\n')
    Path("out/x/a.folded.onnx").mkdir(parents=True)
    result = run("zoo", "-o", "out", "-p", "tree.yaml", status=1)
    assert names("out") == ["trimmed/x/a.onnx", "x/a.onnx"]
    for output in ("out/x/a.folded.onnx", "out/a.last.onnx"):
        assert result.entries[output]["error"].startswith("stage fold: ")
    assert result.stderr.count("stage fold: ") == 1


def test_a_rerun_takes_only_the_way_to_what_is_missing(run):
    run("zoo", "-o", "out", "-p", "tree.yaml")
    before = contents("out")
    os.remove("out/trimmed/x/a.onnx")
    result = run("zoo", "-o", "out", "-p", "tree.yaml", "--trace", "trace.json")
    assert [output for output, status in result.statuses.items() if status == "ok"] == ["out/trimmed/x/a.onnx"]
    assert stages_run() == {"load": 1, "lift": 1, "trim": 1}
    assert contents("out") == before


@pytest.mark.parametrize(
    ("skip", "redone"), [("fold_constants", {"fold"}), ("lift_constants", {"lift", "fold", "trim"})]
)
def test_a_changed_stage_redoes_itself_and_its_descendants(run, skip, redone):
    run("zoo", "-o", "out", "-p", "tree.yaml")
    result = run("zoo", "-o", "out", "-p", "tree.yaml", "--skip", skip)
    assert {entry["stage"] for entry in result.entries.values() if entry["status"] == "ok"} == redone


def test_an_override_reaches_and_redoes_only_the_models_that_match(run):
    write_zoo("y/b.onnx")
    run("zoo", "-o", "out", "-p", "tree.yaml")
    write("tree.yaml", TREE + 'overrides: [{match: "y/**", skip: [eliminate_dead_code]}]\n')
    result = run("zoo", "-o", "out", "-p", "tree.yaml")
    assert [output for output, status in result.statuses.items() if status == "ok"] == ["out/trimmed/y/b.onnx"]
    assert "Relu" in operators_of("out/trimmed/y/b.onnx")


def test_several_roots_and_a_stage_without_an_output(run):
    write(
        "tree.yaml",
        """
        version: 1
        stages:
          lift: {passes: [lift_constants]}
          trim: {from: lift, passes: [eliminate_dead_code], output: trimmed.onnx}
          copy: {passes: [], output: copy.onnx}
        """,
    )
    assert run("zoo", "-o", "out", "-p", "tree.yaml").statuses == {"out/trimmed.onnx": "ok", "out/copy.onnx": "ok"}
    assert operators_of("out/trimmed.onnx") == ["Neg", "Add", "Mul"]
    assert operators_of("out/copy.onnx") == operators_of("zoo/x/a.onnx")


def test_several_outputs_do_not_fit_in_one_file(run):
    assert "3 outputs" in run("zoo/x/a.onnx", "-o", "a.onnx", "-p", "tree.yaml", status=2).stderr
