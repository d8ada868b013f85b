"""`optimize`, `run` and `verify`."""

import os
import pickle
import signal
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxmill as mill
import pytest
from consumers import BUILD, files_in, offset_of, write_model
from onnxmill import _models, _program
from quantize.networks import perceptron, perceptron_input
from workbench import FOLDABLE

pytestmark = [pytest.mark.usefixtures("folder"), pytest.mark.filterwarnings("error::onnxmill.ModelWarning")]

HEADER = '<ir_version: 8, opset_import: ["": 17, "house": 1]>'
NO_PASSES = {"passes": []}


def foldable():
    return onnx.parser.parse_model(FOLDABLE)


def unary(operator, name="x"):
    return onnx.parser.parse_model(f"{HEADER} g (float[N] {name}) => (float[N] y) {{ y = {operator}({name}) }}")


def operators(model):
    return [node.op_type for node in model.graph.node]


def input_shape(model):
    return [axis.dim_param or axis.dim_value for axis in model.graph.input[0].type.tensor_type.shape.dim]


def test_each_kind_of_model_gives_its_kind_and_the_commands_bytes(onnxmill, folder):
    model = foldable()
    onnx.save(model, "m.onnx")
    onnxmill("run", "m.onnx", "-o", "expected.onnx")
    expected = Path("expected.onnx").read_bytes()

    assert mill.optimize(model, verify=True) == onnx.load_from_string(expected)
    assert model == foldable()
    assert mill.optimize(types.SimpleNamespace(model_proto=model)) == onnx.load_from_string(expected)
    for kind in (bytes, bytearray, memoryview):
        assert mill.optimize(kind(model.SerializeToString())) == expected
    assert mill.optimize("m.onnx", output="a.onnx") == "a.onnx"
    assert mill.optimize(Path("m.onnx"), output=Path("new/b.onnx")).read_bytes() == expected
    assert Path(mill.optimize(model, output="c.onnx")).read_bytes() == expected
    assert files_in(folder) == ["a.onnx", "c.onnx", "expected.onnx", "m.onnx", "new/b.onnx"]


@pytest.mark.parametrize("name", ["-", "-o", "@list", "[a,b]", "a=b c", "line\nbreak", "模型", os.fsdecode(b"\xff")])
def test_odd_file_names(name):
    Path(name).write_bytes(foldable().SerializeToString())
    mill.optimize(name, output=f"{name}.onnx", verify=True)
    assert mill.verify(name, f"{name}.onnx")
    Path(name).unlink()
    assert mill.run([f"{name}.onnx"], name).ok == 1
    assert operators(onnx.load_from_string(Path(name, f"{name}.onnx").read_bytes())) == ["Add"]


def test_a_model_in_memory_needs_no_working_directory(folder):
    folder.rmdir()  # Not even root can write there now.
    assert operators(mill.optimize(foldable(), {"passes": [{"include": "default"}]}, verify=True)) == ["Add"]


def test_only_a_small_model_goes_to_shared_memory(folder, monkeypatch):
    monkeypatch.delenv("TMPDIR")
    monkeypatch.setattr(_program, "SHARED_MEMORY", str(folder))
    monkeypatch.setattr(_program, "LEAST_FREE_SHARED_MEMORY", 0)
    monkeypatch.setattr(_program, "MOST_BYTES_IN_SHARED_MEMORY", 1000)
    for model, is_small in (foldable(), True), (perceptron(1), False):
        os.utime(folder, (0, 0))
        assert mill.optimize(model, verify=True).graph.node
        assert (folder.stat().st_mtime > 0, os.listdir(folder)) == (is_small, [])


def test_keywords():
    result = mill.optimize(foldable(), "minimal", dims={"N": np.int64(2)}, opset=13, target="onnxruntime", jobs=1)
    assert (input_shape(result), result.opset_import[0].version) == ([2, 4], 13)
    assert input_shape(mill.optimize(foldable(), input_shapes={"x": ("rows", 4)})) == ["rows", 4]
    assert operators(mill.optimize(foldable(), "minimal", skip="fold_constants")) == ["Neg", "Add"]
    renamed = mill.optimize(foldable(), passes=["rename"], options={"rename.inputs": {"x": "a: b, 😀"}})
    assert renamed.graph.input[0].name == "a: b, 😀"


