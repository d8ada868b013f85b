"""Real signals and real concurrent processes, at moments that the gate makes exact."""

import os
import signal
from pathlib import Path

import pytest
from batch.zoos import TREE, contents, leftovers, names, statuses_in, weight_of, write, write_model, write_zoo


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_run_cleanly_and_the_next_resumes(run, start, number):
    write_zoo("a.onnx", "b.onnx", "c.onnx")
    arguments = ["zoo", "-o", "out", "-j", "1", "--report", "stopped.json"]
    process = start(*arguments, hold="staging", before_start=lambda: signal.signal(number, signal.SIG_DFL))
    process.held()
    process.release()
    process.held()
    process.process.send_signal(number)
    process.await_line("interrupted")
    assert process.finish() == 128 + number
    assert statuses_in("stopped.json") == {"out/a.onnx": "ok", "out/b.onnx": "cancelled", "out/c.onnx": "cancelled"}
    assert names("out") == ["a.onnx"] and not leftovers(".")
    assert run("zoo", "-o", "out").statuses == {"out/a.onnx": "up_to_date", "out/b.onnx": "ok", "out/c.onnx": "ok"}


def test_a_commit_that_has_begun_is_finished(start):
    write_model("zoo/a.onnx", side_file="a.bin")
    process = start("zoo", "-o", "out", hold="rename")
    assert process.held() == "out/a.onnx.data"
    process.process.terminate()
    process.await_line("interrupted")
    assert process.finish() == 128 + signal.SIGTERM
    assert weight_of("out/a.onnx") == (1, 512) and not leftovers(".")


