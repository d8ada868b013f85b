"""How rules work together."""

from rules.samples import HALVE, SOFTSIGN, softsign


def test_rules_of_one_name_in_two_passes_are_told_apart(bench):
    bench.add_graph("g (float[N] x) => (float[N] y) { y = Relu(x) }")
    steps = [
        f'{{apply_rules: {{match: "(x) => (y) {{ y = {a}(x) }}", replace: "(x) => (y) {{ y = {b}(x) }}"}}}}'
        for a, b in [("Relu", "Abs"), ("Abs", "Neg")]
    ]
    bench.run(f"passes: [{', '.join(steps)}]")
    assert bench.operators() == ["Neg"]


def test_the_first_rule_wins_and_each_counts_by_its_name(bench):
    bench.add_graph("""g (float[N] x) => (float[N] y) <float two = {2}, float three = {3}> {
        a = Div(x, two)  b = Div(a, three)  y = Div(b, two) }""")
    inverse = {
        "match": "(x, c) => (y) { y = Div(x, c) }",
        "replace": "(x, c) => (y) { r = Reciprocal(c)  y = Mul(x, r) }",
    }
    bench.apply(HALVE | {"name": "halve"}, inverse | {"name": "invert"})
    assert bench.record["patterns"] == {"halve": 2, "invert": 1}


def test_a_rule_sees_what_another_made_far_from_its_root(bench):
    bench.add_graph(softsign().replace("a = Abs(x)", "n = Neg(x)  a = Max(x, n)"))
    step = {"match": "(x) => (y) { n = Neg(x)  y = Max(x, n) }", "replace": "(x) => (y) { y = acme.Size(x) }"}
    bench.apply(SOFTSIGN, step, {"match": "(x) => (y) { y = acme.Size(x) }", "replace": "(x) => (y) { y = Abs(x) }"})
    assert bench.operators() == ["Softsign"]
