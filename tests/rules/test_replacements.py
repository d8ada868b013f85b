"""What a replacement brings into a model: constants, weights and imports."""

import numpy as np
import onnx
from rules.checks import assert_right, outputs_of_both_ways
from rules.samples import GEMM


def test_constants_are_computed_with_all_the_digits_of_the_model(bench):
    bench.add_graph("g (double[N] x) => (double[N] y) <double c = {3}> { y = Div(x, c) }")
    third = "(x) => (y) <float c = {3}> { r = Reciprocal(c)  y = Mul(x, r) }"
    _, result = outputs_of_both_ways(bench, {"match": "(x) => (y) <float c = {3}> { y = Div(x, c) }", "replace": third})
    assert [onnx.numpy_helper.to_array(tensor) for tensor in result.graph.initializer] == [1 / 3]


def test_a_custom_operator_is_imported_and_keeps_what_is_known(bench):
    bench.add_graph("""<ir_version: 10, opset_import: ["": 18]>
        g (float[N,8] x) => (float[N,8] y) { a = Relu(x)  b = Relu(a)  y = Relu(b) }""")
    rule = {
        "match": "(float[N,K] x) => (y) { y = Relu(x) }",
        "replace": '<opset_import: ["acme": 3]> (x) => (y) { y = acme.Relu <width = @k, tile = @tile> (x) }',
        "compute": {"k": "K", "tile": ["K / 2", 1]},
    }
    _, result = outputs_of_both_ways(bench, rule)
    assert [(node.domain, node.attribute[0].i, node.attribute[1].ints) for node in result.graph.node] == [
        ("acme", 8, [4, 1])
    ] * 3
    assert {entry.domain: entry.version for entry in result.opset_import} == {"": 18, "acme": 3}
    assert [(info.name, info.type.tensor_type.shape.dim[1].dim_value) for info in result.graph.value_info] == [
        ("a", 8),
        ("b", 8),
    ]
    onnx.checker.check_model(result)


def test_a_large_weight_is_computed_once_and_a_shared_one_is_not_doubled(bench):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (float[N,64] x) => (float[N,64] y) {
            p = MatMul(x, v)  q = Add(p, b)  r = MatMul(q, w)  s = Add(r, b)  y = MatMul(s, w) }""")
    numbers = np.random.default_rng(0)
    for name, shape in [("v", (64, 64)), ("w", (64, 64)), ("b", (64,))]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(numbers.normal(0, 0.1, shape).astype("f"), name))
    bench.add(model=model)
    original, result = outputs_of_both_ways(bench, GEMM)
    assert bench.operators() == ["Gemm", "Transpose", "Gemm", "MatMul"]
    assert_right(original, result)
