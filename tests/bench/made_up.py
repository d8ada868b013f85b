"""Result files with made-up times."""

import json

import numpy as np

STEADY = [1.0, 1.01, 0.99, 1.02, 0.98, 1.0, 1.01, 0.99, 1.0, 1.0]


def entry(name, factor=1.0, times=STEADY, machine=1.0, **fields):
    """A benchmark that takes about `factor` milliseconds. `machine` slows it and the calibration alike."""
    subject, _, size = name.rpartition("/")
    pace = np.broadcast_to(machine, len(times))
    return {
        "subject": subject,
        "input": size,
        "nodes_in": 100,
        "bytes_in": 1000,
        "nodes_out": 50,
        "seconds": list(np.array(times) * factor * pace * 1e-3),
        "calibration": list(pace * 1e-4),
        **fields,
    }


def inference(name, latency=1.0, size=1000, machine=1.0, **errors):
    """The original model takes 1 ms. `machine` slows both alike."""
    item = entry(f"inference/main/{name}", latency, machine=machine, bytes_out=size, errors=errors)
    del item["nodes_out"]
    return item | {"subject": "inference/main", "input": name, "calibration": [machine * 1e-3] * len(STEADY)}


def failed(name, error="it broke"):
    subject, _, size = name.rpartition("/")
    return {"subject": subject, "input": size, "error": error}


def write_results(path, entries, **fields):
    repetitions = max((len(item.get("seconds", [])) for item in entries), default=0) or 1
    document = {"format": "onnxmill-bench", "version": 1, "repetitions": repetitions, "benchmarks": entries}
    path.write_text(json.dumps(document | fields))
    return path


def noisy_suite(random, noise, slow=None, everything=1.0):
    """200 benchmarks with the given noise, a few outliers, and a machine whose speed wanders by a factor of two."""
    entries, machine = [], random.uniform(1, 2, 10)
    for index in range(50):
        for size in (1, 2, 3, 4):
            times = random.lognormal(0, noise, 10) * np.where(random.random(10) < 0.03, 2.5, 1)
            factor = everything * (1.3 if index == slow else 1)
            entries.append(entry(f"pass/p{index}/{size}", factor, times, machine))
    return entries
