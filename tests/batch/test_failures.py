"""One bad model costs one model."""

import os
import resource
from pathlib import Path

from batch.zoos import leftovers, names, statuses_in, touch, weight_of, write, write_model, write_zoo


def test_each_broken_model_gets_one_line_and_the_rest_finish(run):
    write_zoo("a.onnx", "z.onnx")
    write("zoo/garbage.onnx", b"\xff" * 100)
    write("zoo/truncated.onnx", Path("zoo/a.onnx").read_bytes()[:1000])
    write("zoo/empty.onnx", "")
    write_model("zoo/lost.onnx", side_file="lost.bin")
    os.remove("zoo/lost.bin")
    Path("zoo/dangling.onnx").symlink_to("nowhere")
    os.mkfifo("zoo/pipe.onnx")
    result = run("zoo", "-o", "out", "-q", status=1)
    assert names("out") == ["a.onnx", "z.onnx"]
    broken = ["dangling", "empty", "garbage", "lost", "pipe", "truncated"]
    lines = sorted(result.stderr.splitlines())
    assert len(lines) == len(broken)
    for name, line in zip(broken, lines, strict=True):
        entry = result.entries[f"out/{name}.onnx"]
        assert entry["status"] == "failed"
        assert f"zoo/{name}.onnx" in line and entry["error"] and entry["error"] in line


def test_fail_fast_skips_what_comes_after_the_failure(run):
    write_model("zoo/first.onnx", size=4096)
    write("zoo/second.onnx", b"\xff" * 8000)
    write_model("zoo/third.onnx")
    result = run("zoo", "-o", "out", "-j", "1", "--fail-fast", status=1)
    assert result.statuses == {"out/first.onnx": "ok", "out/second.onnx": "failed", "out/third.onnx": "skipped"}
    assert names("out") == ["first.onnx"]


def test_a_failure_leaves_the_old_output(run):
    write_zoo("a.onnx")
    run("zoo", "-o", "out")
    write("zoo/a.onnx", "broken now")
    run("zoo", "-o", "out", status=1)
    assert weight_of("out/a.onnx") == (0, 512)


def test_running_out_of_memory(start):
    write_zoo("a.onnx")
    write_model("zoo/huge.onnx", doc="x" * 6_000_000)
    process = start("zoo", "-o", "out", "--no-state", "--report", "report.json", largest_allocation=5_000_000)
    assert process.finish() == 1
    assert statuses_in("report.json") == {"out/a.onnx": "ok", "out/huge.onnx": "failed"}
    assert "out of memory" in process.stderr


def test_a_write_that_fails(start):
    write_zoo("a.onnx")
    write_model("zoo/big.onnx", size=100_000)
    process = start("zoo", "-o", "out", before_start=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, -1)))
    assert process.finish() == 1
    assert "zoo/big.onnx" in process.stderr and "File too large" in process.stderr
    assert names("out") == ["a.onnx"] and not leftovers("out")


def test_a_directory_in_the_way_is_left_alone(run):
    write_zoo("a.onnx")
    write_model("zoo/b.onnx", side_file="b.bin")
    write_model("zoo/c.onnx", side_file="c.bin")
    write("out/b.onnx/precious", "1")
    write("out/c.onnx.data/precious", "2")
    assert run("zoo", "-o", "out", status=1).stderr.count("a directory has that name") == 2
    assert names("out") == ["a.onnx", "b.onnx/precious", "c.onnx.data/precious"]


def test_an_input_that_changes_meanwhile_is_not_committed(start):
    write_model("zoo/a.onnx", side_file="a.bin")
    process = start("zoo", "-o", "out", hold="mkdir")
    process.held()
    touch("zoo/a.bin")
    assert process.finish() == 1
    assert "zoo/a.bin changed" in process.stderr
    assert names("out") == [] and not leftovers("out")
