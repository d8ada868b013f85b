"""A pass that runs the model on the user's inputs."""

import numpy as np
import onnx
import pytest

from .models import save

MODEL = "g (float[N] x) => (float[N] y) { n = Neg(x)  r = Relu(n)  y = Sqrt(r) }"
PIPELINE = "passes: [calibrate_relus]"


def cap(path):
    graph = onnx.load(path).graph
    (clip,) = (node for node in graph.node if node.op_type == "Clip")
    return next(onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.name == clip.input[2])


def test_pass_sees_inner_values_on_every_set_of_inputs(run, tmp_path):
    save(tmp_path / "in/m.onnx", MODEL)
    for number, x in enumerate([[-3, 9], [1, -7, 2]]):
        np.savez(tmp_path / f"in/m.inputs.{number}.npz", x=x)
    run(PIPELINE, "--verify")
    assert cap(tmp_path / "out/m.onnx") == 7


def test_output_depends_on_those_inputs(run, tmp_path):
    save(tmp_path / "in/m.onnx", MODEL)
    for x in ([-3], [-5, 0]):
        np.savez(tmp_path / "in/m.inputs.0.npz", x=x)
        statuses = [run(PIPELINE, "--depfile", "d").entries["m.onnx"]["status"] for _ in range(2)]
        assert statuses == ["ok", "up_to_date"]
        assert cap(tmp_path / "out/m.onnx") == -x[0]
    assert "m.inputs.0.npz" in (tmp_path / "d").read_text()


@pytest.mark.parametrize(("arrays", "error"), [(None, "no inputs to calibrate"), ({"z": [1]}, 'nothing for input "x"')])
def test_unusable_inputs_fail_the_model(run, tmp_path, arrays, error):
    save(tmp_path / "in/m.onnx", MODEL)
    if arrays:
        np.savez(tmp_path / "in/m.inputs.npz", **arrays)
    assert error in run(PIPELINE, status=1).entries["m.onnx"]["error"]
