import json

import pytest

from .models import save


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
