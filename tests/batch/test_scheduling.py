"""Threads, memory, open files and shards."""

import json
import resource
from pathlib import Path

import pytest
from batch.zoos import TREE, contents, names, statuses_in, write, write_model, write_zoo

MEGABYTE = 250_000  # In weights.


def stage_spans():
    """(start, end, model) for each stage that ran, in order of time."""
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    return sorted(
        (e["ts"], e["ts"] + e["dur"], Path(e["args"]["model"]).stem) for e in events if e.get("cat") == "stage"
    )


def ran_alone(model):
    ((start, end),) = [span[:2] for span in stage_spans() if span[2] == model]
    return all(
        name == model or other_end <= start or end <= other_start for other_start, other_end, name in stage_spans()
    )


def test_eight_jobs_are_eight_threads_on_any_machine(start):
    write_zoo(*(f"m{index}.onnx" for index in range(12)))
    process = start("zoo", "-o", "out", "-j", "8", "--trace", "trace.json", hold="staging")
    assert len({process.held() for _ in range(8)}) == 8
    assert process.finish() == 0
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert len({event["tid"] for event in events if event.get("cat") == "stage"}) == 8


@pytest.mark.parametrize("pipeline", ["default", "tree.yaml"])
def test_the_job_count_does_not_change_a_byte(run, pipeline):
    write("tree.yaml", TREE)
    examples = Path(__file__).parents[2] / "examples/models"
    write_model("zoo/external.onnx", side_file="w.bin")
    run(examples, "zoo", "-o", "one", "-p", pipeline, "-j", "1")
    run(examples, "zoo", "-o", "eight", "-p", pipeline, "-j", "8")
    assert len(names("one")) > 4 and contents("one") == contents("eight")


def test_the_largest_start_first(run):
    write_model("zoo/a.onnx", size=1000)
    write_model("zoo/b.onnx", size=3000, side_file="b.onnx_data")
    write_model("zoo/c.onnx", size=2000)
    write_model("zoo/d.onnx", size=4000)
    run("zoo", "-o", "out", "-j", "1", "--trace", "trace.json")
    assert [model for _, _, model in stage_spans()] == ["d", "b", "c", "a"]


def test_the_budget_admits_as_many_as_fit(start):
    for name in "abcde":
        write_model(f"zoo/{name}.onnx", size=MEGABYTE, side_file=f"{name}.onnx.data")
    process = start("zoo", "-o", "out", "-j", "8", "--memory-budget", "2.5MB", "--trace", "trace.json", hold="rename")
    assert {process.held(), process.held()} == {"out/a.onnx.data", "out/b.onnx.data"}
    assert process.finish() == 0
    spans = stage_spans()
    assert max(sum(start <= moment < end for start, end, _ in spans) for moment, _, _ in spans) == 2


def test_a_model_above_the_budget_runs_alone(run):
    write_zoo(*(f"m{index}.onnx" for index in range(16)), size=1)
    write_model("zoo/big.onnx", size=4 * MEGABYTE, side_file="w.bin")
    result = run("zoo", "-o", "out", "-j", "8", "--memory-budget", "1MB", "--trace", "trace.json")
    assert set(result.statuses.values()) == {"ok"} and ran_alone("big")


def test_a_model_that_loading_shows_to_be_larger_goes_back_to_wait(run):
    """Their side files have unusual names, and without those the two would just fit."""
    for name in "ab":
        write_model(f"zoo/{name}.onnx", size=MEGABYTE, side_file=f"{name}.bin", doc="x" * 5_000_000)
    budget = 2 * (Path("zoo/a.onnx").stat().st_size + (64 << 20))
    result = run("zoo", "-o", "out", "-j", "2", "--memory-budget", budget, "--trace", "trace.json")
    assert set(result.statuses.values()) == {"ok"} and ran_alone("a")
    assert sum(event["name"] == "load" for event in json.loads(Path("trace.json").read_text())["traceEvents"]) == 3


def test_open_files_stay_bounded(start):
    for index in range(100):
        write_model(f"zoo/{index}/m.onnx", side_file="w.bin")
    arguments = ["zoo", "-o", "out", "-j", "64", "--report", "report.json"]
    process = start(*arguments, before_start=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
    assert process.finish() == 0, process.stderr
    assert "the limit on open files allows only 4 jobs" in process.stderr
    assert list(statuses_in("report.json").values()) == ["ok"] * 100


def test_shards_at_once_give_the_files_of_one_run(run, start):
    for index in range(24):
        write_model(f"zoo/{index % 5}/m{index}.onnx", value=index, side_file=f"{index}.bin" if index % 2 else None)
        write(f"zoo/{index % 5}/config{index}.json", str(index))
    arguments = ["zoo", "--copy-extra", "-o"]
    shards = [
        start(*arguments, "out", "--shard", f"{i}/4", "--report", f"{i}.json", hold="staging") for i in (1, 2, 3, 4)
    ]
    for shard in shards:
        shard.held()
    for shard in shards:
        shard.socket.close()
    assert [shard.finish() for shard in shards] == [0] * 4
    run(*arguments, "whole")
    assert contents("out") == contents("whole")
    assert sum(len(statuses_in(f"{i}.json")) for i in (1, 2, 3, 4)) == 24
    assert set(run(*arguments, "out").statuses.values()) == {"up_to_date"}


def test_a_shard_depends_on_nothing_but_the_name(run):
    """The rule is public: changing it would split job arrays that span two versions."""
    write_zoo(*(f"x/{name}.onnx" for name in "abcdefgh"))
    assert sorted(run("zoo", "-o", "out", "--shard", "2/3", "--dry-run").statuses) == [
        f"out/x/{name}.onnx" for name in "ah"
    ]


def test_a_shard_without_models_succeeds(run):
    write_zoo("a.onnx")
    assert sorted(len(run("zoo", "-o", "out", "--shard", f"{i}/2").statuses) for i in (1, 2)) == [0, 1]
