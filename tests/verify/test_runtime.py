"""The worker: what it cannot run, and what happens when it or the tool dies."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from .models import ENDLESS, RELU, entries, parse, save


def custom(op_type):
    return f"g (float[N] x) => (float[N] y) {{ y = example.{op_type}(x) }}"


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (custom("Double"), "name its library in `custom_ops`"),
        ('<ir_version: 13, opset_import: ["": 99]>' + RELU, "lacks an opset of the original"),
        ("g (float[N] x) => (float[N] y) { p = Sigmoid(x)  y = Bernoulli(p) }", "random, as Bernoulli"),
        (
            "g (float[9] x) => (float[9] y) <float p = {0.5}, bool t = {1}> { y = Dropout(x, p, t) }",
            "random, as Dropout",
        ),
        (
            "g (float[N] x) => (float[?] y) <int64[1] i = {99999999}> { y = Gather(x, i) }",
            "the original does not run on x",
        ),
    ],
)
def test_not_verified(verify, model, reason):
    assert reason in verify(model, verdict="not verified")["reason"]


def test_random_output_does_not_hide_a_wrong_one(verify):
    model = "g (float[8] x) => (float[8] r, float[8] y) { p = Sigmoid(x)  r = Bernoulli(p)  y = %s(x) }"
    assert 'output "y"' in verify(model % "Relu", model % "Abs", verdict="failed")["reason"]


def test_opset_that_only_the_new_model_has_is_no_failure(verify):
    result = verify(RELU, '<ir_version: 13, opset_import: ["": 99]>' + RELU, verdict="not verified")
    assert "lacks an opset of the new model" in result["reason"]


def test_custom_operator_library(verify, onnxmill):
    library = "--custom-ops", Path(onnxmill.path).with_name("libonnxmill-test-operators.so")
    spelled = "g (float[N] x) => (float[N] y) { y = %s(x, x) }"
    verify(custom("Double"), spelled % "Add", *library)
    verify(custom("Double"), spelled % "Mul", *library, verdict="failed")
    assert "is random" in verify(custom("Drift"), None, *library, verdict="not verified")["reason"]


def test_hang_meets_the_time_limit(verify):
    assert (
        "longer than the `timeout` of 0.5 s"
        in verify(ENDLESS, None, "--timeout", "0.5", verdict="not verified")["reason"]
    )


CRASHING = (
    "g (int32[1] x) => (int32[1] y) <int32[1] least = {-2147483648}> { n = Neg(x)  m = Div(n, x)  y = Div(least, m) }"
)


def test_crash_on_the_new_model_alone_fails_it(verify):
    harmless = "g (int32[1] x) => (int32[1] y) { y = Identity(x) }"
    assert "crashed" in verify(harmless, CRASHING, verdict="failed")["reason"]


@pytest.fixture
def start(onnxmill, tmp_path):
    """Starts a run over one troublesome model, which is the largest and so the first, and three good ones."""
    processes = []

    def run(troublesome):
        save(tmp_path / "in/bad.onnx", troublesome)
        for index in range(3):
            save(tmp_path / f"in/good{index}.onnx", RELU)
        flags = ["-o", tmp_path / "out", "--verify", "-j", "1", "--report", tmp_path / "report.json"]
        processes.append(subprocess.Popen([onnxmill.path, "run", tmp_path / "in", *flags], stdout=subprocess.DEVNULL))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()


def busy_worker(tool):
    """The tool's one child, once it has computed for longer than starting and loading take."""
    while tool.poll() is None:
        children = [
            pid for path in Path(f"/proc/{tool.pid}/task").glob("*/children") for pid in path.read_text().split()
        ]
        assert len(children) <= 1
        for pid in children:
            user_ticks = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[11])
            if user_ticks > 0.6 * os.sysconf("SC_CLK_TCK"):
                return int(pid)
        time.sleep(0.05)
    pytest.fail("the tool ended first")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_cost_one_verdict(report, reason):
    verdicts = {name: entry["verification"] for name, entry in entries(report).items()}
    bad = verdicts.pop("bad.onnx")
    assert bad["verdict"] == "not verified"
    assert reason in bad["reason"]
    assert [verdict["verdict"] for verdict in verdicts.values()] == ["passed"] * 3