def test_the_paths_in_a_dict_start_at_the_working_directory():
    Path("minimal").write_text("passes: [eliminate_dead_code]")
    assert "Neg" in operators(mill.optimize(foldable(), {"passes": [{"include": "./minimal"}]}))
    assert "Neg" in operators(mill.optimize(foldable(), Path("minimal")))
    assert "Neg" not in operators(mill.optimize(foldable(), "minimal"))
    np.savez("inputs.npz", x=np.ones((1, 4), np.float32))
    mill.optimize(foldable(), {"passes": ("fold_constants",), "verify": {"data": Path("inputs.npz"), "required": True}})


def test_a_file_of_rules():
    Path("house.yaml").write_text("""
version: 1
rules:
  - {name: rectify, match: "(x) => (y) { y = Relu(x) }", replace: "(x) => (y) <float zero = {0}> { y = Max(x, zero) }"}
""")
    in_a_dict = {"pipeline": {"passes": [{"apply_rules": {"file": "house.yaml"}}]}}
    added = {"passes": "apply_rules", "options": {"apply_rules.file": Path("house.yaml")}, "pipeline": "minimal"}
    for keywords in in_a_dict, added:
        assert operators(mill.optimize(unary("Relu"), verify=True, **keywords)) == ["Max"]


def test_external_data(folder):
    write_model(folder / "m.onnx", offset=3, external=True)
    assert offset_of(mill.optimize("m.onnx", output=folder / "out/m.onnx", verify=True)) == 3
    assert files_in(folder / "out") == ["m.onnx", "m.onnx.data"]

    splitting = {"passes": [], "save": {"external_data": "always"}}
    loaded = onnx.load("m.onnx")
    for result in (
        mill.optimize(loaded, splitting),
        onnx.load_from_string(mill.optimize(loaded.SerializeToString(), splitting)),
    ):
        assert result.graph.initializer[0].raw_data == loaded.graph.initializer[0].raw_data

    with pytest.raises(mill.Error, match=r"cannot open m\.onnx\.data: .* so pass the model's path"):
        mill.optimize(onnx.load("m.onnx", load_external_data=False))


def test_a_proto_that_is_too_large_for_one_message(monkeypatch):
    model = perceptron(1)
    onnx.helper.set_model_props(model, {"labels": "a,b"})
    before = model.SerializeToString()
    monkeypatch.setattr(_models, "MOST_MESSAGE_BYTES", 2000)
    mill.optimize(model, NO_PASSES, output="m.onnx")
    assert Path("m.onnx.data").exists()
    result = mill.optimize(model, NO_PASSES, verify=True)
    for tensor in result.graph.initializer:
        tensor.ClearField("data_location")
    assert result == model
    assert model.SerializeToString() == before


@pytest.mark.parametrize("by_path", [False, True])
def test_samples_calibrate(by_path):
    onnx.save(perceptron(1), "m.onnx")
    model = "m.onnx" if by_path else perceptron(1)
    samples = (perceptron_input(8) for _ in range(3))
    result = mill.optimize(model, "int8_calibrated", verify=True, samples=samples, output="out.onnx")
    assert "MatMulInteger" in operators(onnx.load(result))


def test_samples_leave_a_plain_quantization_plain():
    model = perceptron(1)
    assert mill.optimize(model, "int8", verify=True, samples=perceptron_input(8)) == mill.optimize(model, "int8")
    with pytest.warns(mill.ModelWarning, match="the samples are not used"):
        mill.optimize(perceptron(1), "int8", samples=perceptron_input(8))


