"""Applies a rule, and checks what comes out."""

import subprocess

import onnx
from runtime import assert_as_valid, assert_same_results, random_feeds


def outputs_of_both_ways(bench, rule):
    """With --check-each every rule is tried, so that it gives its reason. Without it, the index picks the rules."""
    bench.apply(rule)
    plain = bench.root / "plain"
    subprocess.run([bench.onnxmill.path, "run", bench.models, "-o", plain, "-p", bench.pipeline], check=True)
    assert (plain / "m.onnx").read_bytes() == (bench.out / "m.onnx").read_bytes()
    return onnx.load(bench.models / "m.onnx"), onnx.load(bench.out / "m.onnx")


def assert_right(original, result):
    assert_as_valid(original, result)
    assert_same_results(original, result, random_feeds(original))
