"""Counts a model's nodes, and compares its results with its original's in ONNX Runtime. A worker of worker.py."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from worker import Message, serve

Feed = dict[str, Any]

# Shares of the largest magnitude in an output.
TOLERANCE, FLOAT16_TOLERANCE = 1e-4, 2e-2
DYNAMIC_SIZE = 3


def count_nodes(path: str) -> int:
    """In subgraphs too, and as if local functions were inlined."""
    model = onnx.load(path, load_external_data=False)
    functions = {(each.domain, each.name): each for each in model.functions}

    def count(nodes: Iterable[onnx.NodeProto]) -> int:
        total = 0
        for node in nodes:
            callee = functions.get((node.domain, node.op_type))
            total += count(callee.node) if callee else 1
            total += sum(count(each.g.node) for each in node.attribute if each.HasField("g"))
        return total

    return count(model.graph.node)


def open_session(path: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def random_feed(session: Any) -> Feed:
    random = np.random.default_rng(0)
    feed = {}
    for each in session.get_inputs():
        type_name = each.type.removeprefix("tensor(").removesuffix(")").upper()
        dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(type_name))
        dims = [size if isinstance(size, int) else DYNAMIC_SIZE for size in each.shape]
        # One is a valid token, index and mask alike.
        feed[each.name] = np.asarray(random.normal(size=dims) if dtype.kind == "f" else np.ones(dims), dtype)
    return feed


@functools.lru_cache(maxsize=1)
def expectations(original: str, input_files: tuple[str, ...]) -> list[tuple[Feed, list[Any]]]:
    session = open_session(original)
    feeds = [dict(np.load(file)) for file in input_files] or [random_feed(session)]
    feeds = [
        {name: each.astype(object) if each.dtype.kind == "U" else each for name, each in feed.items()} for feed in feeds
    ]
    return [(feed, session.run(None, feed)) for feed in feeds]


def same(expected: Any, actual: Any) -> bool:
    if isinstance(expected, dict):
        return expected.keys() == actual.keys() and same(
            np.array([*expected.values()]), np.array([actual[key] for key in expected])
        )
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(same(*pair) for pair in zip(expected, actual, strict=True))
    if (expected.shape, expected.dtype) != (actual.shape, actual.dtype):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    share = FLOAT16_TOLERANCE if expected.dtype == np.float16 else TOLERANCE
    return np.allclose(actual, expected, rtol=0, atol=share * largest, equal_nan=True)


def compare(job: Message) -> Message:
    try:
        cases = expectations(job["original"], tuple(job["inputs"]))
    except Exception:
        return {}  # What ONNX Runtime cannot run says nothing about the optimizer.
    try:
        session = open_session(job["candidate"])
        results = [(expected, session.run(None, feed)) for feed, expected in cases]
    except Exception as error:
        return {"fault": f"its output does not run ({' '.join(str(error).split())[-160:]})"}
    is_right = all(same(expected, actual) for expected, actual in results)
    return {"is_right": True} if is_right else {"fault": "its output gives other results"}


def judge(job: Message) -> Message:
    return {"nodes": count_nodes(job["candidate"]), **(compare(job) if "original" in job else {})}


if __name__ == "__main__":
    serve(judge)
