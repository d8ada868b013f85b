"""Times single calls from Python, in the environment of peers.yml. Imports, loading and saving do not count.

Usage: python python_worker.py FOLDER, as the worker of worker.py. FOLDER holds the package onnxmill.
"""

import importlib
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import onnx
from worker import Message, serve

ENTRY_POINTS = {"onnxmill": "optimize", "onnxsim": "simplify", "onnxslim": "slim"}
TINY_MODEL = """<ir_version: 8, opset_import: ["": 17]>
    g (float[N] x) => (float[N] y) <float one = {1}> { two = Add(one, one)  y = Mul(x, two) }"""
ENOUGH_SECONDS = 0.3
"""A call is not repeated once its rounds have taken this long."""


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(call: Callable[[], Any]) -> tuple[Any, Message]:
    before, start = cpu_seconds(), time.perf_counter()
    result = call()
    return result, {"wall_seconds": time.perf_counter() - start, "cpu_seconds": cpu_seconds() - before}


@cache
def warmed_up(package: str) -> Any:
    optimize = getattr(importlib.import_module(package), ENTRY_POINTS[package])
    optimize(onnx.parser.parse_model(TINY_MODEL))
    return optimize


def in_memory(job: Message) -> Message:
    """The median of the rounds. Each gets a fresh model, as a peer may change it."""
    optimize = warmed_up(job["call"])
    rounds: list[tuple[Any, Message]] = []
    while len(rounds) < job["rounds"] and sum(times["wall_seconds"] for _, times in rounds) < ENOUGH_SECONDS:
        rounds.append(timed(partial(optimize, onnx.load(job["source"]))))
    result = rounds[-1][0]
    onnx.save(result[0] if isinstance(result, tuple) else result, job["target"])
    return {key: statistics.median(times[key] for _, times in rounds) for key in rounds[0][1]}


def by_path(job: Message) -> Message:
    package = importlib.import_module("onnxmill")
    for file in Path(job["target"]).parent.iterdir():
        file.unlink()
    os.sync()
    if job["call"] == "by path":
        return timed(partial(package.optimize, job["source"], output=job["target"]))[1]
    command = [package.prefix() / "bin/onnxmill", "run", "--quiet", job["source"], "-o", job["target"]]
    return timed(partial(subprocess.run, command, check=True))[1]


def do_job(job: Message) -> Message:
    if job["call"] == "run":
        return timed(partial(importlib.import_module("onnxmill").run, *job["arguments"]))[1]
    Path(job["target"]).parent.mkdir(parents=True, exist_ok=True)
    return in_memory(job) if job["call"] in ENTRY_POINTS else by_path(job)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    serve(do_job)
