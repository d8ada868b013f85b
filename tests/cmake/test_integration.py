"""The ways to get onnx_optimize(), and the example project."""

import shutil
import subprocess

import numpy as np
import onnxruntime
from consumers import (
    ROOT,
    TWO_STAGE_OUTPUTS,
    TWO_STAGES,
    files_in,
    node_count,
    opt_in,
    run,
    write,
    write_model,
)

pytest_plugins = ["consumers", "cmake_project"]

CROSS = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]


def test_the_example(one_project, tmp_path):
    project = one_project
    project.source = ROOT / "examples/cmake"
    project.configure()
    models = [path.name for path in (ROOT / "examples/models").glob("*.onnx")]
    assert project.build() == sorted([*models, "lstm_ts13.onnx", "resnet18_dy18.onnx"])
    assert files_in(project.binary / "variants") == ["lstm_ts13.onnx", "lstm_ts13.opset17.onnx"]

    run(project.cmake, "--install", project.binary, "--prefix", tmp_path / "installed")
    assert files_in(tmp_path / "installed/share/models") == files_in(ROOT / "examples/models")

    original = onnxruntime.InferenceSession(ROOT / "examples/models/resnet18_dy18.onnx")
    image = original.get_inputs()[0]
    shape = [1, *image.shape[1:]]
    pixels = (np.arange(np.prod(shape)) % 256 / 255).astype(np.float32).reshape(shape)
    scores = np.array(subprocess.check_output([project.binary / "classify"]).split(), float)
    np.testing.assert_allclose(scores, original.run(None, {image.name: pixels})[0].ravel(), rtol=1e-4, atol=1e-5)


def test_the_package_needs_none_of_the_dependencies(one_project, monkeypatch):
    project = one_project
    monkeypatch.delenv("CMAKE_PREFIX_PATH", raising=False)
    write_model(project.source / "a.onnx")
    project.write_lists("onnx_optimize(models ALL MODELS a.onnx)")
    project.configure("-DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}")
    assert project.build() == ["a.onnx"]


def test_a_cross_build_runs_the_host_tool(one_project, tmp_path):
    project = one_project
    write_model(project.source / "a.onnx")
    project.write_lists("onnx_optimize(models ALL MODELS a.onnx)", setup=f'add_subdirectory("{ROOT}" onnxmill)')
    assert "ONNXMILL_EXECUTABLE" in project.configure(*CROSS, succeeds=False)
    assert "There is no onnxmill" in project.configure(f"-DONNXMILL_EXECUTABLE={tmp_path}/missing", succeeds=False)

    project.configure(f"-DONNXMILL_EXECUTABLE={project.prefix}/bin/onnxmill")
    assert project.build() == ["a.onnx"]
    assert node_count(project.binary / "models/a.onnx") == 1


def test_the_named_executable_wins_over_the_package(one_project, tmp_path):
    project = one_project
    tool = tmp_path / "host tool"
    write(tool, f'#!/bin/sh\necho "$1" >> "{tmp_path}/calls"\nexec "{project.prefix}/bin/onnxmill" "$@"\n')
    tool.chmod(0o755)
    write_model(project.source / "a.onnx")
    project.write_lists("onnx_optimize(models ALL MODELS a.onnx)")
    project.configure(*CROSS, f"-DONNXMILL_EXECUTABLE={tool}")
    project.build()
    assert (tmp_path / "calls").read_text().split() == ["pipelines", "run"]


def test_a_tool_that_is_not_built_yet(project):
    """A launcher stands in for the tool's target, which takes minutes to compile."""
    launcher = "#include <unistd.h>\nint main(int argc, char** argv) { return execv(TOOL, argv); }\n"
    write(project.source / "launcher.c", launcher)
    write(project.source / "stages.yaml", TWO_STAGES)
    write_model(project.source / "a.onnx")
    setup = f"""
        add_executable(onnxmill launcher.c)
        target_compile_definitions(onnxmill PRIVATE [[TOOL="{project.prefix}/bin/onnxmill"]])
        add_executable(OnnxMill::onnxmill ALIAS onnxmill)
        include("{ROOT}/cmake/OnnxOptimize.cmake")"""
    call = "onnx_optimize(models ALL MODELS a.onnx PIPELINE stages.yaml {})"

    project.write_lists(call.format(""), "C", setup)
    project.configure()
    advice = 'OUTPUTS "{}" "{}"'.format(*TWO_STAGE_OUTPUTS)
    assert advice in project.run_build(succeeds=False)

    project.write_lists(call.format(advice), "C", setup)
    assert project.build() == ["a.onnx"]
    assert files_in(project.binary / "models") == ["a.onnx", "small/a.min.onnx"]

    write(project.source / "launcher.c", launcher + "int version = 2;\n")
    assert project.build() == ["a.onnx"]


@opt_in("ONNXMILL_TEST_FETCH_CONTENT")
def test_fetch_content_builds_the_last_commit(one_project, tmp_path):
    project = one_project
    write_model(project.source / "a.onnx")
    setup = f"""
        include(FetchContent)
        FetchContent_Declare(OnnxMill GIT_REPOSITORY "{ROOT.as_uri()}"
          GIT_TAG {run("git", "rev-parse", "HEAD", cwd=ROOT).strip()})
        FetchContent_MakeAvailable(OnnxMill)"""
    project.write_lists("onnx_optimize(models MODELS a.onnx VERIFY INSTALL models)", setup=setup)
    project.configure()
    assert project.build() == ["a.onnx"]
    assert node_count(project.binary / "models/a.onnx") == 1

    run(project.cmake, "--install", project.binary, "--prefix", tmp_path / "installed")
    assert files_in(tmp_path / "installed") == ["models/a.onnx"]
