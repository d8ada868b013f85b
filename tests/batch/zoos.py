"""Small models, and ways to look at what a run left."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

TREE = """
version: 1
stages:
  lift: {passes: [lift_constants], output: "{dir}/{stem}.onnx"}
  fold: {from: lift, passes: [fold_constants], output: "{dir}/{stem}.folded.onnx"}
  trim: {from: lift, passes: [eliminate_dead_code], output: "trimmed/{dir}/{stem}.onnx"}
"""


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_model(path, value=1.0, size=512, side_file=None, doc=""):
    """y = (x + w) * -two, and a dead Relu. All `size` weights equal `value`, and lie in `side_file` if it is named."""
    weight = numpy_helper.from_array(np.full(size, value, np.float32), "w")
    if side_file:
        write(Path(path).parent / side_file, weight.raw_data)
        onnx.external_data_helper.set_external_data(weight, side_file, 0, len(weight.raw_data))
        weight.ClearField("raw_data")
    nodes = [
        helper.make_node("Constant", [], ["two"], value_float=2.0),
        helper.make_node("Neg", ["two"], ["factor"]),
        helper.make_node("Add", ["x", "w"], ["sum"]),
        helper.make_node("Mul", ["sum", "factor"], ["y"]),
        helper.make_node("Relu", ["x"], ["dead"]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [size]) for name in "xy")
    graph = helper.make_graph(nodes, "g", [x], [y], [weight])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)], doc_string=doc)
    return write(path, model.SerializeToString())


def write_zoo(*names, **options):
    for index, name in enumerate(names):
        write_model(f"zoo/{name}", value=index, **options)


def weight_of(path):
    """The value of a model's weights, and their number."""
    (weight,) = (numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer if tensor.name == "w")
    (value,) = set(weight.tolist())
    return value, weight.size


def operators_of(path):
    return [node.op_type for node in onnx.load(path, load_external_data=False).graph.node]


def contents(directory):
    """The bytes of every file but the state."""
    paths = {str(path.relative_to(directory)): path for path in Path(directory).rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in paths.items() if not name.startswith(".onnxmill/")}


def names(directory):
    return sorted(contents(directory))


def leftovers(directory):
    return list(Path(directory).rglob(".onnxmill-*")) + list(Path(directory).rglob("*.tmp"))


def touch(path):
    """Moves the file's time on by a second, which no clock is too coarse to show."""
    later = os.stat(path).st_mtime_ns + 10**9
    os.utime(path, ns=(later, later))


def statuses_in(report):
    return {entry["output"]: entry["status"] for entry in json.loads(Path(report).read_text())["models"]}
