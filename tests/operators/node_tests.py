"""Puts the node tests of the installed onnx through `default`, folding and conversion, and lists what comes out wrong.

    python -m operators.node_tests EXECUTABLE FOLDER [PART-OF-NAME...]

A result is judged by ONNX Runtime and by onnx's reference. Each has gaps and faults, so one of them must agree with
the expected values, and ONNX Runtime must not disagree where it got the original right.
"""

import json
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from eval.folding import difference
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator
from runtime import checker_error, load_in_runtime

RANDOM = ("bernoulli", "training_dropout")
# The pipeline, whether the inputs are made constant, and the least share of the models that must come out right.
ROUTES = {
    "default": ("default", False, 0.99),
    "folded": ("default", True, 0.99),
    "up": ([29], False, 0.98),
    "to_27": ([27], False, 0.9),
    "to_21": ([21], False, 0.85),
    "to_13": ([13], False, 0.75),
    "up_and_down": ([29, 18], False, 0.75),
}
LEAST_SHARE_FOLDED = 0.85


def plain(value):
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return None if value is None else np.asarray(value)


def flattened(values):
    return [
        x for value in values if value is not None for x in (flattened(value) if isinstance(value, list) else [value])
    ]


def as_text(array):
    return array.astype(str) if array.dtype.kind in "OU" else array


def judge(runner, model, feed, expected):
    """ "right", "cannot run", or how the results differ."""
    try:
        got = flattened(plain(list(runner(model).run(None, feed))))
    except Exception:  # Their errors share no narrower base.
        return "cannot run"
    if len(got) != len(expected):
        return f"{len(got)} results instead of {len(expected)}"
    return difference(map(as_text, expected), map(as_text, got), 1e-3) or "right"


def verdict(before, after, feed, expected):
    if (error := checker_error(after, full=True)) and not checker_error(before, full=True):
        return error
    in_runtime = judge(load_in_runtime, after, feed, expected)
    if in_runtime == "right":
        return in_runtime
    if in_runtime != "cannot run" and judge(load_in_runtime, before, feed, expected) == "right":
        return in_runtime
    in_reference = judge(ReferenceEvaluator, after, feed, expected)
    return in_runtime if in_reference == "cannot run" else in_reference


def with_constant_inputs(model, feed):
    fixed = onnx.ModelProto()
    fixed.CopyFrom(model)
    fixed.ir_version = max(model.ir_version, 4)
    rest = [value for value in model.graph.input if not value.type.HasField("tensor_type")]
    names = {value.name for value in rest}
    fixed.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in feed.items() if name not in names)
    del fixed.graph.input[:]
    fixed.graph.input.extend(rest)
    return fixed, {name: feed[name] for name in names}


def node_tests(parts):
    for case in collect_testcases():
        if not any(word in case.name for word in RANDOM) and any(part in case.name for part in parts or [""]):
            inputs, outputs = case.data_sets[0]
            feed = dict(zip((value.name for value in case.model.graph.input), plain(list(inputs)), strict=True))
            yield case.name, case.model, feed, flattened(plain(list(outputs)))


def run_route(executable, folder, pipeline, models):
    """Maps each name to its entry in the report."""
    (folder / "in").mkdir(parents=True)
    for name, model in models.items():
        onnx.save(model, folder / "in" / f"{name}.onnx")
    if pipeline != "default":
        passes = [{"convert_opset": {"target": target}} for target in pipeline]
        pipeline = folder / "pipeline.yaml"
        pipeline.write_text(json.dumps({"version": 1, "passes": passes}))
    options = ["-p", pipeline, "--no-state", "--check-each", "-q", "--report", folder / "report.json"]
    subprocess.run([executable, "run", folder / "in", "-o", folder / "out", *options], capture_output=True, check=False)
    return {Path(entry["input"]).stem: entry for entry in json.loads((folder / "report.json").read_text())["models"]}


def check_route(executable, folder, route, tests):
    pipeline, constant, least_share = ROUTES[route]
    cases = {
        name: (*(with_constant_inputs(model, feed) if constant else (model, feed)), expected)
        for name, model, feed, expected in tests
        if pipeline == "default" or "_expanded" not in name
    }
    entries = run_route(executable, folder, pipeline, {name: case[0] for name, case in cases.items()})
    counts, faults = Counter(), []
    for name, (model, feed, expected) in cases.items():
        if error := entries[name].get("error"):
            outcome = "refused" if pipeline != "default" and "converted" in error else error
        else:
            after = onnx.load(folder / "out" / f"{name}.onnx")
            is_same = after.graph == model.graph and after.opset_import == model.opset_import
            outcome = "right" if is_same else verdict(model, after, feed, expected)
            counts["no node left"] += all(node.op_type == "Identity" for node in after.graph.node)
        if outcome in ("right", "refused", "cannot run"):
            counts[outcome] += 1
        else:
            faults.append(f"{route}: {name}: {' '.join(outcome.split())[:300]}")
    print(f"{route}: {len(cases)} models, {dict(counts)}, {len(faults)} wrong")
    if counts["right"] < least_share * len(cases) or (
        constant and counts["no node left"] < LEAST_SHARE_FOLDED * len(cases)
    ):
        faults.append(f"{route}: too few came out right")
    return faults


def main(executable, folder, *parts):
    warnings.simplefilter("ignore")
    tests = list(node_tests(parts))
    faults = [fault for route in ROUTES for fault in check_route(executable, Path(folder) / route, route, tests)]
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