def test_crash_costs_one_verdict(start, tmp_path):
    assert start(CRASHING).wait() == 0
    assert_cost_one_verdict(tmp_path / "report.json", "the runtime crashed")


def test_killed_worker_costs_one_verdict(start, tmp_path):
    tool = start(ENDLESS)
    worker = busy_worker(tool)
    # One thread computes, and one waits for the tool to end.
    assert len(list(Path(f"/proc/{worker}/task").iterdir())) == 2
    os.kill(worker, signal.SIGKILL)
    assert tool.wait() == 0
    assert_cost_one_verdict(tmp_path / "report.json", "killed by signal 9")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143)])
def test_worker_does_not_outlive_the_tool(start, tmp_path, number, status):
    tool = start(ENDLESS)
    worker = busy_worker(tool)
    tool.send_signal(number)
    assert tool.wait() == status
    deadline = time.monotonic() + 60
    while is_running(worker):
        if time.monotonic() > deadline:
            os.kill(worker, signal.SIGKILL)
            pytest.fail("the worker is still there")
        time.sleep(0.02)
    assert not (tmp_path / "out/bad.onnx").exists()


def test_missing_worker_is_a_clear_error(onnxmill, tmp_path):
    tool = shutil.copy(onnxmill.path, tmp_path)
    model = save(tmp_path / "a.onnx", RELU)

    def run(*arguments):
        return subprocess.run([tool, *arguments], capture_output=True, text=True, check=False)

    for arguments in (["verify", model, model], ["run", model, "-o", tmp_path / "out", "--verify"]):
        done = run(*arguments)
        assert done.returncode == 2
        assert "verification needs ONNX Runtime" in done.stderr
    assert not (tmp_path / "out").exists()
    assert run("run", model, "-o", tmp_path / "out").returncode == 0

    worker = tmp_path / "onnxmill-verify-worker"
    worker.write_text("#!/bin/sh\necho libonnxruntime.so.1: cannot open shared object file >&2\nexit 127\n")
    worker.chmod(0o755)
    assert "status 127: libonnxruntime.so.1: cannot open" in run("verify", model, model).stderr


def save_external(path, weight):
    model = parse("g (float[N,64] x) => (float[N,64] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    return path


def test_external_data(verify, tmp_path):
    weight = np.eye(64, dtype=np.float32)
    a = save_external(tmp_path / "a/m.onnx", weight)
    verify(a, save_external(tmp_path / "same/m.onnx", weight))
    verify(a, save_external(tmp_path / "other/m.onnx", weight[::-1].copy()), verdict="failed")

    # As in a build sandbox, the links lead to different folders, which the runtime alone would refuse.
    (sandbox := tmp_path / "sandbox").mkdir()
    (sandbox / "m.onnx").symlink_to(a)
    (sandbox / "weights.bin").symlink_to(tmp_path / "same/weights.bin")
    verify(sandbox / "m.onnx", a, "--trust", sandbox)


def test_model_over_two_gigabytes(verify, tmp_path):
    """The side files are sparse and the runtime maps them, so this takes neither disk nor memory."""
    rows = 600_000_000
    model = parse("g (int64[N] i) => (float[N] y) { y = Gather(table, i) }")
    table = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.FLOAT, dims=[rows])
    table.data_location = onnx.TensorProto.EXTERNAL
    location = table.external_data.add(key="location")
    for name, last in [("a", 1), ("same", 1), ("other", 2)]:
        location.value = f"{name}.data"
        (tmp_path / f"{name}.onnx").write_bytes(model.SerializeToString())
        with (tmp_path / location.value).open("wb") as file:
            file.seek(4 * (rows - 1))
            file.write(np.float32(last).tobytes())
    np.savez(tmp_path / "a.inputs.npz", i=[0, rows - 1])
    verify(tmp_path / "a.onnx", tmp_path / "same.onnx")
    assert "2 instead of 1" in verify(tmp_path / "a.onnx", tmp_path / "other.onnx", verdict="failed")["reason"]


