"""A rerun redoes what has changed, and nothing else."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from batch.zoos import contents, names, touch, weight_of, write, write_model

STATE = Path("out/.onnxmill/state")


@pytest.fixture
def first(run):
    write_model("zoo/sub/a.onnx", side_file="weights/a.bin")
    write_model("zoo/b.onnx")
    return run("zoo", "-o", "out")


def redone(result):
    return sorted(output for output, status in result.statuses.items() if status != "up_to_date")


def stamps():
    return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in Path("out").rglob("*")}


def test_nothing_to_do_touches_nothing_and_reports_the_same_figures(run, first):
    before = stamps()
    second = run("zoo", "-o", "out")
    assert redone(second) == [] and stamps() == before
    for output, entry in second.entries.items():
        differing = {key for key in entry if entry[key] != first.entries[output][key]}
        assert differing <= {"status", "seconds", "passes", "reason"}


def test_the_spelling_of_paths_does_not_matter(run, first):
    os.chdir("zoo")
    assert redone(run(".", "-o", Path("../out").resolve())) == []
    os.chdir("sub")
    assert redone(run("a.onnx", "--base-dir", "..", "-o", "../../out")) == []


@pytest.mark.parametrize(
    ("change", "path", "reason"),
    [
        (touch, "zoo/sub/a.onnx", "the model changed"),
        (touch, "zoo/sub/weights/a.bin", "the model's side file weights/a.bin changed"),
        (touch, "out/sub/a.onnx", "the output was altered"),
        (touch, "out/sub/a.onnx.data", "the output's side file was altered"),
        (os.remove, "out/sub/a.onnx", "the output is missing"),
        (os.remove, "out/sub/a.onnx.data", "the output's side file is missing"),
    ],
)
def test_each_change_redoes_one_output_and_says_why(run, first, change, path, reason):
    before = contents("out")
    change(path)
    result = run("zoo", "-o", "out", "-v")
    assert redone(result) == ["out/sub/a.onnx"]
    assert f"out/sub/a.onnx: {reason}\n" in result.stderr
    assert contents("out") == before
    assert redone(run("zoo", "-o", "out")) == []


def test_a_model_replaced_by_one_of_the_same_size_and_time(run, first):
    shutil.copystat("zoo/b.onnx", write_model("new.onnx", value=7))
    os.rename("new.onnx", "zoo/b.onnx")
    assert redone(run("zoo", "-o", "out")) == ["out/b.onnx"]
    assert weight_of("out/b.onnx") == (7, 512)


@pytest.mark.parametrize("changed", ["a.onnx", "a.bin", "config.json"])
def test_a_file_overwritten_with_the_same_size_and_time(run, changed):
    """As `cp -p` does it, and `tar x` where the file system gives the old inode out again."""
    for folder, value in {"zoo": 1, "new": 7}.items():
        write_model(f"{folder}/a.onnx", value=value, side_file="a.bin", doc=str(value))
        write(f"{folder}/config.json", str(value))
    run("zoo", "-o", "out", "--copy-extra")
    before = contents("out")
    shutil.copystat(f"zoo/{changed}", f"new/{changed}")
    shutil.copy2(f"new/{changed}", f"zoo/{changed}")
    run("zoo", "-o", "out", "--copy-extra")
    run("zoo", "-o", "fresh", "--copy-extra")
    assert before != contents("out") == contents("fresh")


def test_a_state_file_of_version_1_is_carried_over(run, first):
    record = (
        "953e18aee6083cea b.onnx 16120279184415554415 9677459473747914067 2232 1798884948677359417 11034817 0 0 "
        "2173 1798884948732030082 11034913 0 5 2232 5 Add 1 Constant 1 Mul 1 Neg 1 Relu 1 2 2173 2 Add 1 Mul 1 0 0"
    ).replace(" ", "\t")
    STATE.write_text(f"onnxmill state 1\n{record}\n")
    result = run("zoo", "-o", "out")
    assert result.entries["out/b.onnx"]["reason"] == "the tool changed" and "warning" not in result.stderr
    assert STATE.read_text().startswith("onnxmill state 2\n")
    assert redone(run("zoo", "-o", "out")) == []


def test_the_effective_plan_counts_and_not_its_text(run, first):
    write("same.yaml", "# Another file.\nversion: 1\npasses: [{include: minimal}]\n")
    assert redone(run("zoo", "-o", "out", "-p", "same.yaml")) == []
    result = run("zoo", "-o", "out", "-v", "--set", "fold_constants.skip_const_by_size=7")
    assert result.stderr.count("the pipeline changed") == 2


def test_the_tool_counts_by_its_build_id(onnxmill, first):
    copy = Path(shutil.copy(onnxmill.path, "copy")).absolute()
    command = [copy, "run", "zoo", "-o", "out", "-p", "minimal", "-v"]
    assert "changed" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    executable = bytearray(copy.read_bytes())
    note = b"\3\0\0\0GNU\0"
    executable[executable.index(note) + len(note)] ^= 1
    copy.write_bytes(executable)
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr.count("the tool changed") == 2


def test_force_redoes_all(run, first):
    assert run("zoo", "-o", "out", "--force").statuses == first.statuses


@pytest.mark.parametrize("has_second_name", [False, True])
def test_an_output_that_comes_out_the_same_only_gets_a_new_time(run, first, has_second_name):
    output = Path("out/b.onnx")
    if has_second_name:
        Path("snapshot.onnx").hardlink_to(output)
    os.utime(output, (1, 1))
    before = output.stat()
    run("zoo", "-o", "out", "--force")
    assert output.stat().st_mtime > 1
    assert (output.stat().st_ino != before.st_ino) == has_second_name
    assert redone(run("zoo", "-o", "out")) == []


def test_a_failed_model_is_tried_and_named_again(run, first):
    write("zoo/bad.onnx", "broken")
    for _ in range(2):
        result = run("zoo", "-o", "out", status=1)
        assert redone(result) == ["out/bad.onnx"] and "zoo/bad.onnx" in result.stderr


def test_a_dry_run_only_lists(run, first):
    touch("zoo/b.onnx")
    STATE.write_bytes(STATE.read_bytes() + b"damage")
    before = stamps()
    result = run("zoo", "-o", "out", "--dry-run", "--depfile", "deps.d")
    assert result.statuses == {"out/b.onnx": "planned", "out/sub/a.onnx": "up_to_date"}
    assert "b.onnx" in result.stdout and stamps() == before
    run("zoo", "-o", "new", "--dry-run")
    assert not Path("new").exists() and not Path("deps.d").exists()


def test_no_state_always_works_and_leaves_only_outputs(run, first):
    for _ in range(2):
        assert set(run("zoo", "-o", "bare", "--no-state").statuses.values()) == {"ok"}
    assert sorted(os.listdir("bare")) == ["b.onnx", "sub"]
    assert contents("bare") == contents("out")


def test_the_state_may_be_kept_elsewhere(run, first):
    command = ["zoo", "-o", "bare", "--state-dir", "notes/of bare"]
    assert len(redone(run(*command))) == 2
    assert redone(run(*command)) == []
    touch("zoo/b.onnx")
    assert len(redone(run(*command))) == 1
    assert sorted(os.listdir("bare")) == ["b.onnx", "sub"]
    assert contents("bare") == contents("out")

    one_file = ["zoo/b.onnx", "-o", "one.onnx", "--state-dir", "notes/of one"]
    assert [len(redone(run(*one_file))) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda state: state[:-10], 1),
        (lambda state: state.replace(b"\tb.onnx\t", b"\tc.onnx\t"), 1),
        (lambda state: state + b"\0\xff\t\t\n\n", 0),
        (lambda state: state.replace(b"onnxmill state 2\n", b"onnxmill state 3\n"), 2),
        (lambda state: bytes(len(state)), 2),
        (lambda state: b"", 2),
    ],
)
def test_damage_to_the_state_costs_the_records_that_it_hits(run, first, damage, lost):
    STATE.write_bytes(damage(STATE.read_bytes()))
    assert len(redone(run("zoo", "-o", "out"))) == lost
    assert len(STATE.read_text().splitlines()) == 3
    assert redone(run("zoo", "-o", "out")) == []


def test_a_state_that_cannot_be_written_is_a_warning(run, first):
    STATE.unlink()
    STATE.mkdir()
    result = run("zoo", "-o", "out")
    assert len(redone(result)) == 2
    assert result.stderr.count("the next run will do this work again") == 1


def test_the_state_is_appended_to_and_stays_bounded(run, first):
    before = STATE.read_text()
    assert before.startswith("onnxmill state 2\n")
    run("zoo", "-o", "out", "--force")
    assert STATE.read_text().startswith(before)
    for _ in range(4):
        run("zoo", "-o", "out", "--force")
    assert len(STATE.read_text().splitlines()) <= 7


def test_odd_names_are_remembered(onnxmill, run):
    odd = ["tab\t.onnx", "line\n.onnx", "slash\\n.onnx", os.fsdecode(b"\xff.onnx"), "x" * 250 + ".onnx"]
    for name in odd:
        write_model(f"zoo/{name}")
    run("zoo", "-o", "out")
    assert names("out") == sorted(odd)
    assert redone(run("zoo", "-o", "out")) == []


@pytest.mark.parametrize(("flags", "delete_model"), [([], False), (["--no-state"], False), ([], True)])
def test_a_side_file_that_is_no_longer_needed_goes(run, first, flags, delete_model):
    if delete_model:
        os.remove("out/sub/a.onnx")
    run("zoo", "-o", "out", "--external-data", "never", *flags)
    assert names("out") == ["b.onnx", "sub/a.onnx"]
    assert weight_of("out/sub/a.onnx") == (1, 512)
