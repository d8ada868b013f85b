"""`run --explain` follows nodes of the input through the passes."""

import json
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples/models"
DEFAULT = "passes: [include: default]"

LAYERS = """
<ir_version: 10, opset_import: ["": 21]>
g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] b = {5, 6}, float minus = {-3}> {
    [skipped] same = Identity(x)
    [product] p = MatMul(same, w)
    [bias] h = Add(p, b)
    [negate] three = Neg(minus)
    [scale] s = Mul(h, three)
    [first] r1 = Relu(s)
    [twin] r2 = Relu(s)
    [dead] unused = Tanh(x)
    y = Sum(r1, r2, x)
}
"""

GELU = """
<ir_version: 10, opset_import: ["": {opset}]>
g (float[N] x) => (float[N] y, float[N] z) <float root = {{{root}}}, float one = {{1}}, float half = {{0.5}}> {{
    a = Div(x, root)
    [curve] b = Erf(a)
    c = Add(b, one)
    d = Mul(x, c)
    [last] y = Mul(d, half)
    [unrelated] z = Mul(x, x)
}}
"""


def explanation(bench, entry=0):
    return bench.report["models"][entry]["explanation"]


def events(bench, node=0, entry=0):
    """All but the patterns that did not come close."""
    found = explanation(bench, entry)["nodes"][node]["events"]
    return [event for event in found if event["action"] != "tried"]


def reasons(bench, name):
    return [event["detail"] for event in events(bench) if event["action"] == "declined" and event["pass"] == name]


@pytest.mark.parametrize(
    ("node", "line"),
    [
        ("skipped", 'removed it: the input "x" holds the same'),
        ("negate", 'fold_constants (fold_node) folded it into the constant "three", float {3}'),
        ("twin", 'eliminate_common_subexpressions merged it with Relu "first", which gives the same'),
        ("dead", "eliminate_dead_code removed it: nothing needs it"),
        ("unused", "eliminate_dead_code removed it: nothing needs it"),
        ("Sum", 'In the output: Sum -> "y"'),
    ],
)
def test_each_fate_is_told(bench, node, line):
    bench.add(model=LAYERS)
    assert line in bench.run(DEFAULT, "--explain", node).stdout


def test_a_node_is_followed_through_several_rewrites_to_its_name_in_the_output(bench):
    bench.add(model=LAYERS)
    bench.run(DEFAULT, "--explain", "product")
    nodes, index, passes = explanation(bench)["nodes"], 0, []
    while nodes[index]["in_output"] is None:
        last = nodes[index]["events"][-1]
        passes.append(last["pass"])
        index = last["heirs"][-1]
    assert passes == ["fuse_scale", "fuse_gemm"]
    written = bench.load().graph.node[0]
    assert nodes[index]["in_output"] == {"operator": "Gemm", "name": written.name, "output": "s", "graph": ""}


def test_an_inner_node_is_replaced_with_the_rest_of_its_pattern(bench):
    bench.add(model=GELU.format(opset=20, root=1.4142135))
    bench.run(DEFAULT, "--explain", "curve")
    (event,) = events(bench)
    assert (event["pass"], event["pattern"], event["action"]) == ("fuse_gelu", "gelu", "replaced")
    assert sorted(other["operator"] for other in event["others"]) == ["Add", "Div", "Mul", "Mul"]
    assert explanation(bench)["nodes"][event["heirs"][0]]["in_output"]["operator"] == "Gelu"


@pytest.mark.parametrize("node", ["curve", "last", "a"])
@pytest.mark.parametrize(
    ("opset", "root", "reason"),
    [(20, 1.5, "the gate's coefficients are not Gelu's"), (17, 1.4142135, "the model's opset is below 20")],
)
def test_every_node_of_a_pattern_that_came_close_has_its_reason(bench, node, opset, root, reason):
    bench.add(model=GELU.format(opset=opset, root=root))
    done = bench.run(DEFAULT, "--explain", node)
    assert any(reason in given for given in reasons(bench, "fuse_gelu"))
    assert reason in done.stdout
    assert reasons(bench, "fuse_swish") == []


def test_a_pattern_that_is_nowhere_near_gives_no_reason(bench):
    bench.add(model=GELU.format(opset=17, root=1.4142135))
    done = bench.run(DEFAULT, "--explain", "unrelated")
    assert events(bench) == []
    assert "found nothing to rewrite" in done.stdout


