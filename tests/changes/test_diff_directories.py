"""`onnxmill diff` on two directories."""

import json
import shutil
from pathlib import Path

import onnx
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples/models"


def save(path, body="y = Relu(x)", opset=21, rows="N"):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f'<ir_version: 10, opset_import: ["": {opset}]> g (float[{rows}] x) => (float[N] y) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), path)


@pytest.fixture
def folders(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    for name in ("same", "sub/edited", "converted", "fixed", "old"):
        save(a / f"{name}.onnx")
    save(b / "same.onnx")
    save(b / "sub/edited.onnx", "t = Neg(x)  y = Relu(t)")
    save(b / "converted.onnx", opset=18)
    save(b / "fixed.onnx", rows=4)
    save(b / "new.onnx")
    return a, b


def verdicts(table):
    return {line.split()[0]: line.split("  ")[-1].strip() for line in table.splitlines()[1:]}


def test_each_model_gets_a_row_that_says_where_it_differs(onnxmill, folders):
    assert verdicts(onnxmill("diff", *folders).stdout) == {
        "converted.onnx": "header",
        "fixed.onnx": "inputs",
        "new.onnx": "(only in B)",
        "old.onnx": "(only in A)",
        "same.onnx": "nothing",
        "sub/edited.onnx": "nodes",
    }


def test_all_shows_each_pair_as_it_would_be_shown_alone(onnxmill, folders):
    alone = onnxmill("diff", *(folder / "sub/edited.onnx" for folder in folders), "--all").stdout
    assert alone in onnxmill("diff", *folders, "--all").stdout
    assert alone not in onnxmill("diff", *folders).stdout


def test_json_holds_what_each_pair_gives_alone(onnxmill, tmp_path):
    onnxmill("run", EXAMPLES, "-o", tmp_path)
    entries = json.loads(onnxmill("diff", EXAMPLES, tmp_path, "--json").stdout)["models"]
    assert [entry["name"] for entry in entries] == sorted(path.name for path in EXAMPLES.glob("*.onnx"))
    for entry in entries:
        name = entry["name"]
        alone = json.loads(onnxmill("diff", EXAMPLES / name, tmp_path / name, "--json").stdout)
        assert entry | {"version": 1} == alone | {"name": name, "only_in": None, "error": None}


def test_a_bad_model_costs_one_row(onnxmill, folders):
    broken = folders[1] / "same.onnx"
    broken.write_bytes(b"\xff\xff")
    done = onnxmill("diff", *folders, "--json", status=1)
    entries = {entry["name"]: entry for entry in json.loads(done.stdout)["models"]}
    assert entries["same.onnx"]["error"].startswith(f"{broken}: ") and f"{broken}: " in done.stderr
    assert len(entries["sub/edited.onnx"]["nodes"]["came"]) == 1
    assert (entries["old.onnx"]["only_in"], entries["new.onnx"]["only_in"]) == ("a", "b")


def test_a_directory_within_the_other_is_not_searched_twice(onnxmill, folders):
    a, b = folders
    expected = onnxmill("diff", a, b).stdout
    assert onnxmill("diff", a, shutil.move(b, a / "out")).stdout == expected


def test_a_directory_equals_itself(onnxmill, folders):
    assert set(verdicts(onnxmill("diff", folders[0], folders[0]).stdout).values()) == {"nothing"}


def test_a_directory_and_a_file_are_refused(onnxmill, folders):
    a, b = folders
    assert f"{b} is a directory, but" in onnxmill("diff", a / "same.onnx", b, status=2).stderr
    assert "nowhere: No such file" in onnxmill("diff", a, b / "nowhere", status=2).stderr


def test_one_directory_may_be_empty(onnxmill, folders, tmp_path):
    empty = tmp_path / "empty"
    empty.mkdir()
    assert set(verdicts(onnxmill("diff", empty, folders[0]).stdout).values()) == {"(only in B)"}
    assert set(verdicts(onnxmill("diff", folders[0], empty).stdout).values()) == {"(only in A)"}
    assert "no models in" in onnxmill("diff", empty, empty, status=2).stderr
