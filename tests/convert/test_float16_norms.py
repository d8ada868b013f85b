"""ONNX Runtime fuses spelled-out norms across Casts, and then refuses the model if those stood in the wrong places."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from runtime import load_in_runtime

OPERANDS = {
    "input": "v = Identity(x)",
    "layer": "v = MatMul(x, w)",
    "sum": "a = MatMul(x, w)  b = MatMul(a, w)  v = Add(a, b)",
    "running sum": "a = MatMul(x, w)  b = MatMul(a, w)  c = MatMul(b, w)  s = Add(a, b)  v = Add(s, c)",
}
DEVIATION = "p = Pow({0}, two)  q = ReduceMean<axes=[-1]>(p)  e = Add(q, eps)  d = Sqrt(e)  "
CENTRED = "m = ReduceMean<axes=[-1]>(v)  u = Sub(v, m)  " + DEVIATION.format("u")
NORMS = {
    "layer": CENTRED + "n = Div(u, d)  g = Mul(n, gain)  r = Add(g, bias)",
    "layer without bias": CENTRED + "n = Div(u, d)  r = Mul(gain, n)",
    "layer by reciprocal": CENTRED + "i = Div(one, d)  n = Mul(u, i)  g = Mul(n, gain)  r = Add(g, bias)",
    "rms": DEVIATION.format("v") + "n = Div(v, d)  r = Mul(gain, n)",
    "rms by reciprocal": DEVIATION.format("v") + "i = Reciprocal(d)  n = Mul(v, i)  r = Mul(gain, n)",
}
READERS = {
    "output": "y = Identity(r)",
    "layer": "y = MatMul(r, w)",
    "residual": "f = MatMul(r, w)  y = Add(f, v)",
    "two layers": "f = MatMul(r, w)  k = MatMul(f, w)  y = Add(k, r)",
}


@pytest.mark.parametrize("opset", [14, 17])
@pytest.mark.parametrize("passes", ["include: float16", "eliminate_no_ops, convert_float16"])
def test_spelled_out_norms_load_as_deployed(onnxmill, tmp_path, opset, passes):
    random = np.random.default_rng(0)
    constants = {
        "w": random.normal(size=(8, 8)) / 3,
        "gain": random.normal(size=8),
        "bias": random.normal(size=8),
        "one": 1,
        "two": 2,
        "eps": 1e-5,
    }
    (tmp_path / "in").mkdir()
    for operand, before in OPERANDS.items():
        for norm, nodes in NORMS.items():
            for reader, after in READERS.items():
                model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": {opset}]>
                    g (float[N,3,8] x) => (float[N,3,8] y) {{ {before}  {nodes}  {after} }}""")
                model.graph.initializer.extend(
                    numpy_helper.from_array(np.asarray(array, np.float32), name) for name, array in constants.items()
                )
                onnx.save(model, tmp_path / "in" / f"{operand}, {norm}, {reader}.onnx")
    (tmp_path / "pipeline.yaml").write_text(f"passes: [{passes}]")
    onnxmill("run", tmp_path / "in", "-o", tmp_path / "out", "-p", tmp_path / "pipeline.yaml")

    feed = {"x": random.normal(size=(2, 3, 8)).astype(np.float32)}
    faults = {}
    for path in sorted((tmp_path / "in").iterdir()):
        (want,) = load_in_runtime(path).run(None, feed)
        try:
            (got,) = load_in_runtime(tmp_path / "out" / path.name, as_deployed=True).run(None, feed)
            np.testing.assert_allclose(got, want, atol=0.01 * np.abs(want).max())
        except Exception as error:  # The runtime's exceptions have no base of their own.
            faults[path.stem] = str(error)
    assert not faults, "\n".join(f"{name}: {error}" for name, error in faults.items())
