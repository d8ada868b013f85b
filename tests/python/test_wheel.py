"""The wheel, installed into a fresh virtual environment."""

import csv
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import wheel_backend
from bazel.bazel_workspace import Workspace
from cmake.cmake_project import Project
from consumers import BUILD, ROOT, files_in, hiding, offset_of, opt_in, run, write_model

MODEL = ROOT / "examples/models/resnet18_dy18.onnx"
BARE = {"PATH": "/usr/bin:/bin"}
USE = f"""
import onnxmill, pathlib, warnings
warnings.simplefilter("error")
model = pathlib.Path({str(MODEL)!r}).read_bytes()
small = onnxmill.optimize(model, verify=True)
assert len(small) < len(model) and onnxmill.verify(model, small)
"""


def pip(*arguments, python=sys.executable, **options):
    return run(sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check", *arguments, **options)


def new_venv(folder, python=sys.executable):
    run(python, "-m", "venv", "--without-pip", folder)
    return folder / "bin/python"


def outside_python():
    """One that does not lie in the development environment."""
    for folder in os.get_exec_path():
        python = shutil.which("python3", path=folder)
        check = "import sys, venv; assert sys.version_info >= (3, 10); print(sys.executable)"
        if python and not Path(python).resolve().is_relative_to(Path(sys.prefix).resolve()):
            done = subprocess.run([python, "-c", check], capture_output=True, text=True)
            if done.returncode == 0:
                return done.stdout.strip()
    pytest.skip("there is no other Python of version 3.10 or newer")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return Path(run(sys.executable, ROOT / "python/wheel_backend.py", BUILD, tmp_path_factory.mktemp("wheel")).strip())


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "a venv"
    pip("install", "--no-index", wheel, python=new_venv(folder, outside_python()))
    return folder


@pytest.fixture(scope="module")
def installed_prefix(venv):
    return Path(run(venv / "bin/onnxmill", "--prefix").rstrip("\n"))


def test_works_alone_with_the_environment_hidden(venv, tmp_path):
    hide = hiding(sys.prefix)
    run(*hide, venv / "bin/python", "-c", USE, env=BARE, cwd=tmp_path)
    assert "passed" in run(
        *hide,
        "onnxmill",
        "run",
        MODEL,
        "-o",
        tmp_path / "m.onnx",
        "--verify",
        env={"PATH": f"{venv}/bin:{BARE['PATH']}"},
    )


def test_works_beside_onnx_and_onnxruntime(wheel, tmp_path):
    """Also installed with --target, and with the runtime that the build has unpacked as the user's own."""
    pip("install", "--no-index", "--target", tmp_path, wheel)
    runtime = (BUILD / "lib/onnxmill/libonnxruntime.so.1").resolve().parents[2]
    (tmp_path / "onnxmill/_prefix/lib/onnxmill/libonnxruntime.so.1").unlink()
    script = f"""
import onnx, onnxruntime, onnxmill
assert onnxmill.__file__.startswith({str(tmp_path)!r})
model = onnx.load({str(MODEL)!r})
small = onnxmill.optimize(model, verify={{"required": True}})
assert isinstance(small, onnx.ModelProto) and len(small.graph.node) < len(model.graph.node)
assert onnxmill.verify(model, small).runtime == onnxruntime.__version__
onnxruntime.InferenceSession(small.SerializeToString())
"""
    run(sys.executable, "-c", script, env=BARE | {"PYTHONPATH": f"{tmp_path}:{runtime}", "ORT_DISABLE_TELEMETRY": "1"})
    assert run(tmp_path / "bin/onnxmill", "--version").startswith("onnxmill ")


def test_the_command_starts_no_python(venv, tmp_path):
    """A link to it, as pipx makes, works too."""
    (tmp_path / "onnxmill").symlink_to(venv / "bin/onnxmill")
    version = run(venv / "bin/python", "-c", "import onnxmill; print(onnxmill.__version__)")
    for command in [tmp_path / "onnxmill"], [venv / "bin/onnxmill"]:
        assert run(*command, "--version", env=BARE | {"PYTHONHOME": "/nowhere"}) == f"onnxmill {version}"
    assert run(venv / "bin/python", "-m", "onnxmill", "--version") == f"onnxmill {version}"


def test_the_prefix_serves_cmake(venv, installed_prefix, tmp_path):
    assert run(venv / "bin/python", "-c", "import onnxmill; print(onnxmill.prefix())") == f"{installed_prefix}\n"
    project = Project(tmp_path, installed_prefix, "current", "Ninja")
    write_model(project.source / "a.onnx", offset=2)
    project.write_lists("onnx_optimize(models MODELS a.onnx VERIFY OUTPUT_DIR out)")
    project.configure()
    project.run_build("--target", "models")
    assert offset_of(project.binary / "out/a.onnx") == 2


def test_the_prefix_serves_bazel(installed_prefix, tmp_path):
    workspace = Workspace(tmp_path, installed_prefix, "9")
    shutil.rmtree(workspace.prefix)
    module = workspace.root / "MODULE.bazel"
    module.write_text(module.read_text().replace("../../build/package/prefix", str(installed_prefix)))
    try:
        workspace.bazel("build", "//:zoo")
    finally:
        workspace.bazel("shutdown")
    assert files_in(workspace.bin / "zoo") == files_in(ROOT / "examples/models")


def test_the_record_and_the_tag_are_true(wheel, installed_prefix):
    with zipfile.ZipFile(wheel) as archive:
        record = archive.read(f"{wheel_backend.NAME}.dist-info/RECORD").decode()
        assert [row[0] for row in csv.reader(record.splitlines())] == archive.namelist()
    binaries = [*installed_prefix.glob("bin/*"), *installed_prefix.glob("lib/onnxmill/*")]
    needed = max(map(int, re.findall(r"GLIBC_2\.(\d+)", run("readelf", "--version-info", *binaries))))
    assert f"-manylinux_2_{needed}_" in wheel.name


def test_users_get_the_types(venv, tmp_path):
    (tmp_path / "use.py").write_text("""
import pathlib, onnx, onnxmill
class Exported:
    model_proto: onnx.ModelProto
proto: onnx.ModelProto = onnxmill.optimize(onnx.ModelProto(), dims={"batch": 1})
proto = onnxmill.optimize(Exported())
data: bytes = onnxmill.optimize(b"", "int8", verify=True)
path: pathlib.Path = onnxmill.optimize("a.onnx", output=pathlib.Path("b.onnx"))
nodes: int | None = onnxmill.run(["a.onnx"], "out", opset=17).models[0].nodes_out
onnxmill.optimize("a.onnx")  # type: ignore[call-overload]
onnxmill.optimize(b"", opset="17")  # type: ignore[call-overload]
""")
    site = next(venv.glob("lib/*/site-packages"))
    cache = ROOT / "build/lint/mypy-user"
    run("mypy", "--strict", f"--cache-dir={cache}", "use.py", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone")
def test_the_source_archive(tmp_path):
    with tarfile.open(tmp_path / wheel_backend.build_sdist(str(tmp_path))) as archive:
        assert {f"{wheel_backend.NAME}/{name}" for name in ("PKG-INFO", "pyproject.toml", "dev")} <= set(
            archive.getnames()
        )


@opt_in("ONNXMILL_TEST_TORCH")
def test_a_torch_export_in_one_line(wheel, tmp_path):
    """The fresh environment borrows the large packages of the Python that the variable names."""
    lender = os.environ["ONNXMILL_TEST_TORCH"]
    python = new_venv(tmp_path / "venv", lender)
    pip("install", "--no-index", wheel, python=python)
    packages = run(lender, "-c", "import sysconfig; print(sysconfig.get_path('platlib'))")
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(packages)
    run(*hiding(sys.prefix), python, Path(__file__).with_name("export_and_optimize.py"), env=BARE, cwd=tmp_path)


@opt_in("ONNXMILL_TEST_PIP_INSTALL")
def test_pip_installs_the_last_commit_from_source(tmp_path):
    python = new_venv(tmp_path / "venv", outside_python())
    path = os.pathsep.join(
        folder for folder in os.get_exec_path() if not folder.startswith(str(Path(sys.prefix).resolve()))
    )
    outside = {key: value for key, value in os.environ.items() if key not in ("CXX", "CMAKE_PREFIX_PATH")}
    pip("install", f"git+{ROOT.as_uri()}", python=python, env=outside | {"PATH": path})
    run(python, "-c", USE, env=BARE, cwd=tmp_path)
    assert run(tmp_path / "venv/bin/onnxmill", "--prefix").startswith(str(tmp_path))
