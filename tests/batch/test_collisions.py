"""Nothing is written twice, and nothing over an input."""

import os
from pathlib import Path

import numpy as np
import pytest
from batch.zoos import contents, statuses_in, weight_of, write, write_model, write_zoo


def outputs(*templates):
    stages = "".join(f'  s{i}: {{passes: [], output: "{template}"}}\n' for i, template in enumerate(templates))
    return write("pipeline.yaml", f"version: 1\nstages:\n{stages}")


def assert_refused(run, *arguments, naming):
    before = contents(".")
    message = run(*arguments, status=2).stderr
    for text in naming:
        assert text in message
    assert contents(".") == before
    assert not list(Path().rglob(".onnxmill*"))


def test_two_models_with_one_name(run):
    write_zoo("x/model.onnx", "y/model.onnx")
    naming = ["zoo/x/model.onnx", "zoo/y/model.onnx", "out/model.onnx", "--base-dir"]
    assert_refused(run, "zoo/x", "zoo/y", "-o", "out", naming=naming)


@pytest.mark.parametrize("shard", ["1/2", "2/2"])
def test_two_stages_on_different_models_whichever_shard_has_them(run, shard):
    write_zoo("a.onnx", "a.half.onnx")
    pipeline = outputs("{stem}.onnx", "{stem}.half.onnx")
    naming = ["zoo/a.onnx (stage s1)", "zoo/a.half.onnx (stage s0)", "out/a.half.onnx"]
    assert_refused(run, "zoo", "-o", "out", "-p", pipeline, "--shard", shard, naming=naming)


def test_a_model_and_a_side_file(run):
    write_zoo("a.onnx", "a.onnx.data")
    assert_refused(run, "zoo/a.onnx", "zoo/a.onnx.data", "-o", "out", naming=["the side file of zoo/a.onnx"])


def test_a_file_and_a_folder(run):
    write_zoo("x/a.onnx", "y/a.onnx/b.onnx")
    assert_refused(run, "zoo/x", "zoo/y", "-o", "out", naming=["out/a.onnx", "folder"])


def test_two_folders_of_the_output_that_are_one(run):
    write_zoo("x/a.onnx", "y/a.onnx")
    Path("out/x").mkdir(parents=True)
    Path("out/y").symlink_to("x")
    assert_refused(run, "zoo", "-o", "out", naming=["would both be written"])


def test_two_extra_files(run):
    write_zoo("x/a.onnx", "y/b.onnx")
    write("zoo/x/config.json", "1")
    write("zoo/y/config.json", "2")
    assert_refused(run, "zoo/x", "zoo/y", "-o", "out", "--copy-extra", naming=["out/config.json"])


@pytest.mark.parametrize("out", ["zoo", "zoo/a.onnx", "alias", "zoo/missing/.."])
def test_an_output_that_is_the_input(run, out):
    write_zoo("a.onnx")
    Path("alias").symlink_to("zoo")
    assert_refused(run, "zoo/a.onnx", "-o", out, naming=["would replace the input zoo/a.onnx"])


def test_an_input_that_is_a_link_to_the_output(run):
    write_model("out/a.onnx")
    Path("a.onnx").symlink_to("out/a.onnx")
    assert_refused(run, "a.onnx", "-o", "out", naming=["would replace the input"])


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_output_that_is_a_link_to_the_input_is_replaced_harmlessly(run, link):
    before = write_model("zoo/a.onnx").read_bytes()
    Path("out").mkdir()
    link(Path("zoo/a.onnx").absolute(), "out/a.onnx")
    run("zoo", "-o", "out")
    assert Path("zoo/a.onnx").read_bytes() == before != Path("out/a.onnx").read_bytes()


def test_a_side_file_that_holds_the_weights_of_an_input(run):
    write_model("original.onnx", side_file="model.onnx.data")
    assert_refused(run, "original.onnx", "-o", "model.onnx", naming=["model.onnx.data holds the weights"])


