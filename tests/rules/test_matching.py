"""Where a rule must fire, and where it must not. Each result is checked, and compared in ONNX Runtime."""

import pytest
from rules.checks import assert_right, outputs_of_both_ways
from rules.samples import (
    CLIP,
    GEMM,
    HALVE,
    LAST_LOG_SOFTMAX,
    LEAKY,
    LOG_SOFTMAX,
    MEAN,
    SCALED_CONV,
    SIBLINGS,
    SOFTSIGN,
    SWAP,
    TRANSPOSES,
    softsign,
)


def conv(attributes="", bias=""):
    weights = "float[2,1,2,2] w = {1, 2, 3, 4, 5, 6, 7, 8}, float[2] b = {1, -1}, float s = {3}"
    return f"g (float[1,1,6,6] x) => (float[1,2,H,W] y) <{weights}> {{ c = Conv {attributes} (x, w{bias})  y = Mul(s, c) }}"


def log_softmax(attributes, shape="[2,3,4]"):
    return f"g (float{shape} x) => (float{shape} y) {{ p = Softmax {attributes} (x)  y = Log(p) }}"


WEIGHTS = "float[2,2] v = {1, 2, 3, 4}, float[2,2] w = {5, 6, 7, 9}, float[2] bias = {1, 2}"
SQUARE = {"match": "(x) => (y) { y = Mul(x, x) }", "replace": "(x) => (y) <float two = {2}> { y = Pow(x, two) }"}
SAME_SIZE = {"match": "(float[N] a, float[N] b) => (y) { y = Add(a, b) }", "replace": "(a, b) => (y) { y = Sum(a, b) }"}
PLAIN_CONV = {
    "match": "(x, w, s) => (y) { c = Conv(x, w)  y = Mul(c, s) }",
    "replace": "(x, w, s) => (y) { t = Mul(w, s)  y = Conv(x, t) }",
}
RELU6 = {
    "match": "(x) => (y) <float zero = {0}, float six = {6}> { y = Clip(x, zero, six) }",
    "replace": "(x) => (y) <float six = {6}> { r = Relu(x)  y = Min(r, six) }",
}
RELUS = {"match": "(x) => (y) { a = Relu(x)  y = Relu(a) }", "replace": "(x) => (y) { y = Relu(x) }"}
LOOSE_GEMM = {
    "match": "(x, w, b) => (y) { p = MatMul(x, w)  y = Add(p, b) }",
    "replace": "(x, w, b) => (y) { y = Gemm(x, w, b) }",
}
MISH = {
    "match": "(x) => (y) { s = Softplus(x)  t = Tanh(s)  y = Mul(x, t) }",
    "replace": "(x) => (y) { y = Mish(x) }",
}
MISH_MODEL = "g (float[N] x) => (float[N] y) { s = Softplus(x)  t = Tanh(s)  y = Mul(t, x) }"
ROUNDED = softsign().replace("y = Div(x, d)", "q = Div(x, d)  y = Floor(q)")
QUANTIZED = """g (uint8[N] q) => (uint8[N] r) <float s = {0.1}, float one = {1}> {
    x = DequantizeLinear(q, s)  a = Abs(x)  d = Add(a, one)  y = Div(x, d)  r = QuantizeLinear(y, s) }"""