@pytest.mark.parametrize(
    "form",
    [
        lambda x: {"file": x},
        lambda x: [{"file": x}],
        lambda x: ({"file": x},),
        lambda x: (x,),
        lambda x: [x],
        lambda x: x,
    ],
)
def test_verify_uses_the_samples(form):
    a, b = unary("Relu", "file"), unary("Abs", "file").SerializeToString()
    assert mill.verify(a, b, samples=form(np.array([1.0, 2.0]))).samples == 1
    verdict = mill.verify(a, b, samples=form(np.array([1, -2], np.float32)))
    assert (bool(verdict), verdict.verdict, verdict.outputs[0].max_absolute_error) == (False, "failed", 2)


def test_verify_takes_settings():
    assert not mill.verify(unary("Relu"), unary("Abs"))
    verdict = mill.verify(unary("Relu"), unary("Abs"), ranges={"x": (1, 2)}, sizes={"N": [3, 5]}, max_error=1e-6)
    assert verdict.passed
    assert not mill.verify(unary("Relu"), unary("Relu", "z"))
    assert mill.verify(unary("Relu"), unary("Relu", "z"), allow="names", samples=5).samples == 5


def test_verification_takes_the_installed_runtime(folder, monkeypatch):
    """The stand-in is no library, so the error shows that it was chosen."""
    library = folder / "site/onnxruntime/capi/libonnxruntime.so.1.99.0"
    library.parent.mkdir(parents=True)
    library.write_text("no library")
    (library.parents[1] / "__init__.py").write_text("raise ImportError")
    monkeypatch.delitem(sys.modules, "onnxruntime")
    monkeypatch.syspath_prepend(folder / "site")
    with pytest.raises(mill.Error, match=r"libonnxruntime\.so\.1\.99\.0"):
        mill.optimize(foldable(), verify=True)
    with pytest.raises(mill.Error, match=r"libonnxruntime\.so\.1\.99\.0"):
        mill.verify(foldable(), foldable())

    mill.optimize(foldable())
    mill.optimize(foldable(), verify={"runtime": None})
    mill.optimize(foldable(), {"passes": [], "verify": {"runtime": BUILD / "lib/onnxmill/libonnxruntime.so.1"}})
    assert mill.verify(foldable(), foldable(), runtime=None)
    library.unlink()
    assert mill.verify(foldable(), foldable())


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        (b"", {}, "^model: the file is empty$"),
        ("gone.onnx", {"output": "o.onnx"}, "^cannot read gone.onnx: No such file"),
        ("m.onnx", {}, "needs a file for the result"),
        ("m.onnx", {"output": "m.onnx"}, "would replace"),
        ("m.onnx", {"output": "out"}, "must name a file that ends in .onnx"),
        (".", {"output": "o.onnx"}, "is a directory"),
        (foldable(), {"pipeline": "variants"}, "^optimize gives one model, but the pipeline has 3; use onnxmill.run$"),
        (foldable(), {"pipeline": {"passes": ["fold_constant"]}}, 'did you mean "fold_constants"'),
        (foldable(), {"verify": {"rtoll": 1}}, 'did you mean "rtol"'),
        (foldable(), {"input_shapes": {"z": [1]}}, '^model: set_input_shapes: .*"z"'),
        (foldable(), {"verify": {"required": True}, "samples": {"z": 1}}, 'sample-0.npz has nothing for input "x"'),
        (foldable(), {"samples": []}, "samples is empty"),
        (foldable(), {"external_data": "always"}, "cannot have a side file"),
        (perceptron(1), {"pipeline": "int8", "verify": {"max_error": 1e-9}}, "^model: verification failed"),
        (unary("house.Magic"), {"verify": {"required": True}}, "not verified"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors(folder, model, keywords, message):
    onnx.save(foldable(), "m.onnx")
    with pytest.raises(mill.Error, match=message):
        mill.optimize(model, **keywords)
    assert files_in(folder) == ["m.onnx"]


def test_wrong_types():
    with pytest.raises(TypeError, match="not GraphProto"):
        mill.optimize(foldable().graph)
    with pytest.raises(TypeError, match="'input_shape'"):
        mill.optimize(foldable(), input_shape={})


def test_warnings_point_at_the_caller():
    with pytest.warns(mill.ModelWarning) as caught:
        mill.optimize(unary("house.Magic"), verify=True, dims={"batch": 1}, skip="quantize")
    starts = ["--skip quantize: the pipeline does not run", "model: no input has an axis", "model: not verified"]
    assert [str(one.message)[: len(start)] for one, start in zip(caught, starts, strict=True)] == starts
    assert {one.filename for one in caught} == {__file__}


def test_run_gives_progress_and_a_report(folder, capsys):
    for name in ("a", "deep/b"):
        write_model(folder / f"models/{name}.onnx")
    steps = []
    report = mill.run(Path("models"), "out", "variants", verify=True, progress=steps.append, jobs=1)
    assert [(step.done, step.total) for step in steps] == [(0, 2), (1, 2), (2, 2)]
    assert {step.model for step in steps} == {None, "models/a.onnx", "models/deep/b.onnx"}
    assert (report.ok, report.failed, report.json["version"]) == (6, 0, 1)
    first = report.models[0]
    assert (first.input, first.output, first.stage) == (Path("models/a.onnx"), Path("out/a.onnx"), "default")
    assert (first.nodes_in, first.operators_out, first.verification.passed) == (2, {"Add": 1}, True)
    assert sum(one.changes for one in first.passes) > 0
    assert capsys.readouterr() == ("", "")

    assert mill.run("models", "out", "variants", verify=True).up_to_date == 6
    mill.run("models", "plain", include="a.onnx", incremental=False, progress=True, flags=["--html", "r.html"])
    assert (os.listdir("plain"), Path("r.html").exists()) == (["a.onnx"], True)
    assert capsys.readouterr().err == "[1/1] models/a.onnx\n"


def test_a_model_in_memory_with_several_outputs():
    mill.run({"net.onnx": perceptron(1)}, "out", "variants", incremental=False)
    assert sorted(os.listdir("out")) == ["net.fp16.onnx", "net.onnx", "net.opset13.onnx"]
    with pytest.raises(mill.Error, match="by file name"):
        mill.run({"../net.onnx": foldable()}, "out")


def test_one_bad_model_costs_one_model(folder):
    write_model(folder / "models/good.onnx")
    (folder / "models/bad.onnx").touch()
    with pytest.raises(mill.Error, match=r"^models/bad\.onnx: the file is empty$") as caught:
        mill.run("models", "out")
    assert [result.status for result in pickle.loads(pickle.dumps(caught.value)).report.models] == ["failed", "ok"]
    assert mill.run("models", "out", check=False).failed == 1
    with pytest.raises(mill.Error, match="neither a built-in pipeline"):
        mill.run("models", "out", "nonsense", check=False)


def test_more_inputs_than_a_command_can_hold(folder):
    path = folder / ("long name" * 25) / ("long name" * 25) / "m.onnx"
    write_model(path)
    assert mill.run([path] * 6000, "out").ok == 1


def test_threads():
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda size: mill.optimize(foldable(), dims={"N": size}), range(1, 33))
    assert [input_shape(result)[0] for result in results] == list(range(1, 33))


def children():
    return Path(f"/proc/self/task/{threading.main_thread().native_id}/children").read_text().split()


def test_an_interruption_stops_the_program(folder):
    endless = onnx.parser.parse_model(f"""{HEADER} g (float x) => (float y) <int64 n = {{{2**60}}}, bool on = {{1}}> {{
        y = Loop(n, on, x) <body = b (int64 i, bool c, float v) => (bool d, float w) {{ d = Identity(c)  w = Sin(v) }}>
    }}""")
    others = children()

    def interrupt():
        while not list(folder.rglob("out.onnx")):  # It is staged, so its verification is about to begin.
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        mill.optimize(endless, NO_PASSES, verify=True, output="out.onnx")
    signal.signal(signal.SIGINT, previous)
    assert children() == others
    assert os.listdir(folder) == []
