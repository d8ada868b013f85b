"""The ways to get onnx_optimize(), and the example project."""

import re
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
    tool_environment,
    write,
    write_model,
)

pytest_plugins = ["consumers", "cmake_project"]

CROSS = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
TOOLCHAIN = """
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CROSSCOMPILING_EMULATOR false)
set(CMAKE_FIND_ROOT_PATH "${CMAKE_CURRENT_LIST_DIR}/sysroot")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
"""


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


def test_the_manual_finds_the_package_under_a_toolchain_file(project, tmp_path):
    write(tmp_path / "toolchain.cmake", TOOLCHAIN)
    (tmp_path / "sysroot").mkdir()
    write_model(project.source / "a.onnx")
    [setup] = set(re.findall(r"^find_package\(.*\)", (ROOT / "docs/cmake.md").read_text(), re.MULTILINE))
    calls = """
        onnx_optimize(models ALL MODELS a.onnx VERIFY)
        onnx_benchmark(speed MODELS a.onnx FILTER pipeline REPETITIONS 1 BASELINE speed.json)"""
    project.write_lists(calls, setup=setup)
    project.configure("--toolchain", tmp_path / "toolchain.cmake")
    assert project.build() == ["a.onnx"]
    project.run_build("--target", "speed_update")


def test_naming_the_folder_of_the_package_serves_too(one_project, tmp_path):
    write(tmp_path / "toolchain.cmake", TOOLCHAIN)
    write_model(one_project.source / "a.onnx")
    one_project.write_lists("onnx_optimize(models ALL MODELS a.onnx)")
    assert "OnnxMill_DIR" in one_project.configure("--toolchain", tmp_path / "toolchain.cmake", succeeds=False)
    one_project.configure(f"-DOnnxMill_DIR={one_project.prefix}/share/cmake/OnnxMill")
    assert one_project.build() == ["a.onnx"]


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


@opt_in("ONNXMILL_TEST_HUB")
def test_the_hub_example(one_project):
    project = one_project
    project.source = ROOT / "examples/hub"
    project.configure(f"-DHUB_CLIENT={tool_environment('hub-client')}/bin/hf")
    assert project.build() == ["onnx/model.onnx"]
    original, small = (project.binary / folder / "onnx/model.onnx" for folder in ("hub", "model"))
    assert small.stat().st_size < 0.3 * original.stat().st_size

    sentences = ["A man plays the guitar.", "Someone is strumming an instrument.", "Interest rates rose in March."]
    lines = subprocess.check_output([project.binary / "similarity", *sentences], text=True).splitlines()
    alike, unlike = (float(line.split()[0]) for line in lines)
    assert alike > 0.45 and abs(unlike) < 0.15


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