# The rule, the model, its opset, and the operators that must come out.
FIRES = {
    "the plain case": (SOFTSIGN, softsign(), 21, "Softsign"),
    "commuted": (SOFTSIGN, softsign(add="Add(one, a)"), 21, "Softsign"),
    "float16": (SOFTSIGN, softsign("float16", "float16 one = {15360}"), 21, "Softsign"),
    "a constant with axes": (SOFTSIGN, softsign(one="float[1,3] one = {1, 1, 1}"), 21, "Softsign"),
    "a Constant node": (
        SOFTSIGN,
        "g (float[N] x) => (float[N] y) { one = Constant <value_float = 1.0> ()  a = Abs(x)  d = Add(a, one)  y = Div(x, d) }",
        21,
        "Softsign",
    ),
    "an old opset": (SOFTSIGN, softsign(), 7, "Softsign"),
    "a newer opset": (SOFTSIGN, softsign(), 24, "Softsign"),
    "a bound attribute": (LOG_SOFTMAX, log_softmax("<axis = 0>"), 21, "LogSoftmax"),
    "a bound default": (LOG_SOFTMAX, log_softmax(""), 13, "LogSoftmax"),
    "a default written out": (LAST_LOG_SOFTMAX, log_softmax("<axis = -1>"), 21, "LogSoftmax"),
    "an axis from the front": (LAST_LOG_SOFTMAX, log_softmax("<axis = 2>"), 21, "LogSoftmax"),
    "a meaning that is kept across opsets": (LAST_LOG_SOFTMAX, log_softmax("", "[2,3]"), 11, "LogSoftmax"),
    "defaults that are given in words": (
        PLAIN_CONV,
        conv("<strides = [1, 1], pads = [0, 0, 0, 0], dilations = [1, 1], kernel_shape = [2, 2], group = 1>"),
        17,
        "Conv",
    ),
    "an optional input that is there": (SCALED_CONV, conv("<strides = [2, 1]>", ", b"), 21, "Conv"),
    "an optional input that is not": (SCALED_CONV, conv("<pads = [1, 0, 1, 0]>"), 11, "Conv"),
    "a new weight": (
        GEMM,
        f"g (float[N,2] x) => (float[N,2] y) <{WEIGHTS}> {{ p = MatMul(x, w)  y = Add(bias, p) }}",
        21,
        "Gemm",
    ),
    "a constant in the model's type": (
        HALVE,
        "g (double[N] x) => (double[N] y) <double c = {2}> { y = Div(x, c) }",
        21,
        "Mul",
    ),
    "a computed attribute": (
        LEAKY,
        "g (float[N] x) => (float[N] y) <float c = {0.2}> { s = Mul(c, x)  y = Max(s, x) }",
        21,
        "LeakyRelu",
    ),
    "an input that is an attribute in the model": (
        MEAN,
        "g (float[N,5] x) => (float[N] y) { y = ReduceMean <axes = [-1], keepdims = 0> (x) }",
        12,
        "ReduceSum Div",
    ),
    "constants that are attributes in the model": (
        RELU6,
        "g (float[N] x) => (float[N] y) { y = Clip <min = 0.0, max = 6.0> (x) }",
        9,
        "Relu Min",
    ),
    "inputs that become attributes": (
        CLIP,
        "g (float[N] x) => (float[N] y) <float a = {-0.5}, float b = {0.5}> { m = Max(x, a)  y = Min(m, b) }",
        10,
        "Clip",
    ),
    "siblings with a reader between them": (
        SIBLINGS,
        f"""g (float[N,2] x) => (float[N,2] y) <{WEIGHTS}> {{
            a = MatMul(x, v)  r = Relu(a)  n = Neg(w)  b = MatMul(x, n)  y = Sub(r, b) }}""",
        13,
        "Neg Concat MatMul Split Relu Sub",
    ),
    "sizes that are proven equal": (
        SAME_SIZE,
        "g (float[N] x) => (float[N] y) { a = Neg(x)  y = Add(a, x) }",
        21,
        "Neg Sum",
    ),
    "a result that is an input": (
        TRANSPOSES,
        "g (float[N,3] x) => (float[N,3] y) { t = Transpose(x)  u = Transpose <perm = [1, 0]> (t)  y = Neg(u) }",
        21,
        "Neg",
    ),
    "a row, through its own output": (
        RELUS,
        "g (float[N] x) => (float[N] y) { a = Relu(x)  b = Relu(a)  c = Relu(b)  y = Relu(c) }",
        21,
        "Relu",
    ),
    "once, though its output matches": (
        SWAP,
        "g (float[N] a, float[N] b) => (float[N] y) { y = Add(a, b) }",
        21,
        "Add",
    ),
    "an operator that the opset has": (MISH, MISH_MODEL, 18, "Mish"),
    "a foreign operator": (
        {"match": "(x) => (y) { y = Gelu(x) }", "replace": "(x) => (y) { y = com.microsoft.Gelu(x) }"},
        '<ir_version: 10, opset_import: ["": 20]> g (float[N] x) => (float[N] y) { y = Gelu(x) }',
        20,
        "Gelu",
    ),
    "an approximate rule ahead of a rounding": (SOFTSIGN | {"approximate": True}, ROUNDED, 21, "Softsign Floor"),
    "an exact rule ahead of a rounding": (
        RELUS,
        "g (float[N] x) => (float[N] y) { a = Relu(x)  b = Relu(a)  y = Floor(b) }",
        21,
        "Relu Floor",
    ),
    "an input that is written out at its default": (
        {
            "match": "(x, p) => (y) { y = Pad(x, p) }",
            "replace": "(x, p) => (y) { n = Neg(x)  q = Pad(n, p)  y = Neg(q) }",
        },
        "g (float[3] x) => (float[5] y) <int64[2] p = {1, 1}, float z = {0}> { y = Pad(x, p, z) }",
        21,
        "Neg Pad Neg",
    ),
    "a whole quantized group": (
        {
            "match": "(q, s) => (r) { x = DequantizeLinear(q, s)  y = Relu(x)  r = QuantizeLinear(y, s) }",
            "replace": "(q) => (r) { r = Identity(q) }",
            "where": "type(q) == uint8 and value(s) > 0",
        },
        "g (uint8[N] q) => (uint8[N] r) <float s = {0.1}, float t = {0.1}> "
        "{ x = DequantizeLinear(q, s)  y = Relu(x)  r = QuantizeLinear(y, t) }",
        21,
        "Identity",
    ),
}

