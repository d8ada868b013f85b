import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


class Tool:
    """Calls the executable. `run` always validates the IR after each pass."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, status=0, **options):
        """Checks the exit status unless `status` is None. Other options go to `subprocess.run`."""
        command = [str(self.path), *map(str, arguments)]
        if command[1:2] == ["run"] and "--check-each" not in command:
            command.insert(2, "--check-each")
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, **options)
        assert status is None or done.returncode == status, f"status {done.returncode}\n{done.stdout}{done.stderr}"
        return done


def pytest_addoption(parser):
    parser.addoption("--regenerate", action="store_true", help="rewrite expectations and generated files")


@pytest.fixture(scope="session")
def onnxmill():
    return Tool(Path(os.environ.get("ONNXMILL", ROOT / "build/bin/onnxmill")).resolve())
