"""Follows docs/rules.md, as a reader would who has only an installed onnxmill."""

import json
import os
import re

import jsonschema
import onnx
import pytest
import yaml
from consumers import run, write
from docs.manual import PAGES

pytest_plugins = ["consumers"]

(PAGE,) = (page for page in PAGES if page.name == "docs/rules.md")
RULE_FILES = [block for block in PAGE.blocks_in("yaml") if "rules" in yaml.safe_load(block.text)]


def test_the_tutorial_ends_in_a_build_with_a_tested_rule(prefix, tmp_path):
    environment = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}

    def shell(script, succeeds=True):
        return run("bash", "-euc", script, cwd=tmp_path, env=environment, succeeds=succeeds)

    printed = ""
    for block in PAGE.blocks:
        if block.file_name:
            write(tmp_path / block.file_name, block.text)
        elif block.language == "sh":
            printed += shell(block.text)
    assert re.search(r"softsign +passed", printed) and "100% tests passed" in printed
    (output,) = (tmp_path / "app").rglob("net.onnx")
    assert [node.op_type for node in onnx.load(output).graph.node] == ["Softsign"]

    write(tmp_path / "house.yaml", (tmp_path / "house.yaml").read_text().replace("Softsign(x)", "Tanh(x)"))
    assert "verification failed" in shell("cmake --build app", succeeds=False)
    assert "the rule softsign failed" in shell("ctest --test-dir app --output-on-failure", succeeds=False)


@pytest.mark.parametrize("block", RULE_FILES, ids=lambda block: block.place)
def test_a_rule_of_the_manual_is_right(onnxmill, tmp_path, block):
    jsonschema.validate(yaml.safe_load(block.text), json.loads(onnxmill("rules", "--schema").stdout))
    (tmp_path / "rules.yaml").write_text(block.text)
    for rule in json.loads(onnxmill("rules", tmp_path / "rules.yaml", "--json").stdout)["rules"]:
        assert rule["models"] > 0 or "com.acme" in rule["reason"], rule