# The same, with a part of the reason that must be given.
STAYS = {
    "another constant": (SOFTSIGN, softsign(one="float one = {1.0001}"), 21, "does not read the constant one"),
    "a constant that adds an axis": (
        SOFTSIGN,
        "g (float[3] x) => (float[1,3] y) <float[1,1] one = {1}> { a = Abs(x)  d = Add(a, one)  y = Div(x, d) }",
        21,
        "does not read the constant one",
    ),
    "a default that the caller can override": (
        SOFTSIGN,
        "g (float[N] x, float one = {1}) => (float[N] y) { a = Abs(x)  d = Add(a, one)  y = Div(x, d) }",
        21,
        "does not read the constant one",
    ),
    "operands that do not commute": (SOFTSIGN, softsign().replace("Div(x, d)", "Div(d, x)"), 21, "result of Add"),
    "two values for one name": (
        SQUARE,
        "g (float[N] a, float[N] b) => (float[N] y) { y = Mul(a, b) }",
        21,
        "two different",
    ),
    "a type that the replacement lacks": (SOFTSIGN, softsign("int32", "int32 one = {1}"), 21, "Softsign for int32"),
    "a type that the runtime lacks": (SOFTSIGN, softsign("double", "double one = {1}"), 21, "does not run Softsign"),
    "a constant that the type cannot hold": (
        HALVE,
        "g (int32[N] x) => (int32[N] y) <int32 c = {2}> { y = Div(x, c) }",
        21,
        "int32 cannot hold the constant half",
    ),
    "an inner value that is an output": (SOFTSIGN, softsign(outputs=", float[N,3] d"), 21, "needed elsewhere"),
    "an inner value with another reader": (
        SOFTSIGN,
        softsign(outputs=", float[N,3] z").replace("y = Div", "z = Neg(a)  y = Div"),
        21,
        "needed elsewhere",
    ),
    "an attribute that the rule omits": (LAST_LOG_SOFTMAX, log_softmax("<axis = 0>"), 21, "axis of the Softmax is 0"),
    "a default that differs by opset": (LAST_LOG_SOFTMAX, log_softmax(""), 11, "cannot be compared"),
    "strides that the rule omits": (
        PLAIN_CONV,
        conv("<strides = [2, 1]>"),
        21,
        "strides of the Conv is [2, 1], not [1, 1]",
    ),
    "an input that the rule omits": (PLAIN_CONV, conv("", ", b"), 21, "more inputs"),
    "sizes that only share a name": (
        SAME_SIZE,
        "g (float[N] a, float[N] b) => (float[N] y) { y = Add(a, b) }",
        21,
        "not proven equal",
    ),
    "another rank than declared": (
        GEMM,
        f"g (float[B,N,2] x) => (float[B,N,2] y) <{WEIGHTS}> {{ p = MatMul(x, w)  y = Add(p, bias) }}",
        21,
        "the rule wants float[M,K]",
    ),
    "a rank that the replacement cannot take": (
        LOOSE_GEMM,
        f"g (float[B,N,2] x) => (float[B,N,2] y) <{WEIGHTS}> {{ p = MatMul(x, w)  y = Add(p, bias) }}",
        21,
        "the replacement does not fit",
    ),
    "a condition that is false": (
        LEAKY,
        "g (float[N] x) => (float[N] y) <float c = {2}> { s = Mul(c, x)  y = Max(s, x) }",
        21,
        "is false",
    ),
    "an attribute that cannot be computed": (
        MEAN,
        "g (float[5,N] x) => (float[5] y) { y = ReduceMean <axes = [1], keepdims = 0> (x) }",
        17,
        "@count is N",
    ),
    "siblings of which one needs the other": (
        SIBLINGS,
        f"g (float[2,2] x) => (float[2,2] y) <{WEIGHTS}> {{ a = MatMul(x, v)  r = Relu(a)  y = MatMul(x, r) }}",
        21,
        "depends on the matched nodes",
    ),
    "an operator that the opset lacks": (MISH, MISH_MODEL, 13, "opset 13 has no Mish"),
    "a result whose last bit matters": (SOFTSIGN, ROUNDED, 21, "its last bit matters"),
    "a node with subgraphs": (
        {
            "match": "(c) => (y) { y = If <then_branch = @a, else_branch = @b> (c) }",
            "replace": "(c) => (y) { n = Not(c)  y = If <then_branch = @b, else_branch = @a> (n) }",
        },
        """g (float[N] x, bool c) => (float[N] y) {
            y = If(c) <then_branch = t () => (float[N] r) { r = Abs(x) }, else_branch = e () => (float[N] s) { s = Neg(x) }> }""",
        13,
        "has subgraphs",
    ),
    "a quantized group": (SOFTSIGN, QUANTIZED, 21, "quantized group"),
    "a node of the outer graph": (
        SOFTSIGN,
        """g (float[N] x, bool c) => (float[N] y) <float one = {1}> { a = Abs(x)
            y = If(c) <then_branch = t () => (float[N] r) { d = Add(a, one)  r = Div(x, d) },
                       else_branch = e () => (float[N] s) { s = Neg(x) }> }""",
        21,
        "another graph",
    ),
}


