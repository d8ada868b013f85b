"""Whatever the machine does to a run, it says so, and loses neither an input nor an earlier output."""

import itertools
import json
import os
import resource
import shutil
from pathlib import Path

import pytest
from batch.zoos import contents, leftovers, names, statuses_in, touch, weight_of, write, write_model, write_zoo
from caps import capped, is_sanitized

LARGE = 100_000  # Weights; so many stay in their file until the output is written.
REPORT_FLAGS = ["--report", "--html", "--trace", "--depfile"]


@pytest.fixture(params=[None, "a.bin"], ids=["one file", "side file"])
def renewed(request, run):
    """The weights of out/a.onnx are 1, and those of zoo/a.onnx have since become 2. Gives the file that has them."""
    write_model("zoo/a.onnx", value=1, size=LARGE, side_file=request.param)
    run("zoo", "-o", "out")
    write_model("zoo/a.onnx", value=2, size=LARGE + 1, side_file=request.param)
    return Path("zoo", request.param or "a.onnx")


def assert_old_output_stays():
    assert weight_of("out/a.onnx") == (1, LARGE)
    assert set(names("out")) <= {"a.onnx", "a.onnx.data"} and not leftovers(".")


@pytest.mark.parametrize("flags", [[], ["--no-state"]])
@pytest.mark.parametrize(("fault", "cause"), [("full", "No space left on device"), ("rename", "Input/output error")])
def test_a_disk_that_fails_at_any_moment(start, renewed, flags, fault, cause):
    inputs = contents("zoo")
    for after in itertools.count():
        process = start("zoo", "-o", "out", "-q", *flags, fault=fault, after=after)
        if process.finish() == 0:
            break
        (line,) = process.stderr.splitlines()
        assert process.process.returncode == 1 and line.startswith("error: zoo/a.onnx: ") and cause in line
        assert_old_output_stays()
    assert after > 0 and weight_of("out/a.onnx") == (2, LARGE + 1) and contents("zoo") == inputs
    if fault == "full" and not flags:
        assert "the next run will do this work again" in process.stderr  # There was no room for the record.


@pytest.mark.parametrize("flag", REPORT_FLAGS)
def test_a_full_disk_leaves_the_old_report(run, start, flag):
    write_zoo("a.onnx")
    run("zoo", "-o", "out")
    write("old", "an earlier report\n")
    process = start("zoo", "-o", "out", flag, "old", fault="full", after=1)
    assert process.finish() == 1
    assert "error: cannot write old: No space left on device\n" in process.stderr
    assert Path("old").read_text() == "an earlier report\n" and not leftovers(".")


def test_a_trace_gets_its_name_when_it_is_whole(start):
    write_zoo("a.onnx")
    write("trace.json", "an earlier trace\n")
    process = start("zoo", "-o", "out", "--trace", "trace.json", hold="staging")
    process.held()
    assert Path("trace.json").read_text() == "an earlier trace\n"
    assert process.finish() == 0
    assert json.loads(Path("trace.json").read_text())["traceEvents"] and not leftovers(".")


def test_a_limit_on_file_size_costs_only_the_large_output(start, renewed):
    write_model("zoo/small.onnx")
    process = start("zoo", "-o", "out", before_start=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, -1)))
    assert process.finish() == 1
    assert "zoo/a.onnx: cannot write out/a.onnx" in process.stderr and "File too large" in process.stderr
    os.remove("out/small.onnx")
    assert_old_output_stays()


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["-o", "out"], 1),
        (["-o", "out", "--no-state"], 1),
        (["-o", "out/a.onnx"], 1),
        (["-o", "new"], 2),
        *((["-o", "out", flag, "new"], 2) for flag in REPORT_FLAGS),
    ],
)
def test_an_unwritable_output(start, renewed, flags, status):
    process = start("zoo/a.onnx", "-q", *flags, fault="denied")
    assert process.finish() == status
    (line,) = process.stderr.splitlines()
    assert "Permission denied" in line and (" out/" if status == 1 else " new") in line
    assert_old_output_stays()


def test_a_directory_or_a_pipe_in_the_way_is_left_alone(run):
    write_zoo("a.onnx", "d.onnx")
    write_model("zoo/b.onnx", side_file="b.bin")
    write_model("zoo/c.onnx", side_file="c.bin")
    write("out/b.onnx/precious", "1")
    write("out/c.onnx.data/precious", "2")
    os.mkfifo("out/d.onnx")
    errors = run("zoo", "-o", "out", status=1).stderr
    assert errors.count("a directory has that name") == 2 and "out/d.onnx: a pipe or a device has that name" in errors
    assert names("out") == ["a.onnx", "b.onnx/precious", "c.onnx.data/precious"] and Path("out/d.onnx").is_fifo()


@pytest.mark.parametrize("moment", ["read", "staging"])
@pytest.mark.parametrize(
    ("harm", "words"),
    [(os.remove, ["vanished", "No such file"]), (lambda path: os.truncate(path, 1000), ["shrank", "has only 1000"])],
    ids=["vanishes", "shrinks"],
)
def test_an_input_that_is_harmed_while_it_is_read(start, renewed, moment, harm, words):
    process = start("zoo", "-o", "out", "-q", hold=moment)
    process.held()
    harm(renewed)
    assert process.finish() == 1
    (line,) = process.stderr.splitlines()
    assert str(renewed) in line and any(word in line for word in words)
    assert_old_output_stays()


