"""What the tests of the CMake rule, the Bazel rules and the archive share. Load it through `pytest_plugins`.

PYTEST_DONT_REWRITE, since tests import it before pytest does.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from quantize.networks import perceptron, perceptron_input

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("ONNXMILL", ROOT / "build/bin/onnxmill")).resolve().parent.parent

TWO_STAGES = """
version: 1
stages:
  plain: {passes: [], output: "{dir}/{stem}.onnx"}
  small: {from: plain, passes: [{include: minimal}], output: "small/{dir}/{stem}.min.onnx"}
"""
TWO_STAGE_OUTPUTS = ["{dir}/{stem}.onnx", "small/{dir}/{stem}.min.onnx"]


def rule_that_uses(op_type):
    """A file of rules, whose one rule changes the Add of `write_model`."""
    return f"""
version: 1
rules:
  - name: spell_add
    match: "(x, w) => (y) {{ y = Add(x, w) }}"
    replace: "(x, w) => (y) {{ y = {op_type}(x, w) }}"
"""


def run(*command, succeeds=True, **options):
    """Returns all that the command printed."""
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


def tool_environment(name):
    """The environment that `./dev test` makes from tests/environments/NAME.yml."""
    folder = ROOT / ".tools" / name
    if not folder.is_dir():
        pytest.skip(f"{name} is not installed; ./dev test installs it")
    return folder


def hiding(folder):
    """The start of a command that sees an empty folder there, mounted in a namespace which nothing else sees."""
    unshare = [shutil.which("unshare"), "--map-root-user", "--mount", "/bin/sh", "-ec"]
    if not unshare[0] or subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    return [*unshare, 'mount -t tmpfs none "$0"; test ! -e "$0/lib"; exec "$@"', folder]


def opt_in(variable):
    return pytest.mark.skipif(not os.environ.get(variable), reason=f"runs only if {variable} is set")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "a prefix"
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run(ROOT / "scripts/package.sh", BUILD, folder)
    return next(folder.glob("*.tar.gz"))


def prepare_to_write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        time.sleep(0.02)  # File times are coarser than the clock, and the new one must be later than the last build.


def write(path, text):
    prepare_to_write(path)
    path.write_text(text)


def write_model(path, offset=1.0, external=False, side_file=None):
    """y = x + offset for a positive offset, in two nodes of which fold_constants, and no other pass, removes one."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[512] x) => (float[512] y) { t = Abs(w)  y = Add(x, t) }'
    )
    model.graph.initializer.append(numpy_helper.from_array(np.full(512, -offset, np.float32), "w"))
    prepare_to_write(path)
    if external:
        Path(f"{path}.data").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=external, location=side_file or f"{path.name}.data")


def write_side_file(model_path, offset):
    """Changes the offset of a model with external data, and leaves the model's own file alone."""
    path = Path(f"{model_path}.data")
    prepare_to_write(path)
    np.full(512, -offset, np.float32).tofile(path)


def write_inputs(path, value):
    prepare_to_write(path)
    np.savez(path, x=np.full(512, value, np.float32))


def offset_of(path):
    """What a model from `write_model` adds to its input."""
    session = onnxruntime.InferenceSession(path.resolve(), providers=["CPUExecutionProvider"])
    return float(session.run(None, {"x": np.zeros(512, np.float32)})[0][0])


def node_count(path):
    return len(onnx.load(path, load_external_data=False).graph.node)


def last_op_of(path):
    return onnx.load(path, load_external_data=False).graph.node[-1].op_type


def files_in(folder):
    """Relative names, sorted."""
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def write_calibrated_model(path):
    prepare_to_write(path)
    onnx.save(perceptron(1), path)


def write_sample(path):
    """Other numbers each time."""
    prepare_to_write(path)
    np.savez(path, **perceptron_input(8))
