import onnx
import pytest


@pytest.fixture
def copy_through(onnxmill, tmp_path):
    """Runs a pipeline without passes. `save` is the YAML of its `save:` key."""

    def run(source, target, *arguments, save="{}", status=0):
        pipeline = tmp_path / "empty.yaml"
        pipeline.write_text(f"version: 1\npasses: []\nsave: {save}\n")
        return onnxmill("run", source, "-o", target, "-p", pipeline, "--no-state", *arguments, status=status)

    return run


@pytest.fixture
def round_trip(copy_through, tmp_path):
    def run(model):
        (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
        copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx")
        return onnx.load(tmp_path / "out.onnx")

    return run
