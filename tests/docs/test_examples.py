"""Runs the commands and the pipelines that the manual shows. docs/development.md gives the rules for a new block."""

import json
import os
import re
import shutil
import subprocess

import jsonschema
import numpy as np
import onnx
import pytest
import yaml
from docs.manual import GUIDES, PAGES, ROOT

# It has every name that a pipeline of the manual mentions.
MODEL = """
<ir_version: 10, opset_import: ["": 18], metadata_props: ["labels": "a,b"]>
g (int64[batch,sequence] input_ids, float[batch,3,rows,columns] image) => (float[batch] pooled, float[batch,3,1,1] tint) {
    embeddings = Cast<to = 1>(input_ids)
    features = Sin(embeddings)
    axes = Constant<value = int64[1] {1}>()
    pooled = ReduceMean<keepdims = 0>(features, axes)
    tint = GlobalAveragePool(image)
}
"""
OTHER_LANGUAGES = {"", "cmake", "cpp", "json", "python", "starlark", "text"}
LOOKS_LIKE_A_COMMAND = re.compile(r"(\$ )?(\w+=\S* )*(\./dev|(build/bin/)?onnxmill(-\w+)?) [a-z-]")


def uses_dev(command):
    """`./dev` builds and installs, so test_references.py checks such a line instead."""
    return "./dev " in command


def script_of(block):
    return "" if block.why_not_run else "\n".join(line for line in block.commands() if not uses_dev(line))


def save_files_of(page, folder):
    for block in page.blocks:
        if block.file_name:
            (folder / block.file_name).write_text(block.text)


def is_a_pipeline(block):
    """A named file is run by its page's commands, and rules by tests/rules."""
    return not block.why_not_run and not block.file_name and "rules" not in yaml.safe_load(block.text)


@pytest.fixture(scope="session")
def template(onnxmill, tmp_path_factory):
    """What a reader of the manual is taken to have."""
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples", symlinks=True)
    for zoo in ("models", "zoo"):
        (folder / zoo).mkdir()
        shutil.copy(ROOT / "examples/models/distilbert_ts17.onnx", folder / zoo / "model.onnx")
    for name in ("model.onnx", "a.onnx", "b.onnx", "zoo/tiny.onnx"):
        onnx.save(onnx.parser.parse_model(MODEL), folder / name)
    (folder / "models.txt").write_text("zoo/model.onnx\nzoo/tiny.onnx\n")
    (folder / "mobile.yaml").write_text(PAGES[0].blocks_in("yaml")[0].text)
    for report, shard in [("report.json", "1/1"), ("shard-1.json", "1/2"), ("shard-2.json", "2/2")]:
        onnxmill("run", "zoo", "-o", "earlier", "--shard", shard, "--report", report, cwd=folder)
    (folder / "build").mkdir()
    (folder / "build/bin").symlink_to(onnxmill.path.parent)
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in GUIDES and any(map(script_of, page.blocks_in("sh")))],
    ids=lambda page: page.name,
)
def test_the_commands_of_a_page_succeed_in_order(onnxmill, template, tmp_path, page):
    folder = shutil.copytree(template, tmp_path / "work", symlinks=True)
    environment = {**os.environ, "PATH": f"{onnxmill.path.parent}:{os.environ['PATH']}", "SLURM_ARRAY_TASK_ID": "1"}
    save_files_of(page, folder)
    for block in page.blocks_in("sh"):
        command = ["bash", "-euxo", "pipefail", "-c", script_of(block)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{block.place}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize(
    "block",
    [block for page in PAGES for block in page.blocks_in("yaml") if is_a_pipeline(block)],
    ids=lambda block: block.place,
)
def test_a_pipeline_fits_the_schema_and_runs(onnxmill, tmp_path, block):
    is_whole = {"passes", "stages"} & set(yaml.safe_load(block.text))
    text = block.text if is_whole else "passes: [{include: default}]\n" + block.text
    jsonschema.Draft7Validator(json.loads(onnxmill("pipelines", "--schema").stdout)).validate(yaml.safe_load(text))

    (tmp_path / "pipeline.yaml").write_text(text)
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "model.onnx")
    (tmp_path / "samples").mkdir()
    np.savez(tmp_path / "samples/model.npz", input_ids=np.ones((1, 128), np.int64), image=np.ones((1, 3, 4, 4), "f"))
    done = onnxmill("run", "model.onnx", "-o", "out", "-p", "pipeline.yaml", cwd=tmp_path)
    outputs = list(tmp_path.glob("out/**/*.onnx"))
    assert outputs and "warning" not in done.stderr
    for output in outputs:
        onnx.checker.check_model(output, full_check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_by_its_label(page):
    assert "```" not in page.prose, "a fence is not closed"
    for block in page.blocks:
        if block.language in ("sh", "yaml"):
            continue
        assert block.language in OTHER_LANGUAGES, f"{block.place}: label commands `sh` and pipelines `yaml`"
        for line in block.commands():
            assert not LOOKS_LIKE_A_COMMAND.match(line), f"{block.place}: label it `sh`"
            assert not line.startswith(("passes:", "stages:")), f"{block.place}: label it `yaml`"