OTHER_RUNTIME = next((Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so.*"))


def test_users_own_runtime(verify, run, tmp_path):
    assert verify(RELU)["runtime"] != onnxruntime.__version__
    assert verify(RELU, None, "--runtime", OTHER_RUNTIME)["runtime"] == onnxruntime.__version__

    for name in ("own", "usual"):
        save(tmp_path / f"in/{name}.onnx", RELU)
    pipeline = f"passes: [convert_float16]\noverrides: [{{match: own.onnx, verify: {{runtime: '{OTHER_RUNTIME}'}}}}]"
    done = run(pipeline, "--verify", "-j", "1", "--depfile", "d")
    own, usual = (done.entries[name]["verification"] for name in ("own.onnx", "usual.onnx"))
    assert (own["verdict"], usual["verdict"]) == ("passed", "passed")
    assert own["runtime"] == onnxruntime.__version__ != usual["runtime"]
    assert f"ONNX Runtime {own['runtime']}, {usual['runtime']}" in done.stdout
    assert OTHER_RUNTIME.name in (tmp_path / "d").read_text()


def test_what_is_not_a_runtime_is_an_error(onnxmill, tmp_path):
    model = save(tmp_path / "a.onnx", RELU)
    other_library = Path(onnxmill.path).with_name("libonnxmill-test-operators.so")
    for library, cause in [
        (tmp_path / "absent", "No such file"),
        (model, "a.onnx: "),
        (other_library, "OrtGetApiBase"),
    ]:
        message = onnxmill("verify", model, model, "--runtime", library, status=1).stderr
        assert f"cannot use {library} as the runtime" in message
        assert cause in message


def test_runtime_leaves_no_telemetry_behind(onnxmill, tmp_path):
    (home := tmp_path / "home").mkdir()
    model = save(tmp_path / "a.onnx", RELU)
    onnxmill("verify", model, model, env={"HOME": home, "TMPDIR": home})
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("kind", ["uint2", "int2", "uint4", "float8e8m0"])
def test_narrow_types_as_inputs_and_outputs(verify, kind):
    number = getattr(onnx.TensorProto, kind.upper())
    header = '<ir_version: 13, opset_import: ["": 26]>'
    widen = header + f"g ({kind}[7] x) => (float[7] y) {{ f = Cast<to = 1>(x)  y = %s(f) }}"
    verify(widen % "Identity")
    verify(widen % "Identity", widen % "Neg", verdict="failed")
    narrow = header + f"g (float[7] x) => ({kind}[%d] y) {{ a = Abs(x)  b = %s  y = Cast<to = {number}>(b) }}"
    result = verify(narrow % (7, "Identity(a)"), narrow % (14, "Concat<axis = 0>(a, a)"), verdict="failed")
    assert f"is {kind}[14] instead of {kind}[7]" in result["reason"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("s = Shape(x)  t = Add(s, s)  y = Reshape(x, t)", "The input tensor cannot be reshaped"),
        ("t = Concat<axis = 0>(x, x)  u = Concat<axis = 0>(t, x)  y = Add(t, u)", "Attempting to broadcast"),
    ],
)
def test_messages_hold_nothing_of_the_runtimes_sources(verify, body, cause):
    reason = verify(f"g (float[N] x) => (float[?] y) {{ {body} }}", verdict="not verified")["reason"]
    assert f"Status Message: {cause}" in reason
    assert not re.search(r"::|\.(cc|h):|was false", reason)
