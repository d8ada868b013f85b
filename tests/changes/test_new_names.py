"""A new node has a name that fits its operator and shows where it came from."""

import re
from pathlib import Path

import onnx
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples/models"
HEADER = '<ir_version: 10, opset_import: ["": 21]>'


def names_after(bench, text, names):
    model = onnx.parser.parse_model(HEADER + text)
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    bench.add(model=model)
    bench.run("passes: [include: default]")
    return [(node.op_type, node.name) for node in bench.load().graph.node]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["/fc/MatMul", "/fc/Add", "last"], "/fc/Gemm"),
        (["MatMul_6", "Add_7", "last"], "Gemm_7"),
        (["node_matmul", "node_add_3", "last"], "node_Gemm_3"),
        (["/Add/a", "/Add/padding", "last"], "/Add/padding/Gemm"),
        (["/fc/MatMul", "/fc/Add", "/fc/Gemm"], "/fc/Gemm_1"),
        (["", "", "last"], ""),
    ],
)
def test_the_operator_in_the_name_is_the_new_one(bench, names, expected):
    text = """g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] b = {5, 6}> {
        p = MatMul(x, w)  h = Add(p, b)  y = Relu(h) }"""
    assert names_after(bench, text, names) == [("Gemm", expected), ("Relu", names[2])]


def test_a_layer_that_takes_in_its_neighbour_keeps_its_name(bench):
    text = """g (float[N,1,8] x) => (float[N,2,8] y) <float[2,1,1] w = {1, 2}, float[2] p = {4, 6}> {
        c = Conv(x, w)  y = BatchNormalization(c, p, p, p, p) }"""
    assert names_after(bench, text, ["/conv1/Conv", "/bn1/BatchNormalization"]) == [("Conv", "/conv1/Conv")]


@pytest.mark.parametrize("pipeline", ["default", "modern", "float16", "int8"])
def test_no_new_node_of_a_real_model_is_named_for_another_operator(onnxmill, tmp_path, pipeline):
    onnxmill("run", EXAMPLES, "-o", tmp_path, "-p", pipeline)
    for path in EXAMPLES.glob("*.onnx"):
        old = {(node.name, node.op_type) for node in onnx.load(path).graph.node}
        nodes = [node for node in onnx.load(tmp_path / path.name).graph.node if node.name]
        assert len({node.name for node in nodes}) == len(nodes)
        for node in nodes:
            is_old = {(node.name, node.op_type), (re.sub(r"_\d+$", "", node.name), node.op_type)} & old
            assert is_old or node.op_type.lower() in node.name.rpartition("/")[2].lower()
