"""Help, usage errors, `passes`, `pipelines` and `inspect`."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

ROOT = Path(__file__).parents[2]
COMMANDS = ["run", "verify", "check", "inspect", "diff", "report", "passes", "pipelines", "targets", "rules"]


def test_version_is_the_projects(onnxmill):
    version = re.search(r"project\(OnnxMill VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert onnxmill("--version").stdout == f"onnxmill {version}\n"


def test_help_lists_the_commands(onnxmill):
    assert re.findall(r"^  ([a-z]+)  +[A-Z]", onnxmill("--help").stdout, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_that_fits(onnxmill, command):
    text = onnxmill(command, "--help").stdout
    assert f"Usage: onnxmill {command} " in text
    assert max(map(len, text.splitlines())) <= 100
    assert onnxmill("help", command).stdout == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is required"),
        (["rnu"], 'did you mean "run"?'),
        (["run", "a", "--outptu", "b"], 'unknown option --outptu; did you mean "--output"?'),
        (["run", "a"], "--output is required; see `onnxmill run --help`"),
        (["run", "a", "-o", "b", "-j", "many"], '--jobs: expected a number from 1 up, not "many"'),
        (["run", "a", "-o", "b", "-p", "defualt"], 'did you mean "default"?'),
        (["run", "a", "-o", "b", "-o", "c"], "--output is given more than once"),
        (["run", "a", "-o"], "--output needs a value"),
        (["inspect"], "MODEL is required"),
        (["passes", "fold_constants", "extra"], 'unexpected argument "extra"'),
        (["passes", "fold_constant"], 'error: unknown pass "fold_constant"; did you mean "fold_constants"?'),
        (["pipelines", "--json"], "name a pipeline"),
        (["pipelines", "gone.yaml"], "gone.yaml: No such file"),
        (["pipelines", "."], "Is a directory"),
    ],
)
def test_wrong_usage(onnxmill, arguments, message):
    result = onnxmill(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_repeatable_option_takes_one_value_at_a_time(onnxmill):
    drawing = onnxmill("pipelines", "--skip", "lift_constants", "--skip=fold_constants", "minimal").stdout
    assert drawing.splitlines()[1:-1] == ["  - eliminate_dead_code"]


def test_passes_lists_every_pass(onnxmill):
    names = re.findall(r"^ONNXMILL_PASS\(\w+, (\w+)\)", (ROOT / "toolkit/passes/passes.def").read_text(), re.MULTILINE)
    assert re.findall(r"^  (\w+)  ", onnxmill("passes").stdout, re.MULTILINE) == names


def test_a_pass_is_described_with_options_and_example(onnxmill):
    text = onnxmill("passes", "fold_constants").stdout
    assert "skip_const_by_size: a whole number" in text
    assert "`minimal`" in text
    before, after = text.split("\nBefore\n")[1].split("\nAfter fold_constants\n")
    assert after.count("(") < before.count("(")


@pytest.mark.parametrize("file", sorted((ROOT / "pipelines").glob("*.yaml")), ids=lambda file: file.stem)
def test_built_in_pipelines_are_their_files(onnxmill, file):
    assert re.search(rf"^{file.stem} +[A-Z].*\.$", onnxmill("pipelines").stdout, re.MULTILINE)
    assert onnxmill("pipelines", file.stem, "--yaml").stdout == file.read_text()
    assert onnxmill("pipelines", file.stem).stdout == onnxmill("pipelines", file).stdout


INSPECTED = """
<ir_version: 10, opset_import: ["": 21, "acme": 2], producer_name: "maker", metadata_props: ["licence": "MIT"]>
g (float[N,?,4] x, bool c, seq(int64[2]) s, float[1] bias = {0}) => (float[] y) {
    t = acme.Frob(x, w)
    y = If(c) <then_branch = a () => (float[] u) { u = Relu(t) }, else_branch = b () => (float[] v) { v = Relu(x) }>
}
"""


@pytest.fixture
def inspected(tmp_path):
    model = onnx.parser.parse_model(INSPECTED)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros(1024, np.float16), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights.bin")
    return tmp_path / "m.onnx"


def test_inspect_as_json(onnxmill, inspected):
    (model,) = json.loads(onnxmill("inspect", "--json", inspected).stdout)["models"]
    assert model == {
        "path": str(inspected),
        "error": None,
        "ir_version": 10,
        "opsets": {"ai.onnx": 21, "acme": 2},
        "producer_name": "maker",
        "producer_version": "",
        "inputs": [
            {
                "name": "x",
                "type": "float[N,?,4]",
                "element_type": "float",
                "shape": ["N", None, 4],
                "has_default": False,
            },
            {"name": "c", "type": "bool", "element_type": "bool", "shape": [], "has_default": False},
            {"name": "s", "type": "seq(int64[2])", "element_type": None, "shape": None, "has_default": False},
            {"name": "bias", "type": "float[1]", "element_type": "float", "shape": [1], "has_default": True},
        ],
        "outputs": [{"name": "y", "type": "float[]", "element_type": "float", "shape": None}],
        "nodes": 4,
        "functions": 0,
        "operators": {"If": 1, "Relu": 2, "acme::Frob": 1},
        "weight_bytes": 2052,
        "weight_bytes_by_type": {"float": 4, "float16": 2048},
        "bytes": inspected.stat().st_size + 2048,
        "side_files": [str(inspected.with_name("weights.bin"))],
        "metadata": {"licence": "MIT"},
    }


def test_inspect_as_text(onnxmill, inspected):
    lines = [" ".join(line.split()) for line in onnxmill("inspect", inspected).stdout.splitlines()]
    for line in ["Opsets acme 2, ai.onnx 21", "Weights 2.0 KiB (float 4 B, float16 2.0 KiB)", "x float[N,?,4]"]:
        assert line in lines
    assert lines[lines.index("Operators") + 1] == "Relu 2"


def test_inspect_carries_on_after_a_broken_model(onnxmill, inspected, tmp_path):
    broken = tmp_path / "broken.onnx"
    broken.write_bytes(b"\xff" * 64)
    result = onnxmill("inspect", "--json", broken, inspected, status=1)
    first, second = json.loads(result.stdout)["models"]
    assert result.stderr == f"error: {broken}: {first['error']}\n"
    assert second["nodes"] == 4
