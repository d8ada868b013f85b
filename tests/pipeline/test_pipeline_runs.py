"""What the parts of a pipeline do to models."""

import onnx
import pytest
from workbench import FOLDABLE

MINIMAL = "passes: [{include: minimal}]\n"
MISMATCHED = """
<ir_version: 10, opset_import: ["": 21]>
g (float[2] x, bool c) => (float[?] y) {
    z = Constant<value = float[3] {1, 2, 3}>()
    y = If(c) <then_branch = t () => (float[?] p) { p = Add(x, z) }, else_branch = e () => (float[?] q) { q = Neg(x) }>
}
"""


def test_an_option_reaches_its_pass(bench):
    bench.add()
    bench.run("passes: [lift_constants, {fold_constants: {skip_const_by_size: 3}}, eliminate_dead_code]")
    assert bench.operators() == ["Neg", "Add"]
    bench.run(MINIMAL)
    assert bench.operators() == ["Add"]


def test_repeat_ends_when_every_pass_has_nothing_to_do(bench):
    bench.add()
    bench.run("passes: [{repeat: [eliminate_dead_code, lift_constants]}]")
    (entry,) = bench.report["models"]
    assert [(each["name"], each["runs"]) for each in entry["passes"]] == [
        ("eliminate_dead_code", 2),
        ("lift_constants", 2),
        ("hide_mismatches_in_subgraphs", 1),
    ]
    assert entry["warnings"] == []


@pytest.mark.parametrize(
    ("passes", "flags", "hides"),
    [
        ("lift_constants", [], True),
        ("lift_constants, hide_mismatches_in_subgraphs", [], True),
        ("lift_constants", ["--skip", "hide_mismatches_in_subgraphs"], False),
        ("set_metadata: {doc: new}", [], False),
        ("merge_casts, set_metadata: {doc: new}", [], False),
    ],
)
def test_mismatches_are_hidden_once_nodes_are_rewritten(bench, passes, flags, hides):
    bench.add(model=MISMATCHED)
    bench.run(f"passes: [{passes}]", *flags)
    (entry,) = bench.report["models"]
    runs = [each["runs"] for each in entry["passes"] if each["name"] == "hide_mismatches_in_subgraphs"]
    assert runs == [1] * hides
    assert ("Loop" in onnx.printer.to_text(onnx.load(bench.out / "m.onnx"))) == hides


def test_repeat_warns_at_its_cap(bench):
    bench.add()
    result = bench.run("passes: [{repeat: {passes: [eliminate_dead_code], max_rounds: 1}}]")
    assert "after 1 round, while eliminate_dead_code still made changes" in result.stderr


@pytest.mark.parametrize(
    ("keep", "left"),
    [
        ("nodes: [dead_relu]", ["Add", "Relu"]),
        ("values: [also_unused]", ["Add", "Tanh"]),
        ("ops: [Neg, Tanh, Dropout]", ["Neg", "Add", "Tanh"]),
    ],
)
def test_keep_protects_what_it_names(bench, keep, left):
    bench.add()
    bench.run(f"{MINIMAL}keep: {{{keep}}}")
    assert bench.operators() == left
    assert bench.report["models"][0]["warnings"] == []


def test_keep_warns_of_names_that_match_nothing(bench):
    bench.add()
    bench.run(f"{MINIMAL}keep: {{nodes: [n], values: [v], ops: [relu]}}")
    assert bench.report["models"][0]["warnings"] == [
        'keep: the model has no node named "n"',
        'keep: the model has no value named "v"',
        'keep: the model has no operator "relu"; did you mean "Relu"?',
    ]


def test_a_stage_does_not_inherit_its_parents_keep(bench):
    bench.add()
    bench.run("""
keep: {ops: [Neg]}
stages:
  a: {passes: [{include: minimal}], keep: {nodes: [dead_relu], values: [also_unused]}, output: "a/{name}"}
  b: {from: a, passes: [{include: minimal}], output: "b/{name}"}
""")
    assert bench.operators("a/m.onnx") == ["Neg", "Add", "Relu", "Tanh"]
    assert bench.operators("b/m.onnx") == ["Neg", "Add"]