def test_an_input_that_changes_meanwhile_is_not_committed(start, renewed):
    process = start("zoo", "-o", "out", hold="staging")
    process.held()
    touch(renewed)
    assert process.finish() == 1
    assert f"{renewed} changed while it was being read" in process.stderr
    assert_old_output_stays()


def test_weights_that_change_while_they_are_read_but_keep_their_time(start):
    write_model("zoo/a.onnx", side_file="a.bin")
    write_model("new/a.onnx", value=7, side_file="a.bin")
    shutil.copystat("zoo/a.bin", "new/a.bin")
    process = start("zoo", "-o", "out", hold="staging")
    process.held()
    shutil.copy2("new/a.bin", "zoo/a.bin")
    assert process.finish() == 1 and "zoo/a.bin changed while it was being read" in process.stderr


def test_a_new_hard_link_to_a_model_that_is_being_read_is_no_change(start):
    write_model("zoo/a.onnx")
    process = start("zoo", "-o", "out", hold="staging")
    process.held()
    os.link("zoo/a.onnx", "backup.onnx")
    assert process.finish() == 0


def test_a_shared_model_may_gain_a_name_and_lose_it_while_it_is_read(start):
    write_model("zoo/a.onnx")
    os.link("zoo/a.onnx", "stored.onnx")
    process = start("zoo", "-o", "out", hold="staging")
    process.held()
    os.link("stored.onnx", "sandbox.onnx")
    os.remove("sandbox.onnx")
    assert process.finish() == 0


def test_a_model_that_vanishes_before_its_turn_costs_only_itself(start):
    write_zoo("a.onnx", "b.onnx", "c.onnx")
    process = start("zoo", "-o", "out", "-j", "1", hold="staging")
    process.held()
    os.remove("zoo/b.onnx")
    assert process.finish() == 1
    assert "zoo/b.onnx: No such file" in process.stderr and names("out") == ["a.onnx", "c.onnx"]


def test_an_allocation_that_fails(onnxmill, run):
    if is_sanitized(onnxmill.path):
        pytest.skip("AddressSanitizer ends the process instead")
    write_zoo("a.onnx", "huge.onnx")
    run("zoo", "-o", "out")
    with open("zoo/huge.onnx", "ab") as file:
        file.write(b"\x32\x80\x80\x80\x80\x04")  # A doc_string of 1 GiB, which a hole in the file then provides.
        file.truncate(file.tell() + (1 << 30))
    cap = capped(onnxmill.path)
    done = onnxmill("run", "zoo", "-o", "out", "-j2", "--force", "--report", "report.json", status=1, preexec_fn=cap)
    assert "zoo/huge.onnx: out of memory" in done.stderr
    assert statuses_in("report.json") == {"out/a.onnx": "ok", "out/huge.onnx": "failed"}
    assert weight_of("out/huge.onnx") == (1, 512) and not leftovers(".")

    done = onnxmill("inspect", "zoo/huge.onnx", "zoo/a.onnx", status=1, preexec_fn=cap)
    assert done.stderr == "error: zoo/huge.onnx: out of memory\n" and "Relu" in done.stdout


def link_in_a_loop(path):
    Path(path).unlink(missing_ok=True)
    Path(path).symlink_to(Path(path).name + ".back")
    Path(f"{path}.back").symlink_to(Path(path).name)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(link_in_a_loop, "Too many levels of symbolic links"), (os.mkfifo, "not a regular file")],
    ids=["symlink loop", "FIFO"],
)
def test_an_input_that_has_become_no_file(onnxmill, run, renewed, spoil, cause):
    renewed.unlink()
    spoil(renewed)
    write_model("zoo/good.onnx")
    write("list", "zoo/a.onnx\nzoo/good.onnx\n")
    for inputs in (["zoo"], ["@list"], ["zoo/a.onnx", "zoo/good.onnx"]):
        result = run(*inputs, "-o", "out", "-q", status=1)
        (line,) = result.stderr.splitlines()
        assert str(renewed) in line and cause in line
        os.remove("out/good.onnx")
        assert_old_output_stays()
    assert cause in onnxmill("inspect", "zoo/a.onnx", status=1, timeout=60).stderr
    done = onnxmill("verify", "out/a.onnx", "zoo/a.onnx", status=2 if renewed.name == "a.onnx" else 1, timeout=60)
    assert cause in done.stdout + done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["-o", "loop"],
        ["-o", "loop/out"],
        ["-o", "out", "@loop"],
        ["-o", "out", "-p", "./loop"],
        ["-o", "out", "--trust", "loop"],
        *(["-o", "out", flag, "loop"] for flag in REPORT_FLAGS),
    ],
)
def test_a_symlink_loop_on_the_command_line_is_wrong_usage(onnxmill, arguments):
    write_zoo("a.onnx")
    link_in_a_loop("loop")
    (line,) = onnxmill("run", "zoo", *arguments, status=2).stderr.splitlines()
    assert "loop" in line and "Too many levels of symbolic links" in line
    assert sorted(os.listdir()) == ["loop", "loop.back", "zoo"]


def test_a_symlink_loop_inside_the_output_costs_what_goes_there(run):
    write_zoo("a.onnx", "x/b.onnx")
    Path("out").mkdir()
    link_in_a_loop("out/x")
    result = run("zoo", "-o", "out", status=1)
    assert result.statuses == {"out/a.onnx": "ok", "out/x/b.onnx": "failed"}
    assert "out/x" in result.stderr and "Too many levels of symbolic links" in result.stderr
