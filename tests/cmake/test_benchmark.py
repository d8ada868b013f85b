"""onnx_benchmark(). One repetition judges node counts and no time."""

import json
from pathlib import Path

import pytest
from consumers import ROOT, run, write, write_calibrated_model, write_model

pytest_plugins = ["consumers", "cmake_project"]

FOLDING = "version: 1\npasses: [fold_constants]"


def ctest(project, *options, succeeds=True):
    command = [Path(project.cmake).with_name("ctest"), "--test-dir", project.binary, "--no-tests=error"]
    return run(*command, "-L", "benchmark", "--output-on-failure", *options, succeeds=succeeds)


def names_in(path):
    return [f"{item['subject']}/{item['input']}" for item in json.loads(path.read_text())["benchmarks"]]


def test_recording_checking_and_updating(project):
    write_model(project.source / "zoo/a model.onnx")
    write_model(project.source / "zoo/sub/a model.onnx", external=True)
    write(project.source / "mine.yaml", FOLDING)
    project.write_lists("""
        enable_testing()
        onnx_benchmark(speed DIRECTORY zoo PIPELINE mine.yaml BASELINE base/speed.json FILTER pipeline REPETITIONS 1)""")
    project.configure()
    assert "no baseline" in ctest(project, succeeds=False)

    project.run_build("--target", "speed_update")
    names = ["pipeline/mine/a model.onnx", "pipeline/mine/sub/a model.onnx"]
    assert names_in(project.source / "base/speed.json") == names
    assert "No regression" in project.run_build("--target", "speed")
    assert names_in(project.binary / "speed.results.json") == names

    write(project.source / "mine.yaml", "version: 1\npasses: []")
    assert "pipeline/mine: more nodes" in ctest(project, succeeds=False)
    project.run_build("--target", "speed", succeeds=False)
    project.run_build("--target", "speed_update")
    ctest(project)


def test_generated_graphs_and_generated_models(one_project):
    project = one_project
    write_model(project.source / "a.onnx")
    project.write_lists("""
        enable_testing()
        onnx_optimize(made MODELS a.onnx SKIP fold_constants OUT_VAR made_files)
        onnx_benchmark(models MODELS a.onnx ${made_files} SKIP fold_constants FILTER save REPETITIONS 1 BASELINE m.json)
        onnx_benchmark(graphs SIZES 10 20 FILTER fuse_pad REPETITIONS 1 THRESHOLD 25 BASELINE g.json)""")
    project.configure()
    assert project.build() == ["a.onnx"]
    project.run_build("--target", "models_update", "graphs_update")
    assert names_in(project.source / "m.json") == ["save/a.onnx", "save/made/a.onnx"]
    assert names_in(project.source / "g.json") == ["pass/fuse_pad/10", "pass/fuse_pad/20"]
    assert "--threshold=25" in ctest(project, "--verbose")


def test_the_size_of_the_outputs_is_tracked(one_project):
    project = one_project
    write_calibrated_model(project.source / "a.onnx")
    write(project.source / "p.yaml", "passes: [{include: float16}]")
    project.write_lists("""
        enable_testing()
        onnx_benchmark(t MODELS a.onnx PIPELINE p.yaml TARGET onnxruntime INFERENCE FILTER inference REPETITIONS 1
          BASELINE t.json)""")
    project.configure()
    project.run_build("--target", "t_update")
    assert "--target=onnxruntime" in ctest(project, "--verbose")
    write(project.source / "p.yaml", "passes: [{include: default}]")
    assert "regression: inference/main: larger" in ctest(project, succeeds=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("MODELS a.onnx", "give BASELINE"),
        ("BASELINE b.json MODELS none.onnx", "does not exist"),
        ("BASELINE b.json DIRECTORY empty", "there are no models"),
        ("BASELINE b.json MODELS a.onnx SIZES 10", "SIZES is for generated graphs"),
        ("BASELINE b.json INFERENCE", "INFERENCE needs MODELS or DIRECTORY"),
        ("BASELINE b.json REPETITIONS 0", "REPETITIONS takes a number"),
        ("BASELINE b.json THRESHOLD lots", "THRESHOLD takes a percentage"),
        ("BASELINE b.json VERIFY", 'unknown argument "VERIFY"'),
    ],
)
def test_wrong_arguments(one_project, arguments, message):
    write_model(one_project.source / "a.onnx")
    (one_project.source / "empty").mkdir()
    one_project.write_lists(f"onnx_benchmark(t {arguments})")
    output = " ".join(one_project.configure(succeeds=False).split())
    assert "onnx_benchmark(t):" in output
    assert message in output


def test_a_tool_without_the_benchmark_program(one_project, tmp_path):
    write(tmp_path / "onnxmill", "")
    one_project.write_lists("onnx_benchmark(t BASELINE b.json)")
    output = one_project.configure(f"-DONNXMILL_EXECUTABLE={tmp_path}/onnxmill", succeeds=False)
    assert "comes without onnxmill-bench" in " ".join(output.split())


def test_the_example(one_project):
    one_project.source = ROOT / "examples/cmake"
    one_project.configure()
    assert "Compared 4 benchmarks." in ctest(one_project, "--verbose")
