import os
import tempfile

import pytest
from consumers import BUILD
from onnxmill import _program


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, for the package of this checkout and the program of its build. Nothing may be left in the
    folder for temporary files."""
    work, scratch = tmp_path / "work", tmp_path / "scratch"
    work.mkdir()
    scratch.mkdir()
    monkeypatch.setattr(_program, "PREFIX", BUILD)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.chdir(work)
    yield work
    assert os.listdir(scratch) == []