@pytest.mark.parametrize(("rule", "graph", "opset", "operators"), FIRES.values(), ids=FIRES)
def test_a_rule_fires(bench, rule, graph, opset, operators):
    bench.add_graph(graph, opset)
    original, result = outputs_of_both_ways(bench, rule)
    assert bench.record["changes"] > 0, bench.record
    assert bench.operators() == operators.split()
    assert_right(original, result)


@pytest.mark.parametrize(("rule", "graph", "opset", "reason"), STAYS.values(), ids=STAYS)
def test_a_rule_declines(bench, rule, graph, opset, reason):
    bench.add_graph(graph, opset)
    original, result = outputs_of_both_ways(bench, rule)
    assert result == original
    assert any(reason in given for given in bench.record["declined"]), bench.record["declined"]
    assert "apply_rules had no effect" in bench.report["models"][0]["warnings"][0]


@pytest.mark.parametrize("keep", ["{ops: [Abs]}", "{values: [d]}", "{ops: [Div]}"])
def test_what_is_kept_stays(bench, keep):
    bench.add_graph(softsign())
    bench.apply(SOFTSIGN, sections=f"keep: {keep}")
    assert bench.operators() == ["Abs", "Add", "Div"]


@pytest.mark.parametrize(
    ("graph", "keep", "told"),
    [
        (softsign(), "{}", "Softsign"),
        (softsign(), "{ops: [Abs]}", "the Abs is kept"),
        (softsign(one="float one = {2}"), "{}", "does not read the constant one"),
        (softsign("int32", "int32 one = {1}"), "{}", "Softsign for int32"),
    ],
)
def test_explain_names_the_rule_also_at_an_inner_node(bench, graph, keep, told):
    bench.add_graph(graph)
    bench.write_rules(SOFTSIGN)
    printed = bench.run(f"passes: [{{apply_rules: {{file: house.yaml}}}}]\nkeep: {keep}", "--explain", "Add").stdout
    assert any("softsign" in line and told in line for line in printed.splitlines()), printed


def test_a_custom_operator_is_matched_by_name_and_attributes(bench):
    bench.add_graph("""g (float[N] x) => (float[N] y) {
        a = acme.Act <kind = "relu"> (x)  b = acme.Act <kind = "gelu"> (a)  c = acme.Other <kind = "relu"> (b)
        y = acme.Act <kind = "relu", leak = 0.1> (c) }""")
    rule = {"match": '(x) => (y) { y = acme.Act <kind = "relu"> (x) }', "replace": "(x) => (y) { y = Relu(x) }"}
    outputs_of_both_ways(bench, rule)
    assert bench.operators() == ["Relu", "Act", "Other", "Act"]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("rank(x) == 3 and type(x) == float32 and shape(x) == [B, 6, 4]", True),
        ("dim(x, -1) * 1.5 == dim(x, 1) and dim(x, 1) % 4 == 2 and 7 / 2 == 3.5", True),
        ("B == 1", False),
        ("B != 1", False),
        ("not (B == 1)", False),
        ("B == 1 or B + 1 > B", True),
        ("(2 * B) % 2 == 0 and B >= 0", True),
        ("value(c) == 0.1 and value(c) <= 0.1 and not value(c) > 0.1", True),
        ("value(x) == 0 or value(x) != 0", False),
        ("constant(c) and not constant(x) and present(c) and type(y) not in [int64, double]", True),
        ("max(abs(-3), sqrt(4)) == 3 and min(1, 2) == 1 and -shape(x)[1] == -6", True),
        ("1 / 0 == 1 or dim(x, 3) == 1 or rank(x) == 'three'", False),
        ("dim(x, 1) == 6 and value(c) == 0.1", True),
        ("dim(x, 1) == 5", False),
    ],
)
def test_a_condition_holds_only_if_it_is_proven(bench, condition, holds):
    bench.add_graph("g (float[N,6,4] x) => (float[N,6,4] y) <float c = {0.1}> { y = Sub(x, c) }")
    rule = {
        "match": "(float[B,H,W] x, c) => (y) { y = Sub(x, c) }",
        "replace": "(x, c) => (y) { n = Neg(c)  y = Add(x, n) }",
        "where": condition,
    }
    outputs_of_both_ways(bench, rule)
    assert bench.operators() == ["Add" if holds else "Sub"]