def test_output_templates(bench):
    for name in ["top.onnx", "a/b/v1.2.ONNX", "...onnx"]:
        bench.add(name)
    bench.run("stages: {a: {output: '{dir}/{name}'}, b: {output: '{stem}/{dir}/model.onnx'}}", "--no-state")
    assert sorted(str(path.relative_to(bench.out)) for path in bench.out.rglob("*") if path.is_file()) == [
        "...onnx",
        "__/model.onnx",
        "a/b/v1.2.ONNX",
        "top.onnx",
        "top/model.onnx",
        "v1.2/a/b/model.onnx",
    ]


OVERRIDES = f"""{MINIMAL}
overrides:
  - match: "big/**"
    set: {{fold_constants.skip_const_by_size: 2}}
  - match: ["*_raw.onnx", other]
    skip: eliminate_dead_code
    save: {{external_data: always}}
"""


def test_overrides_apply_to_the_models_that_match(bench):
    for name in ["m.onnx", "big/deep/m.onnx", "big/m_raw.onnx", "not/big/m.onnx"]:
        bench.add(name)
    bench.run(OVERRIDES)
    assert bench.operators("m.onnx") == bench.operators("not/big/m.onnx") == ["Add"]
    assert bench.operators("big/deep/m.onnx") == ["Neg", "Add"]
    assert bench.operators("big/m_raw.onnx") == ["Neg", "Add", "Relu", "Tanh"]
    assert [path.name for path in bench.out.rglob("*.data")] == ["m_raw.onnx.data"]


def test_set_wins_over_an_override(bench):
    bench.add("big/m.onnx")
    bench.run(OVERRIDES, "--set", "fold_constants.skip_const_by_size=100")
    assert bench.operators("big/m.onnx") == ["Add"]


def test_an_included_override_applies_only_where_it_was_included(bench):
    bench.add("big/m.onnx")
    (bench.root / "part.yaml").write_text(OVERRIDES)
    bench.run("""
stages:
  a: {passes: [{include: part.yaml}], output: "a/{name}"}
  b: {passes: [{include: minimal}], output: "b/{name}"}
""")
    assert bench.operators("a/m.onnx") == ["Neg", "Add"]
    assert bench.operators("b/m.onnx") == ["Add"]


def test_a_model_with_training_graphs_is_left_alone(bench):
    model = onnx.parser.parse_model(FOLDABLE)
    model.training_info.add().algorithm.name = "step"
    bench.add(model=model)
    assert "training graphs, so it is left as it is" in bench.run(MINIMAL).stderr
    assert onnx.load(bench.out / "m.onnx") == model

    assert (
        "convert_opset: a model that holds training"
        in bench.run("passes: [{convert_opset: {target: 22}}]", status=1).stderr
    )


def test_a_required_option_may_come_from_set(bench):
    yaml = "passes:\n  - convert_opset"
    assert bench.draw(yaml, status=2).stderr.startswith(f"{bench.pipeline}:2:5: convert_opset needs the option target")
    assert "convert_opset: {target: 17}" in bench.draw(yaml, "--set", "convert_opset.target=17").stdout


@pytest.mark.parametrize(
    ("setting", "options"),
    [
        ("set_input_shapes.inputs.in:0=1,3", '{inputs: {"in:0": "1,3", x: "2,4"}}'),
        ("set_input_shapes.inputs={y: [N, 3]}", '{inputs: {y: "N,3"}}'),
        ("extract.outputs=a, b", "{outputs: [a, b]}"),
        ('extract.outputs=["a,b"]', '{outputs: ["a,b"]}'),
    ],
)
def test_set_takes_lists_and_maps(bench, setting, options):
    yaml = "passes: [{set_input_shapes: {inputs: {x: [2, 4]}}}, {extract: {outputs: [y]}}]"
    assert options in bench.draw(yaml, "--set", setting).stdout


@pytest.mark.parametrize(
    ("key", "flags", "verdict"),
    [
        ("", [], None),
        ("", ["--verify"], "passed"),
        ("verify: true", [], "passed"),
        ("verify: {samples: 1}", [], "passed"),
        ("verify: {on_request: true}", [], None),
        ("verify: {on_request: true}", ["--verify"], "passed"),
        ("verify: false", ["--verify"], None),
        ("verify: true\noverrides: [{match: m.onnx, verify: false}]", [], None),
    ],
)
def test_when_an_output_is_verified(bench, key, flags, verdict):
    bench.add()
    bench.run(MINIMAL + key, *flags)
    verification = bench.report["models"][0]["verification"]
    assert (verification and verification["verdict"]) == verdict
