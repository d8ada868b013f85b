"""`onnxmill rules`: the verdicts on right, wrong and untestable rules."""

import json

import pytest
from rules.samples import GEMM, LOG_SOFTMAX, RIGHT, SOFTSIGN

TANH_GELU = {"match": "(x) => (y) { y = Gelu(x) }", "replace": '(x) => (y) { y = Gelu <approximate = "tanh"> (x) }'}
BATCH_NORM = {
    "match": """(x, w, scale, shift, mean, variance) => (y) {
        c = Conv <strides = @s, pads = @p, group = @g> (x, w)
        y = BatchNormalization <epsilon = @e> (c, scale, shift, mean, variance) }""",
    "replace": """(x, w, scale, shift, mean, variance) => (y) <int64[3] axes = {1, 2, 3}> {
        e = Constant <value_float = @e> ()
        v = Add(variance, e)  d = Sqrt(v)  k = Div(scale, d)  column = Unsqueeze(k, axes)  kw = Mul(w, column)
        m = Mul(mean, k)  b = Sub(shift, m)
        y = Conv <strides = @s, pads = @p, group = @g> (x, kw, b) }""",
    "where": "rank(w) == 4",
}
RMS_NORM = {
    "match": """(x, eps, scale) => (y) <float two = {2}> {
        s = Pow(x, two)  m = ReduceMean <axes = [-1]> (s)  e = Add(m, eps)  r = Sqrt(e)  n = Div(x, r)
        y = Mul(n, scale) }""",
    "replace": "(x, scale) => (y) { y = RMSNormalization <epsilon = @eps> (x, scale) }",
    "where": "value(eps) > 0 and shape(scale) == [dim(x, -1)]",
    "compute": {"eps": "value(eps)"},
}
WIDE = SOFTSIGN | {"name": "wide", "where": "rank(x) == 3 and dim(x, 2) == 768"}


def rule(old, new, inputs="x"):
    return {"match": f"({inputs}) => (y) {old}", "replace": f"({inputs}) => (y) {new}"}


WRONG = {
    "another function": SOFTSIGN | {"replace": "(x) => (y) { y = Tanh(x) }"},
    "a dropped attribute": LOG_SOFTMAX | {"replace": "(x) => (y) { y = LogSoftmax(x) }"},
    "a missing Transpose": GEMM | {"replace": "(x, w, b) => (y) { y = Gemm <transB = 1> (x, w, b) }"},
    "only for negative numbers": rule("{ s = Mul(x, x)  y = Sqrt(s) }", "{ y = Identity(x) }"),
    "only for whole numbers": rule("{ q = Div(x, z)  y = Mul(q, z) }", "{ y = Identity(x) }", "x, z"),
    "a small error": TANH_GELU,
    "only for some sizes": rule("{ a = Add(x, b)  y = Sub(a, b) }", "{ y = Identity(x) }", "x, b"),
    "a dropped mode": rule("{ y = Pad <mode = @m> (x, p) }", "{ y = Pad(x, p) }", "x, p"),
    "a dropped group": rule("{ y = Conv <group = @g> (x, w) }", "{ y = Conv(x, w) }", "x, w"),
    "only for negative whole numbers": rule("{ y = Abs(x) }", "{ y = Identity(x) }") | {"where": "type(x) == 'int64'"},
    "only for some orders": rule(
        "{ t = Transpose <perm = @p> (x)  y = Transpose <perm = @p> (t) }", "{ y = Identity(x) }"
    ),
    "another type": rule("{ y = Relu(x) }", "{ y = Cast <to = 11> (x) }"),
    "another shape": rule("{ y = Relu(x) }", "{ y = Shape(x) }"),
    "a forgotten epsilon": BATCH_NORM | {"replace": BATCH_NORM["replace"].replace("Add(variance, e)", "Abs(variance)")},
}


def verdicts(bench, *rules, status=0, flags=()):
    return json.loads(bench.onnxmill("rules", bench.write_rules(*rules), "--json", *flags, status=status).stdout)[
        "rules"
    ]


