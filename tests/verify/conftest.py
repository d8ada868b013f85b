import json
import subprocess
from pathlib import Path

import pytest

from .models import entries, save


@pytest.fixture
def verify(onnxmill, tmp_path):
    """Gives the verdict on two models, each a path or ONNX text. The second defaults to the first."""

    def run(a, b=None, *flags, verdict="passed"):
        b = b or a
        paths = [
            save(tmp_path / name, text) if isinstance(text, str) else text
            for name, text in [("a.onnx", a), ("b.onnx", b)]
        ]
        done = onnxmill("verify", *paths, "--json", *flags, status=0 if verdict == "passed" else 1)
        result = json.loads(done.stdout)["verification"]
        assert result["verdict"] == verdict, result["reason"]
        return result

    return run


@pytest.fixture
def run(onnxmill, tmp_path):
    """Runs a pipeline over `in/`, with the tool that has the passes of with_wrong_pass.cpp."""
    tool = Path(onnxmill.path).with_name("onnxmill-with-wrong-pass")

    def run_pipeline(pipeline, *flags, status=0):
        (tmp_path / "pipeline.yaml").write_text("version: 1\n" + pipeline)
        command = [tool, "run", "in", "-o", "out", "-p", "pipeline.yaml", "--report", "report.json", "--check-each"]
        done = subprocess.run([*command, *flags], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        done.entries = entries(tmp_path / "report.json") if status < 2 else None
        return done

    return run_pipeline
