"""Optimizes, converts, quantizes and verifies ONNX models.

    small = onnxmill.optimize(model, verify=True)

Each call starts the `onnxmill` program that this package holds. So nothing is loaded into Python that could clash with
onnx, onnxruntime or torch, a crash costs one call, and any number of threads may call at once.
"""

from onnxmill._calls import optimize, run, verify
from onnxmill._errors import Error, ModelWarning
from onnxmill._program import prefix
from onnxmill._reports import ModelResult, OutputFigures, PassResult, Progress, Report, Verdict

__version__ = "0.1.0"

__all__ = [
    "Error",
    "ModelResult",
    "ModelWarning",
    "OutputFigures",
    "PassResult",
    "Progress",
    "Report",
    "Verdict",
    "optimize",
    "prefix",
    "run",
    "verify",
]