@pytest.mark.parametrize("right", [*RIGHT, BATCH_NORM, RMS_NORM, WIDE], ids=lambda right: right["match"][:70])
def test_a_right_rule_passes(bench, right):
    (verdict,) = verdicts(bench, right)
    assert verdict["verdict"] == "passed", verdict
    assert verdict["models"] >= 3


@pytest.mark.parametrize("wrong", WRONG.values(), ids=WRONG)
def test_a_wrong_rule_fails(bench, wrong):
    (verdict,) = verdicts(bench, wrong, status=1)
    assert verdict["verdict"] == "failed"
    assert verdict["reason"].startswith("on ")


def test_an_approximate_rule_gives_its_error(bench):
    (verdict,) = verdicts(bench, TANH_GELU | {"approximate": True})
    assert verdict["verdict"] == "approximate"
    assert 1e-5 < verdict["relative_error"] < 1e-1


@pytest.mark.parametrize(
    ("untestable", "reason"),
    [
        (SOFTSIGN | {"replace": "(x) => (y) { y = acme.Softsign(x) }"}, "--custom-ops"),
        (SOFTSIGN | {"where": "rank(x) == 7"}, "`rank(x) == 7` is false"),
    ],
)
def test_a_rule_that_cannot_be_run_is_untested(bench, untestable, reason):
    (verdict,) = verdicts(bench, untestable)
    assert verdict["verdict"] == "untested"
    assert reason in verdict["reason"]


def test_examples_take_the_place_of_generated_models(bench):
    examples = [
        {"x": "float[2,2,2,2,2,2,3]", "axis": 0},
        {"x": "float[1,1,1,1,1,1,2] {1, -2}", "@axis": -1},
        "(double[N,1,1,1,1,1,5] a) => (double[] b) { p = Softmax(a)  b = Log(p) }",
    ]
    (verdict,) = verdicts(bench, LOG_SOFTMAX | {"where": "rank(x) == 7", "examples": examples})
    assert (verdict["verdict"], verdict["models"]) == ("passed", 3)


def test_an_example_can_show_what_generated_inputs_miss(bench):
    wrong = rule("<float top = {1e6}> { y = Min(x, top) }", "{ y = Identity(x) }")
    (verdict,) = verdicts(bench, wrong | {"examples": [{"x": "float[2] = {0, 2e6}"}]}, status=1)
    assert "float[2] x" in verdict["reason"]


def test_a_rule_must_fire_on_its_examples(bench):
    (verdict,) = verdicts(
        bench, GEMM | {"examples": [{"x": "float[2,3,4]", "w": "float[4,5]", "b": "float[5]"}]}, status=1
    )
    assert "does not fire on the example at" in verdict["reason"]
    assert "the rule wants float[M,K]" in verdict["reason"]


def test_a_cycle_fails_its_rules(bench):
    there = {"name": "fuse"} | rule("{ y = Mul(x, x) }", "{ y = acme.Square(x) }")
    back = {"name": "lower"} | rule("{ y = acme.Square(x) }", "{ y = Mul(x, x) }")
    assert "fuse -> lower -> fuse" in verdicts(bench, there, back, status=1)[0]["reason"]


def test_the_table_has_a_line_for_each_rule_and_points_at_failures(bench):
    path = bench.write_rules(SOFTSIGN, TANH_GELU | {"name": "cheap"})
    lines = bench.onnxmill("rules", path, status=1).stdout.splitlines()
    assert [line.split()[:2] for line in lines[:2]] == [["softsign", "passed"], ["cheap", "failed"]]
    assert lines[2].startswith(f"{path}:5:3: the rule cheap failed: on float")
    assert lines[3] == "2 rules: 1 passed, 1 failed"


def test_no_run_only_checks(bench):
    assert verdicts(bench, TANH_GELU, flags=["--no-run"])[0]["verdict"] == "untested"
