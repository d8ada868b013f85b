"""Runs small models in one runtime. It is a program of its own, since a runtime may crash or hang on a model."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Feed = dict[str, Any]
Run = Callable[[Path, Feed], Any]
SECONDS_FOR_A_MODEL = 60


def onnxruntime() -> Run:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return lambda path, feed: ort.InferenceSession(path, options, ["CPUExecutionProvider"]).run(None, feed)[0]


def openvino() -> Run:
    from openvino import Core

    core = Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    return lambda path, feed: core.compile_model(str(path), "CPU", settings)(feed)[0].copy()


def opencv() -> Run:
    import cv2

    cv2.setNumThreads(1)

    def run(path: Path, feed: Feed) -> Any:
        net = cv2.dnn.readNetFromONNX(str(path))
        for name, value in feed.items():
            net.setInput(value, name)
        return net.forward("y").copy()

    return run


def tract() -> Run:
    from tract import onnx

    loader = onnx()
    return lambda path, feed: loader.load(str(path)).into_model().into_runnable().run([*feed.values()])[0].to_numpy()


RUNTIMES = {start.__name__: start for start in (onnxruntime, openvino, opencv, tract)}
TITLES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "opencv": "OpenCV", "tract": "tract"}


def label(runtime: str) -> str | None:
    """Its name and version, if it is installed."""
    for package in distributions():
        if package.name == runtime or package.name.startswith(f"{runtime}-python"):
            return f"{TITLES[runtime]} {'.'.join(package.version.split('.')[:3])}"
    return None


def run_all(runtime: str, jobs: list[tuple[bytes, Feed]]) -> list[Any]:
    """The output of each model, or None where the runtime fails."""
    results: list[Any] = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        while len(results) < len(jobs):
            (folder / "jobs").write_bytes(pickle.dumps(jobs[len(results) :]))
            (folder / "results").unlink(missing_ok=True)
            done = subprocess.run([sys.executable, __file__, runtime, folder], capture_output=True, check=False)
            if not (folder / "results").exists():
                raise SystemExit(f"{runtime} does not start: {done.stderr.decode(errors='replace')}")
            with (folder / "results").open("rb") as stream:
                while stream.peek(1):
                    results.append(pickle.load(stream))
            if len(results) < len(jobs):
                results.append(None)  # It died on this one.
    return results


def serve(runtime: str, folder: Path) -> None:
    run, path = RUNTIMES[runtime](), folder / "model.onnx"
    with (folder / "results").open("wb", buffering=0) as stream:
        for model, feed in pickle.loads((folder / "jobs").read_bytes()):
            path.write_bytes(model)
            signal.alarm(SECONDS_FOR_A_MODEL)
            try:
                result = run(path, feed)
            except Exception:  # Each runtime has errors of its own.
                result = None
            stream.write(pickle.dumps(result))


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
