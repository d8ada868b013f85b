"""A small change to one layer of a real architecture is caught without data."""

from pathlib import Path

import pytest

from .mutations import NOTICEABLE, mutations

MODELS = sorted((Path(__file__).parents[2] / "examples/models").glob("*.onnx"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_noticeable_changes_are_caught(onnxmill, path):
    due = [trial for trial in mutations(onnxmill.path, path, layers=4) if trial[1] > NOTICEABLE]
    assert due
    assert [trial for trial in due if trial[2] != "failed"] == []