def test_an_ignored_hangup_stays_ignored(start):
    write_zoo("a.onnx")
    process = start(
        "zoo", "-o", "out", hold="staging", before_start=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    process.held()
    process.process.send_signal(signal.SIGHUP)
    assert process.finish() == 0


def test_insisting_ends_a_run_that_is_stuck(start):
    write_zoo("a.onnx")
    process = start("zoo", "-o", "out", hold="rename")
    process.held()
    for _ in range(400):
        process.process.send_signal(signal.SIGINT)
        if process.ends_within(0.3):
            break
    assert process.process.returncode == 128 + signal.SIGINT


def kill_at_rename(start, count, *arguments):
    process = start(*arguments, hold="rename")
    for _ in range(count):
        process.held()
        process.release()
    process.held()
    process.kill()


@pytest.mark.parametrize("flags", [[], ["--no-state"]])
@pytest.mark.parametrize(
    ("old", "new", "renames"), [("old.bin", "new.bin", 4), ("old.bin", None, 3), (None, "new.bin", 3), (None, None, 1)]
)
def test_a_kill_at_any_step_of_a_commit_leaves_a_matching_pair(run, start, flags, old, new, renames):
    arguments = ["zoo", "-o", "out", *flags]
    write_model("zoo/a.onnx", value=1, size=512, side_file=old)
    run(*arguments)
    before = contents("out")
    for step in range(renames):
        write_model("zoo/a.onnx", value=2, size=1024, side_file=new)
        kill_at_rename(start, step, *arguments)
        assert leftovers("out")
        assert not Path("out/a.onnx").exists() or weight_of("out/a.onnx") == (1, 512)

        write("zoo/a.onnx", "broken, so that only recovery can bring the output back")
        run(*arguments, status=1)
        assert contents("out") == before and not leftovers("out")

    write_model("zoo/a.onnx", value=2, size=1024, side_file=new)
    kill_at_rename(start, renames - 1, *arguments)
    run(*arguments)
    assert weight_of("out/a.onnx") == (2, 1024)
    assert names("out") == ["a.onnx", "a.onnx.data"][: 2 if new else 1] and not leftovers("out")


@pytest.mark.parametrize("step", range(3))
def test_a_kill_during_recovery_of_a_model_that_has_since_left_the_zoo(run, start, step):
    write_model("zoo/a.onnx", value=1, side_file="a.bin")
    run("zoo", "-o", "out")
    write_model("zoo/a.onnx", value=2, size=1024, side_file="a.bin")
    kill_at_rename(start, 3, "zoo", "-o", "out")
    os.rename("zoo/a.onnx", "zoo/b.onnx")
    kill_at_rename(start, step, "zoo", "-o", "out")
    assert not Path("out/a.onnx").exists()
    run("zoo", "-o", "out")
    assert weight_of("out/a.onnx") == (1, 512) and not leftovers("out")


def test_what_was_finished_before_a_kill_is_not_redone(run, start):
    write_zoo("a.onnx", "b.onnx", "c.onnx")
    kill_at_rename(start, 2, "zoo", "-o", "out", "-j", "1")
    assert list(run("zoo", "-o", "out").statuses.values()) == ["up_to_date", "up_to_date", "ok"]
    assert not leftovers("out")


def test_a_second_run_leaves_the_commit_of_a_live_one_alone(run, start):
    write_model("zoo/a.onnx", side_file="a.bin")
    write_model("zoo/b.onnx")
    first = start("zoo/a.onnx", "-o", "out", hold="rename")
    first.held()
    first.release()
    assert first.held() == "out/a.onnx"
    run("zoo/b.onnx", "-o", "out")
    assert first.finish() == 0
    assert weight_of("out/a.onnx") == (1, 512)
    assert set(run("zoo", "-o", "out").statuses.values()) == {"up_to_date"}


@pytest.mark.parametrize("flags", [[], ["--no-state"]])
def test_two_writers_of_one_output_take_turns(start, flags):
    write_model("one/a.onnx", value=1, size=512, side_file="a.bin")
    write_model("two/a.onnx", value=2, size=1024, side_file="a.bin")
    write_model("two/small.onnx", size=1)
    first = start("one", "-o", "out", *flags, hold="rename")
    first.held()
    first.release()
    assert first.held() == "out/a.onnx"  # Its side file is in place, and its model is not.
    second = start("two", "-o", "out", "-j", "2", *flags, hold="rename")
    assert second.held() == "out/small.onnx"
    assert first.finish() == 0
    assert second.finish() == 0
    assert weight_of("out/a.onnx") == (2, 1024) and not leftovers("out")


@pytest.mark.parametrize("other", [["two", "-o", "out", "--no-state"], ["two/sub", "-o", "out/sub"]])
def test_writers_that_stage_in_different_places_take_turns_too(start, other):
    write_model("one/sub/a.onnx", value=1, size=512, side_file="a.bin")
    write_model("two/sub/a.onnx", value=2, size=1024, side_file="a.bin")
    first = start("one", "-o", "out", hold="rename")
    first.held()
    first.release()
    assert first.held() == "out/sub/a.onnx"
    second = start(*other)
    assert not second.ends_within(1)
    assert first.finish() == second.finish() == 0
    assert weight_of("out/sub/a.onnx") == (2, 1024) and not leftovers("out")


def test_a_staging_folder_is_reused_only_if_no_other_run_has_taken_it(start):
    write_model("zoo/a.onnx", size=1024, side_file="a.onnx.data")
    write_model("zoo/b.onnx", size=512)
    first = start("zoo", "-o", "out", "-j", "1", "--no-state", hold="read")
    while not Path("out/a.onnx").exists():
        first.held()
        if not Path("out/a.onnx").exists():
            first.release()
    second = start("zoo/a.onnx", "-o", "out", "--no-state", hold="rename")
    second.held()
    second.release()
    second.held()  # The old model has moved into the folder that the first run left idle.
    assert first.finish() == 0
    second.kill()
    write("zoo/a.onnx", "broken, so that only recovery can bring the output back")
    assert start("zoo", "-o", "out", "--no-state").finish() == 1
    assert weight_of("out/a.onnx") == (1, 1024) and not leftovers("out")


def test_a_run_that_waits_for_another_can_be_stopped(start):
    write_zoo("a.onnx")
    first = start("zoo", "-o", "out", hold="rename")
    first.held()
    second = start("zoo", "-o", "out", "-v")
    second.await_line("memory budget")
    second.process.terminate()
    assert second.finish() == 128 + signal.SIGTERM
    assert first.finish() == 0


def test_whole_runs_at_once_agree_with_one_alone(run, start):
    for index in range(20):
        write_model(f"zoo/{index % 3}/m{index}.onnx", value=index, side_file=f"{index}.bin" if index % 2 else None)
    write("tree.yaml", TREE)
    processes = [start("zoo", "-o", "out", "-p", "tree.yaml", "-j", "4", "--force", hold="staging") for _ in range(2)]
    for process in processes:
        process.held()
    for process in processes:
        process.socket.close()
    assert [process.finish() for process in processes] == [0, 0]
    run("zoo", "-o", "alone", "-p", "tree.yaml")
    assert contents("out") == contents("alone") and not leftovers("out")
    assert set(run("zoo", "-o", "out", "-p", "tree.yaml").statuses.values()) == {"up_to_date"}
