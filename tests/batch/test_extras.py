"""--copy-extra."""

import os
from pathlib import Path

import pytest
from batch.zoos import TREE, contents, names, touch, weight_of, write, write_model


@pytest.fixture(autouse=True)
def folder(in_own_directory):
    write_model("zoo/onnx/model.onnx", side_file="model.onnx_data")
    write_model("zoo/onnx/other.onnx", side_file="tensors/w")
    write("blobs/1234", "vocabulary")
    Path("zoo/tokenizer.json").symlink_to("../blobs/1234")
    write("zoo/onnx/config.json", "{}")
    write("zoo/.gitattributes", "")
    write("zoo/.git/HEAD", "main")
    os.mkfifo("zoo/pipe")


EXTRAS = [".gitattributes", "onnx/config.json", "tokenizer.json"]
MODEL = ["onnx/model.onnx", "onnx/model.onnx.data"]
OTHER = ["onnx/other.onnx", "onnx/other.onnx.data"]


def test_other_files_are_mirrored_but_not_the_weights_of_the_inputs(run):
    for _ in range(2):
        run("zoo", "-o", "out", "--copy-extra")
        assert names("out") == sorted(EXTRAS + MODEL + OTHER)
    assert Path("out/tokenizer.json").read_text() == "vocabulary" and not Path("out/tokenizer.json").is_symlink()
    assert weight_of("out/onnx/other.onnx") == (1, 512)


def test_include_chooses_among_models_and_exclude_among_all(run):
    run("zoo", "-o", "out", "--copy-extra", "--include", "model.onnx", "--exclude", ".git*")
    assert names("out") == sorted(EXTRAS[1:] + MODEL)


def test_only_what_changed_is_copied_again(run):
    run("zoo", "-o", "out", "--copy-extra")
    inodes = {name: os.stat(f"out/{name}").st_ino for name in names("out")}
    touch(write("blobs/1234", "new words"))
    write("out/onnx/config.json", "altered")
    run("zoo", "-o", "out", "--copy-extra")
    assert [name for name in names("out") if os.stat(f"out/{name}").st_ino != inodes[name]] == EXTRAS[1:]
    assert [contents("out")[name] for name in EXTRAS[1:]] == [b"{}", b"new words"]


def test_each_mirror_of_a_tree_gets_them(run):
    run("zoo", "-o", "out", "--copy-extra", "-p", write("tree.yaml", TREE))
    assert names("out/trimmed") == sorted(EXTRAS + MODEL + OTHER)
    assert set(EXTRAS) < set(names("out"))


def test_a_file_that_cannot_be_copied_is_named(run):
    os.remove("blobs/1234")
    assert "zoo/tokenizer.json" in run("zoo", "-o", "out", "--copy-extra", status=1).stderr
    assert names("out") == sorted(EXTRAS[:2] + MODEL + OTHER)


def test_a_dry_run_copies_nothing(run):
    assert "out/tokenizer.json" in run("zoo", "-o", "out", "--copy-extra", "--dry-run", "-v").stderr
    assert not Path("out").exists()
