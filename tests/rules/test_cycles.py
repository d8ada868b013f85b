"""Rules that undo each other fail the model, and those that only take long do not."""

import pytest
from rules.samples import SWAP


def renaming(name, old, new):
    return {"name": name, "match": f"(x) => (y) {{ {old} }}", "replace": f"(x) => (y) {{ {new} }}"}


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        ([("a", "y = Relu(x)", "y = Abs(x)"), ("b", "y = Abs(x)", "y = Relu(x)")], "a -> b -> a"),
        (
            [("a", "y = Relu(x)", "y = Abs(x)"), ("b", "y = Abs(x)", "y = Neg(x)"), ("c", "y = Neg(x)", "y = Relu(x)")],
            "a -> b -> c -> a",
        ),
        (
            [
                ("in", "y = Relu(x)", "t = Exp(x)  y = Abs(t)"),
                ("grow", "y = Abs(x)", "t = Neg(x)  y = Neg(t)"),
                ("back", "y = Neg(x)", "y = Abs(x)"),
            ],
            "grow -> back -> grow",
        ),
        (
            [
                ("a", "t = Relu(x)  y = Relu(t)", "t = Abs(x)  y = Neg(t)"),
                ("b", "y = Abs(x)", "y = Relu(x)"),
                ("c", "y = Neg(x)", "y = Relu(x)"),
            ],
            "form a cycle",
        ),
    ],
)
def test_a_cycle_fails_the_model_and_names_its_rules(bench, rules, named):
    bench.add_graph("g (float[N] x) => (float[N] y) { t = Relu(x)  y = Relu(t) }")
    assert named in bench.apply(*(renaming(*rule) for rule in rules), status=1).stderr
    assert not (bench.out / "m.onnx").exists()


def test_a_rule_leaves_its_own_output_alone_in_later_rounds(bench):
    bench.add_graph("g (float[N] a, float[N] b) => (float[N] y) { y = Add(a, b) }")
    bench.write_rules(SWAP)
    assert "warning" not in bench.run("passes: [{repeat: [{apply_rules: {file: house.yaml}}]}]").stderr
    assert bench.record["changes"] == 1


def test_a_node_may_move_through_a_long_row(bench):
    row = "  ".join(f"v{index + 1} = Sin(v{index})" for index in range(3000))
    bench.add_graph(f"g (float[N] x) => (float[N] v3000) {{ v0 = Neg(x)  {row} }}")
    bench.apply(renaming("sink", "t = Neg(x)  y = Sin(t)", "t = Sin(x)  y = Neg(t)"))
    assert bench.operators() == ["Sin"] * 3000 + ["Neg"]
