"""Checks an optimized model against its original, in a process that ONNX Runtime may bring down."""

import dataclasses
import faulthandler
import os
import pickle
import signal

import numpy as np
import onnx
from runtime import all_nodes, load_in_runtime

from .values import F16, F64, shape_on

SECONDS_PER_CASE = 120


@dataclasses.dataclass(frozen=True)
class Finding:
    """A fault of onnxmill, or if `unusable` the reason why a case says nothing about it."""

    kind: str
    detail: str
    unusable: bool = False


def run_original(case):
    """The outputs on each feed, which must have the shapes that the generator worked out."""
    onnx.checker.check_model(case.model, full_check=True)
    session = load_in_runtime(case.model)
    results = [session.run(None, feed) for feed in case.feeds]
    for index, outputs in enumerate(results):
        for output, array in zip(case.model.graph.output, outputs, strict=True):
            planned = shape_on(index, case.values[output.name].dims)
            if array.shape != planned:
                raise ValueError(f"{output.name} has shape {array.shape}, not {planned}")
    return results


def difference(want, got, tolerance):
    if (want.dtype, want.shape) != (got.dtype, got.shape):
        return f"is {got.dtype}{list(got.shape)} instead of {want.dtype}{list(want.shape)}"
    if want.tobytes() == got.tobytes():
        return None
    same = want == got
    if want.dtype.kind == "f":
        same = np.isclose(got.astype(np.float64), want.astype(np.float64), tolerance, tolerance, equal_nan=True)
    if same.all():
        return None
    return f"differs in {np.sum(~same)} of {same.size}: {got[~same][:4]} instead of {want[~same][:4]}"


def interface(model):
    defaults = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else ()
    inputs = [(value.name, value.type) for value in model.graph.input if value.name not in defaults]
    return inputs, [value.name for value in model.graph.output]


def check_optimized(case, expected, model_bytes, check):
    model = onnx.load_from_string(model_bytes)
    try:
        onnx.checker.check_model(model_bytes, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return Finding("invalid", str(error))
    if interface(model) != interface(case.model):
        return Finding("interface", "the inputs or outputs changed")
    return check(case, expected, model)


def has_scalar_swish(model):
    """A Sigmoid of a product, one of whose factors is an input without axes."""
    scalars = {value.name for value in model.graph.input if not value.type.tensor_type.shape.dim}
    nodes = list(all_nodes(model))
    products = {node.output[0] for node in nodes if node.op_type == "Mul" and scalars.intersection(node.input)}
    return any(node.op_type == "Sigmoid" and node.input[0] in products for node in nodes)


def has_float16_batch_transpose(case):
    perms = [list(item.ints) for node in all_nodes(case.model) for item in node.attribute if item.name == "perm"]
    return any(value.dtype == F16 for value in case.values.values()) and any(
        len(perm) > 2 and perm[:-2] == list(range(1, len(perm) - 1)) for perm in perms
    )


def faulty_optimizers(case, model):
    """Those of the runtime's optimizations that break on what the case holds; docs/development.md says how."""
    values = case.values.values()
    is_empty = any(0 in value.dims for value in [*values, *model.graph.initializer])
    holds = {
        "QuickGeluFusion": any(value.dtype == F64 for value in values) or has_scalar_swish(model),
        "NoopElimination": is_empty,
        "ReshapeFusion": is_empty,
        "MatMulAddFusion": is_empty,
        "MatmulTransposeFusion": has_float16_batch_transpose(case),
    }
    return [name for name, applies in holds.items() if applies]


def check_results(case, expected, model, as_deployed=False):
    return compare(
        case, expected, lambda: load_in_runtime(model, as_deployed, faulty_optimizers(case, model)), difference
    )


def compare(case, expected, load, differ):
    try:
        session = load()
        actual = [session.run(None, feed) for feed in case.feeds]
    except Exception as error:  # The runtime's exceptions have no base of their own.
        return Finding("does not run", str(error))
    for index, results in enumerate(zip(expected, actual, strict=True)):
        for output, want, got in zip(case.model.graph.output, *results, strict=True):
            if text := differ(want, got, case.values[output.name].tolerance):
                return Finding("wrong", f"on feed {index}, {output.name} {text}")
    return None


def _judge_in_child(pairs, pipe, check):
    """Before each step it sends what will hold if it dies there, and after each case the finding."""

    def send(is_final, finding):
        pickle.dump((is_final, finding), pipe)
        pipe.flush()

    faulthandler.disable()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    for case, model_bytes in pairs:
        signal.alarm(SECONDS_PER_CASE)
        send(False, Finding("original", "the runtime crashed", unusable=True))
        try:
            expected = run_original(case)
        except Exception as error:
            send(True, Finding("original", str(error), unusable=True))
            continue
        send(False, Finding("does not run", "the runtime crashed"))
        finding = None if model_bytes is None else check_optimized(case, expected, model_bytes, check)
        if model_bytes is not None and not finding:
            # The runtime's optimizations have faults of their own. Only where they spare the original do they count.
            send(False, None)
            if not check_results(case, expected, case.model, as_deployed=True):
                send(False, Finding("does not run as deployed", "the runtime crashed"))
                finding = check(case, expected, onnx.load_from_string(model_bytes), as_deployed=True)
                finding = finding and dataclasses.replace(finding, kind=f"{finding.kind} as deployed")
        send(True, finding)


def judge(pairs, check=check_results):
    """A Finding or None for each pair of a case and its optimized bytes. Without those, only the case is checked."""
    findings = []
    while len(findings) < len(pairs):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                _judge_in_child(pairs[len(findings) :], os.fdopen(writer, "wb"), check)
            finally:
                os._exit(0)
        os.close(writer)
        is_final, finding = False, Finding("judge", "it ended before its first case")
        with os.fdopen(reader, "rb") as pipe:
            while pipe.peek(1):
                is_final, finding = pickle.load(pipe)
                if is_final:
                    findings.append(finding)
        os.waitpid(child, 0)
        if not is_final:
            findings.append(finding)
    return findings
