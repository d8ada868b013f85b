"""Tests against onnx 1.24, which cannot share an environment with the libonnx that the project is built on."""

import json
import os
import subprocess
from pathlib import Path

import onnx
import pytest

PYTHON = os.environ.get("ONNXMILL_TEST_NEWEST_ONNX")
pytestmark = pytest.mark.skipif(not PYTHON, reason="ONNXMILL_TEST_NEWEST_ONNX names no Python with onnx 1.24")


def run_in_newest(*arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run([PYTHON, *map(str, arguments)], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_tables_have_all_that_libonnx_lacks():
    known = json.dumps([(s.name, s.since_version) for s in onnx.defs.get_all_schemas_with_history() if not s.domain])
    run_in_newest(
        "-c",
        f"from operators import tables as t; t.check_recent_signatures(set(map(tuple, {known}))); t.check_foreign_signatures()",
    )


def test_no_node_test_comes_out_wrong(onnxmill, tmp_path):
    run_in_newest("-m", "operators.node_tests", onnxmill.path, tmp_path)
