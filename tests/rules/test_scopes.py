"""Rules in subgraphs and functions."""

import pytest
from rules.checks import assert_right, outputs_of_both_ways
from rules.samples import CLIP, SOFTSIGN


def test_rules_reach_subgraphs_and_functions(bench):
    bench.add_graph("""<ir_version: 10, opset_import: ["": 17, "local": 1]>
        g (float[N] x, bool c) => (float[N] y) <float one = {1}> {
            y = If(c) <then_branch = t () => (float[N] r) { a = Abs(x)  d = Add(a, one)  r = Div(x, d) },
                       else_branch = e () => (float[N] s) { s = local.F(x) }> }
        <domain: "local", opset_import: ["": 17]>
        F (x) => (y) { one = Constant <value_float = 1.0> ()  a = Abs(x)  d = Add(a, one)  y = Div(x, d) }""")
    original, result = outputs_of_both_ways(bench, SOFTSIGN)
    assert bench.record["patterns"] == {"softsign": 2}
    assert [node.op_type for node in result.functions[0].node] == ["Softsign"]
    assert_right(original, result)


IN_A_FUNCTION = """<ir_version: 10, opset_import: ["": 17, "local": 1]>
    g (float[N] x, int32[N] i) => (float[N] y, int32[N] j) <float c = {0.5}> { %s }
    <domain: "local", opset_import: ["": 17]> F %s"""
ONE_CALL = "y = local.F(x)  j = Identity(i)"


@pytest.mark.parametrize(
    ("calls", "function", "rule", "operators"),
    [
        (
            ONE_CALL,
            "(x) => (y) { c = Constant <value_float = 4.0> ()  y = Div(x, c) }",
            {
                "match": "(x, c) => (y) { y = Div(x, c) }",
                "replace": "(x, c) => (y) { r = Reciprocal(c)  y = Mul(x, r) }",
            },
            "Constant Mul",
        ),
        (
            "y = local.F(x)  j = local.F(i)",
            "(x) => (y) { y = Neg(x) }",
            {"match": "(x) => (y) { y = Neg(x) }", "replace": "(x) => (y) <float m = {-1}> { y = Mul(x, m) }"},
            "Neg",
        ),
        (
            "y = local.F(x, c)  j = Identity(i)",
            "(x, a, b) => (y) { y = Clip(x, a, b) }",
            {"match": CLIP["replace"], "replace": CLIP["match"]},
            "Clip",
        ),
        (
            ONE_CALL,
            "(x) => (y) { y = Relu(x) }",
            {"match": "(x) => (y) { y = Relu(x) }", "replace": "(x) => (y) { y = local.F(x) }"},
            "Relu",
        ),
    ],
    ids=["a new weight", "a constant of open type", "an omitted input", "a call of itself"],
)
def test_a_function_stays_right_for_all_its_calls(bench, calls, function, rule, operators):
    bench.add_graph(IN_A_FUNCTION % (calls, function))
    original, result = outputs_of_both_ways(bench, rule)
    assert [node.op_type for node in result.functions[0].node] == operators.split()
    assert_right(original, result)
