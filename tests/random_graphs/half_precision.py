"""Judges a conversion to float16. ONNX Runtime computes most of it in float32, so onnx's reference runs it too."""

import dataclasses
import warnings

import numpy as np
from onnx.reference import ReferenceEvaluator
from runtime import load_in_runtime

from .judge import compare, difference, faulty_optimizers
from .values import F16, TOLERANCES


def difference_in_float16(want, got, _tolerance):
    """Errors count against an output's largest number, since the others may be differences of such numbers."""
    if want.dtype.kind != "f" or want.shape != got.shape:
        return difference(want, got, 0)
    largest = max(np.abs(want[np.isfinite(want)]).max(initial=0), want.dtype.type(1))
    return difference(want / largest, got / largest, TOLERANCES[F16])


def difference_in_reference(want, got, tolerance):
    """The reference gives the scalars that a Loop stacks an axis too many."""
    return difference_in_float16(want, got.reshape(want.shape) if got.size == want.size else got, tolerance)


def check_in_float16(case, expected, model, as_deployed=False):
    def in_runtime():
        return load_in_runtime(model, as_deployed, faulty_optimizers(case, model))

    if (finding := compare(case, expected, in_runtime, difference_in_float16)) or as_deployed:
        return finding
    with warnings.catch_warnings(action="ignore"):
        # The reference lacks old operators, and has faults of its own. Only where it gets the original right does it count.
        if compare(case, expected, lambda: ReferenceEvaluator(case.model), difference):
            return None
        finding = compare(case, expected, lambda: ReferenceEvaluator(model), difference_in_reference)
    return finding and dataclasses.replace(
        finding, kind=f"{finding.kind} in true float16", unusable=finding.kind != "wrong"
    )
