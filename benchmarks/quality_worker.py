"""Measures the error and the latency of a model against its original's, as both would be deployed.

A worker of worker.py.
"""

import functools
import time
from typing import Any

import numpy as np
import onnxruntime
from worker import Message, serve

ROUNDS = 3


def open_session(path: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


open_original = functools.lru_cache(maxsize=1)(open_session)


def seconds_of(session: Any, feed: dict[str, Any]) -> float:
    start = time.thread_time()
    session.run(None, feed)
    return time.thread_time() - start


def measure(job: Message) -> Message:
    """The error is that of the first output, on the worst set of inputs."""
    sessions = open_original(job["original"]), open_session(job["candidate"])
    feeds = [dict(np.load(file)) for file in job["inputs"]]
    errors = []
    for feed in feeds:
        expected, actual = (session.run(None, feed)[0].astype(np.float64) for session in sessions)
        errors.append(float(np.linalg.norm(actual - expected) / np.linalg.norm(expected)))
    if not np.isfinite(errors).all():
        raise ValueError("a result is not finite")
    before, after = np.min([[seconds_of(session, feeds[0]) for session in sessions] for _ in range(ROUNDS)], axis=0)
    return {"error": max(errors), "latency": after / before}


if __name__ == "__main__":
    serve(measure)
