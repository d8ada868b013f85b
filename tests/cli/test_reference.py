"""The reference page and the JSON Schema, which are generated from the pass records."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/pipelines.md").read_text()


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("docs/passes.md", ["passes", "--markdown"]),
        ("docs/pipeline.schema.json", ["pipelines", "--schema"]),
        ("docs/rules.schema.json", ["rules", "--schema"]),
        ("docs/target.schema.json", ["targets", "--schema"]),
    ],
)
def test_a_generated_file_is_current(onnxmill, pytestconfig, file, command):
    text = onnxmill(*command).stdout
    if pytestconfig.getoption("--regenerate"):
        (ROOT / file).write_text(text)
    is_current = (ROOT / file).read_text() == text
    assert is_current, f"{file} is stale; run `./dev exec pytest tests/cli -k generated --regenerate`"


@pytest.fixture
def schema(onnxmill):
    schema = json.loads(onnxmill("pipelines", "--schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_built_in_pipelines_fit_the_schema(schema):
    for file in (ROOT / "pipelines").glob("*.yaml"):
        schema.validate(yaml.safe_load(file.read_text()))


def test_the_manual_names_every_key(schema):
    definitions = schema.schema["definitions"]
    for part in [schema.schema, *(definitions[name] for name in ["stage", "override", "keep", "save"])]:
        assert [key for key in part["properties"] if f"`{key}`" not in MANUAL] == []


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("passes: [{fold_constants: {skip_const_by_size: 1e6}}]", True),
        ("passes: [{fold_constants: }]\nsave: {size_threshold: 1.5 MiB}\nverify: yes", True),
        ("passes: [{repeat: {passes: [fold_constants], max_rounds: 2}}]\nkeep: {ops: Relu}", True),
        ("passes: [&both [lift_constants, fold_constants], *both]", True),
        ("passes: [fold_constnats]", False),
        ("passes: [convert_opset]", False),
        ("passes: [{convert_opset: {target: 99}}]", False),
        ("passes: [{fold_constants: {skip_const_by_size: big}}]", False),
        ("passes: [{fold_constants: {nothing: 1}}]", False),
        ("passes: [{fold_constants: , lift_constants: }]", False),
        ("passes: []\nsave: {external_data: sometimes}", False),
        ("passes: []\nstages: {a: {output: a.onnx}}", False),
        ("stages: {a: {outptu: a.onnx}}", False),
        ("passes: []\noverrides: [{skip: [fold_constants]}]", False),
        ("version: 2\npasses: []", False),
    ],
)
def test_the_schema_agrees_with_the_tool(schema, bench, text, is_valid):
    assert schema.is_valid(yaml.safe_load(text)) == is_valid
    bench.draw(text, status=0 if is_valid else 2)
