"""What a run does about a model that fails verification."""

import json

import numpy as np
import pytest

from .models import RELU, save

WRONG = "passes: [mistake_relu_for_abs]"


@pytest.fixture(autouse=True)
def model(tmp_path):
    return save(tmp_path / "in/m.onnx", RELU)


def test_search_bisects_and_shows_progress(run):
    renames = [f"{{rename: {{outputs: {{y{'y' * i}: y{'y' * (i + 1)}}}}}}}" for i in range(30)]
    done = run(
        f"passes: [{', '.join([*renames[:21], 'mistake_relu_for_abs', *renames[21:]])}]", "--verify", "-v", status=1
    )
    assert done.entries["m.onnx"]["verification"]["pass"] == "mistake_relu_for_abs"
    assert 0 < done.stderr.count("finding the pass at fault") <= 5


def test_search_keeps_to_its_time(run):
    entry = run(WRONG + "\nverify: {search_time: 0}", status=1).entries["m.onnx"]
    assert entry["verification"]["pass"] is None
    assert entry["error"].endswith("ran out, with these passes left to blame: mistake_relu_for_abs")


def test_skip_is_not_suggested_where_it_does_not_cure(run):
    done = run("passes: [mistake_relu_for_abs, repeat_the_mistake]", "--verify", status=1)
    assert "first differ after mistake_relu_for_abs, but the model does not pass without it either" in done.stderr
    assert "--skip" not in done.stderr


@pytest.mark.parametrize("storage", ["never", "always"])
def test_kept_model_and_input_show_the_difference(run, onnxmill, tmp_path, model, storage):
    assert (
        "kept as failed/m.onnx"
        in run(WRONG, "--verify", "--keep-failed", "failed", "--external-data", storage, status=1).stderr
    )
    kept, data = tmp_path / "failed/m.onnx", tmp_path / "failed/m.inputs.0.npz"
    assert (tmp_path / "failed/m.onnx.data").exists() == (storage == "always")
    assert not (tmp_path / "out/m.onnx").exists()
    assert np.load(data)["x"].min() < 0
    verdict = json.loads(onnxmill("verify", model, kept, "--data", data, "--json", status=1).stdout)["verification"]
    assert (verdict["verdict"], verdict["samples"]) == ("failed", 1)


def test_kept_inputs_of_every_kind_can_be_read(run, tmp_path, model):
    save(model, "g (float[N] x, string[2] s, bool b, bfloat16[3] h) => (float[N] y) { y = Relu(x) }")
    run(WRONG, "--verify", "--keep-failed", "failed", status=1)
    arrays = np.load(tmp_path / "failed/m.inputs.0.npz")
    assert {name: (array.dtype.kind, array.shape) for name, array in arrays.items()} == {
        "x": ("f", (2,)),
        "s": ("S", (2,)),
        "b": ("b", ()),
        "h": ("f", (3,)),
    }


def test_nothing_is_kept_of_a_model_that_passes(run, tmp_path):
    run("passes: []", "--verify", "--keep-failed", "failed")
    assert not (tmp_path / "failed").exists()


@pytest.mark.parametrize(
    ("folder", "message"),
    [("in", "would replace the input"), ("out", "both be written"), ("data", "would replace the input")],
)
def test_kept_files_replace_no_input_or_output(run, tmp_path, folder, message):
    (tmp_path / "data").mkdir()
    np.savez(tmp_path / "data/m.inputs.0.npz", x=-np.ones((1, 4)))
    assert message in run(WRONG + "\nverify: {data: data}", "--keep-failed", folder, status=2).stderr