def test_an_inner_node_with_other_readers_says_so(bench):
    bench.add(model=GELU.format(opset=20, root=1.4142135).replace("Mul(x, x)", "Mul(b, x)"))
    bench.run(DEFAULT, "--explain", "Erf")
    assert "other readers" in reasons(bench, "fuse_gelu")[0]


@pytest.mark.parametrize(("keep", "said"), [("nodes: [product]", "it is kept"), ("values: [p]", "its output is kept")])
def test_a_kept_node_says_so_once(bench, keep, said):
    bench.add(model=LAYERS)
    done = bench.run(f"{DEFAULT}\nkeep: {{{keep}}}", "--explain", "MatMul")
    assert done.stdout.count(said) == 1


def test_a_node_that_comes_back_under_its_name_is_told_as_rebuilt(bench):
    bench.add(model=LAYERS)
    told = bench.run(DEFAULT, "--explain", "product").stdout
    assert 'rebuilt it, removing Mul "scale"' in told
    assert 'replaced it and Add "bias" with Gemm "bias/Gemm"' in told


def test_rules_are_told_by_name(bench):
    (bench.root / "house.yaml").write_text(
        """version: 1
rules:
  - name: softsign
    match: "(x) => (y) <float one = {1}> { a = Abs(x)  d = Add(a, one)  y = Div(x, d) }"
    replace: "(x) => (y) { y = Softsign(x) }"
"""
    )
    bench.add(
        model="""<ir_version: 10, opset_import: ["": 21]>
        g (float[N] x) => (float[N] y, float[N] z) <float one = {1}, float two = {2}> {
            a = Abs(x)  [right] d = Add(a, one)  y = Div(x, d)
            b = Abs(x)  [wrong] e = Add(b, two)  z = Div(x, e) }"""
    )
    bench.run("passes: [apply_rules: {file: house.yaml}]", "--explain", "Add")
    told = [[(event["pattern"], event["action"]) for event in events(bench, node)] for node in (0, 1)]
    assert told == [[("softsign", "replaced")], [("softsign", "declined")]]


def test_a_model_on_standard_output_is_explained_on_standard_error(bench):
    done = bench.onnxmill("run", bench.add(model=LAYERS), "-o", "-", "--explain", "twin")
    assert "merged it with" in done.stderr
    assert "merged it with" not in done.stdout


def test_a_quantized_group_says_so(bench):
    bench.add(
        model="""<ir_version: 10, opset_import: ["": 21]> g (uint8[N] x) => (uint8[N] y) <float s = {0.5}> {
            a = DequantizeLinear(x, s)  b = Sigmoid(a)  y = QuantizeLinear(b, s) }"""
    )
    assert "part of a quantized group" in bench.run(DEFAULT, "--explain", "Sigmoid").stdout


def test_nodes_are_followed_out_of_functions_and_branches(bench):
    bench.add(
        model="""<ir_version: 10, opset_import: ["": 21, "local": 1]>
        g (float[N] x) => (float[N] y) <bool yes = {1}> {
            a = local.Block(x)
            b = local.Block(a)
            [choice] y = If(yes) <then_branch = t () => (float[N] u) { u = Sin(b) },
                                  else_branch = e () => (float[N] v) { v = Cos(b) }>
        }
        <domain: "local", opset_import: ["": 21]> Block(i) => (o) { o = Tanh(i) }"""
    )
    done = bench.run(DEFAULT, "--explain", "Tanh", "--explain", "Sin", "--explain", "Cos")
    nodes = explanation(bench)["nodes"]
    asked = {node["node"]["operator"]: node for node in nodes[: explanation(bench)["asked"]]}
    assert asked["Tanh"]["node"]["graph"] == "function local::Block"
    assert asked["Sin"]["node"]["graph"] == 'then_branch of If "choice"'
    assert asked["Cos"]["events"][-1]["action"] == "removed"
    assert sorted(node["in_output"]["operator"] for node in nodes if node["in_output"]) == ["Sin", "Tanh", "Tanh"]
    assert "inline_functions copied it as" in done.stdout


