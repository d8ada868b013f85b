"""`-` for standard input and output."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import onnx
import pytest

MODELS = Path(__file__).parents[2] / "examples/models"
WHOLE = MODELS / "resnet18_dy18.onnx"
WITH_SIDE_FILE = MODELS / "clip_text_extdata_ts17.onnx"


@pytest.fixture
def call(onnxmill, tmp_path):
    """Runs in an empty folder, with bytes on both streams, and checks that no temporary file is left."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def run(*arguments, data=b"", status=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        environment = os.environ | {"TMPDIR": str(scratch)}
        done = subprocess.run(
            [onnxmill.path, *arguments], input=data, cwd=tmp_path, env=environment, check=False, **options
        )
        assert done.returncode == status, done.stderr
        assert not list(scratch.iterdir())
        assert not (tmp_path / "-").exists()
        assert bytes(scratch) not in done.stderr
        return done

    return run


def test_streams_give_the_same_bytes_as_files(call, tmp_path):
    call("run", WHOLE, "-o", "file.onnx")
    expected = (tmp_path / "file.onnx").read_bytes()
    both = call("run", "-", "-o", "-", "--verify", "--report", "r.json", data=WHOLE.read_bytes())
    assert (both.stdout, both.stderr) == (expected, b"")
    assert call("run", WHOLE, "-o", "-").stdout == expected
    call("run", "-", "-o", "piped.onnx", data=WHOLE.read_bytes())
    assert (tmp_path / "piped.onnx").read_bytes() == expected
    assert str(tmp_path) not in (tmp_path / "r.json").read_text()


def test_standard_input_may_give_several_outputs(call, tmp_path):
    call("run", "-", "-o", "out", "-p", "variants", data=WHOLE.read_bytes())
    assert sorted(os.listdir(tmp_path / "out")) == ["stdin.fp16.onnx", "stdin.onnx", "stdin.opset13.onnx"]


def test_external_weights_go_into_standard_output(call):
    onnx.checker.check_model(onnx.load_from_string(call("run", WITH_SIDE_FILE, "-o", "-").stdout))


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "error: -: the file is empty"), (WITH_SIDE_FILE.read_bytes(), "no side file comes with standard input")],
    ids=["empty", "side file"],
)
def test_a_failed_model_writes_nothing(call, data, message):
    done = call("run", "-", "-o", "-", data=data, status=1)
    assert message in done.stderr.decode()
    assert done.stdout == b""


def test_a_full_output_is_a_failure(call):
    with open("/dev/full", "wb") as full:
        assert b"cannot write to standard output" in call("run", WHOLE, "-o", "-", stdout=full, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([MODELS, "-o", "-"], "needs one model file as input"),
        ([WHOLE, "-o", "-", "-p", "variants"], "the pipeline has 3 outputs"),
        ([WHOLE, "-o", "-", "--external-data", "always"], "writes two files"),
        ([WHOLE, "-o", "-", "--report", "/dev/stdout"], "cannot both go to standard output"),
        ([WHOLE, "-o", "-", "--depfile", "d"], "- is no file"),
        (["-", "-o", "out", "-p", "-"], "both the pipeline and the model"),
        ([WHOLE, "-", "-o", "out"], "must be the only input"),
    ],
)
def test_wrong_usage(call, arguments, message):
    done = call("run", *arguments, status=2)
    assert message in done.stderr.decode()
    assert done.stdout == b""


def test_a_pipeline_on_standard_input_is_no_prerequisite(call, tmp_path):
    (tmp_path / "half.yaml").write_text("passes: [convert_float16]")
    call("run", WHOLE, "-o", "m.onnx", "-p", "-", "--depfile", "d", data=b"passes: [{include: half.yaml}]")
    assert set((tmp_path / "d").read_text().split()) - {"\\"} == {"m.onnx:", str(WHOLE), "half.yaml"}


def test_only_an_installed_tool_has_a_prefix(call):
    assert b"is not installed" in call("--prefix", status=1).stderr


def test_inspect_and_check_read_standard_input(call):
    assert call("inspect", "-", data=WHOLE.read_bytes()).stdout.startswith(b"-\n  IR version")
    checked = json.loads(call("check", "-", "--target", "onnxruntime", "--json", data=WHOLE.read_bytes()).stdout)
    assert [model["path"] for model in checked["models"]] == ["-"]


def test_inspect_searches_a_directory(call):
    listed = json.loads(call("inspect", MODELS, "--json").stdout)["models"]
    assert [model["path"] for model in listed] == sorted(map(str, MODELS.glob("*.onnx")))
    assert b"no models in scratch" in call("inspect", "scratch", status=2).stderr


@pytest.mark.parametrize("arguments", [["run", "-", "-o", "-"], ["inspect", "-"]])
def test_a_signal_ends_the_wait_for_input(onnxmill, tmp_path, arguments):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([onnxmill.path, *arguments], stdin=-1, stdout=-1, env=environment) as process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.01)
        process.terminate()
        assert process.wait(timeout=60) == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())