def test_a_side_file_that_is_a_link_into_the_output(run):
    write_model("zoo/a.onnx", side_file="w.bin")
    Path("out").mkdir()
    Path("zoo/w.bin").rename("out/a.onnx.data")
    Path("zoo/w.bin").symlink_to("../out/a.onnx.data")
    assert "holds the model's weights" in run("zoo", "-o", "out", "--trust", "zoo", status=1).stderr
    assert list(contents("out")) == ["a.onnx.data"]


def test_a_copy_over_the_weights_of_an_input(run):
    write_model("out/a.onnx", side_file="w.bin")
    write("more/w.bin", "something else")
    arguments = ["out/a.onnx", "more", "-o", "out", "--copy-extra", "-p", outputs("{stem}.small.onnx")]
    assert_refused(run, *arguments, naming=["out/w.bin holds the weights of the input out/a.onnx"])


READ = ["zoo/a.onnx", "zoo/w.bin", "zoo/b.model", "zoo/unselected.bin", "list", "pipeline.yaml", "part.yaml", "in.npz"]


@pytest.fixture
def reading():
    """The arguments of a run that reads a file of every kind."""
    write_model("zoo/a.onnx", side_file="w.bin")
    write_model("zoo/b.model")
    write_model("zoo/c.onnx", side_file="unselected.bin")
    write("list", "zoo\nzoo/b.model\n")
    write("part.yaml", "passes: []\n")
    write("pipeline.yaml", "passes: [{include: part.yaml}]\nverify: {data: in.npz}\n")
    np.savez("in.npz", x=np.ones(512, np.float32))
    return ["run", "@list", "-o", "out", "-p", "pipeline.yaml", "--exclude", "c.onnx"]


@pytest.mark.parametrize("flag", ["--report", "--html", "--trace", "--depfile"])
def test_a_report_over_an_input(onnxmill, reading, flag):
    for index, file in enumerate(READ):
        Path(f"link{index}").symlink_to(file)
        for path in (file, f"link{index}"):
            assert_refused(onnxmill, *reading, flag, path, naming=[file])


@pytest.mark.parametrize("flag", ["--report", "--html", "--trace", "--depfile"])
def test_a_report_that_is_a_hard_link_to_an_input_is_replaced_harmlessly(onnxmill, flag):
    write_model("zoo/a.onnx", side_file="w.bin")
    before = contents("zoo")
    for file in before:
        os.link(f"zoo/{file}", "link")
        onnxmill("run", "zoo", "-o", "out", "-p", "minimal", "--force", flag, "link")
        assert contents("zoo") == before and "a.onnx" in Path("link").read_text()
        os.remove("link")


def test_a_report_is_written_where_its_symlink_leads(onnxmill):
    write_zoo("a.onnx")
    Path("latest").symlink_to("reports/1.json")
    for status in ("ok", "up_to_date"):
        onnxmill("run", "zoo", "-o", "out", "--report", "latest")
        assert Path("latest").is_symlink() and statuses_in("reports/1.json") == {"out/a.onnx": status}
    error = onnxmill("run", "zoo", "-o", "out", "--report", "reports/1.json", "--depfile", "latest", status=2).stderr
    assert "another report has the same path" in error


@pytest.mark.parametrize("flag", ["-o", "--html"])
def test_a_merged_report_over_one_of_its_parts(onnxmill, flag):
    write_zoo("a.onnx")
    onnxmill("run", "zoo", "-o", "out.d", "--no-state", "--report", "part")
    Path("link").symlink_to("part")
    for path in ("./part", "link"):
        assert_refused(onnxmill, "report", "part", flag, path, naming=["it is the input part"])


def test_outputs_may_lie_beside_their_inputs(run):
    write_model("zoo/a.onnx", side_file="a.onnx.data")
    arguments = ["zoo", "-o", "zoo", "-p", outputs("{dir}/{stem}.small.onnx"), "--exclude", "*.small.onnx"]
    run(*arguments)
    run(*arguments, "--force")
    run(*arguments, "--no-state")
    assert weight_of("zoo/a.small.onnx") == weight_of("zoo/a.onnx")