def test_each_stage_goes_on_from_its_parent(bench):
    bench.add(model=LAYERS)
    done = bench.run(
        """stages:
          clean: {passes: [include: default], output: clean.onnx}
          half: {from: clean, passes: [convert_float16], output: half.onnx}
          blocked: {from: clean, passes: [convert_float16: {block_nodes: [product]}], output: blocked.onnx}""",
        *("--explain", "product"),
    )
    told = {}
    for entry in bench.report["models"]:
        (gemm,) = [node for node in entry["explanation"]["nodes"] if node["in_output"]]
        told[entry["stage"]] = [event["detail"] for event in gemm["events"] if event["pass"] == "convert_float16"]
    assert told["clean"] == []
    assert "it now computes in float16" in told["half"]
    assert told["blocked"] == ["it is blocked, or kept"]
    assert "[half] convert_float16 changed it" in done.stdout


def test_an_output_that_is_up_to_date_is_explained_and_not_written(bench):
    bench.add(model=LAYERS)
    bench.run(DEFAULT)
    stamp = (bench.out / "m.onnx").stat().st_mtime_ns
    assert "merged it with" in bench.run(DEFAULT, "-q", "--explain", "twin").stdout
    assert bench.report["models"][0]["status"] == "up_to_date"
    assert (bench.out / "m.onnx").stat().st_mtime_ns == stamp
    bench.run(DEFAULT)
    assert "explanation" not in bench.report["models"][0]


def test_a_dry_run_is_explained(bench):
    bench.add(model=LAYERS)
    assert "merged it with" in bench.run(DEFAULT, "--dry-run", "--explain", "twin").stdout
    assert bench.report["models"][0]["status"] == "planned"
    assert not bench.out.exists()


def test_passes_that_run_only_to_be_explained_save_no_choices(bench):
    bench.add(model=LAYERS)
    pipeline, choices = "passes: [quantize: {min_elements: 1, save_choices: m.json}]", bench.root / "m.json"
    bench.run(pipeline, "--explain", "MatMul", "--dry-run")
    assert not choices.exists()
    assert "quantize " in bench.run(pipeline, "--explain", "MatMul").stdout
    assert choices.exists()
    choices.write_text("edited")
    bench.run(pipeline, "--explain", "MatMul")
    assert choices.read_text() == "edited"


def test_a_word_that_matches_nothing_is_never_silent_and_never_remembered(bench):
    bench.add("a.onnx", LAYERS)
    bench.add("b.onnx")
    done = bench.run(DEFAULT, "-q", "--explain", "Matmul", "--explain", "twin")
    assert 'has "Matmul" as its name, output or operator; did you mean "MatMul"?' in done.stderr
    assert f'no node of {bench.models / "b.onnx"} has "twin"' in done.stderr
    assert [explanation(bench, entry)["unmatched"] for entry in (0, 1)] == [["Matmul"], ["Matmul", "twin"]]
    assert "explain" not in bench.run(DEFAULT, "-v").stderr


def test_nodes_with_one_story_are_told_together(bench):
    chain = " ".join(f"[copy{i}] v{i + 1} = Identity(v{i})" for i in range(30))
    bench.add(model=f'<ir_version: 10, opset_import: ["": 21]> g (float v0) => (float y) {{ {chain} y = Exp(v30) }}')
    told = bench.run(DEFAULT, "--explain", "copy*").stdout
    assert told.count("removed it") == 1
    assert "and 27 more" in told
    assert bench.run(DEFAULT, "--explain", "copy*", "-v").stdout.count("removed it") == 30


def test_merged_reports_keep_their_explanations(bench):
    bench.add(model=LAYERS)
    bench.run(DEFAULT, "--explain", "*")
    bench.onnxmill("report", bench.report_path, "-o", bench.root / "all.json")
    assert json.loads((bench.root / "all.json").read_text())["models"][0]["explanation"] == explanation(bench)


@pytest.mark.parametrize("pipeline", ["default", "modern", "float16", "int8"])
def test_explaining_everything_changes_no_byte_and_loses_no_node(onnxmill, tmp_path, pipeline):
    report = tmp_path / "report.json"
    onnxmill("run", EXAMPLES, "-o", tmp_path / "plain", "-p", pipeline)
    onnxmill("run", EXAMPLES, "-o", tmp_path / "told", "-p", pipeline, "--explain", "*", "--report", report)
    for entry in json.loads(report.read_text())["models"]:
        assert Path(entry["output"]).read_bytes() == (tmp_path / "plain" / entry["name"]).read_bytes()
        assert entry["explanation"]["asked"] == entry["nodes_in"]
        for node in entry["explanation"]["nodes"]:
            ends = {event["action"] for event in node["events"]} & {"replaced", "merged", "folded", "removed", "copied"}
            assert node["in_output"] or ends, node
