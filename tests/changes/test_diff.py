"""`onnxmill diff` tells which nodes and weights went, came or changed."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

EXAMPLES = Path(__file__).parents[2] / "examples/models"
HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
BASE = """g (float[N,2] x) => (float[N,2] y, float[N,2] z) <float[2,2] w = {1, 2, 3, 4}, float[2] b = {5, 6}> {
    p = MatMul(x, w)  h = Add(p, b)  s = Softmax(h)  y = Relu(s)  z = Tanh(s) }"""


@pytest.fixture
def diff(bench):
    def compare(a, b):
        paths = [
            model if isinstance(model, Path) else bench.add(name, HEADER + model if isinstance(model, str) else model)
            for name, model in [("a.onnx", a), ("b.onnx", b)]
        ]
        return json.loads(bench.onnxmill("diff", *paths, "--json").stdout)

    return compare


def outline(result, kind):
    """The lists that are not empty: nodes by operator, and weights by name."""
    key = "operator" if kind == "nodes" else "name"
    lists = {fate: entries for fate, entries in result[kind].items() if fate != "same" and entries}
    return {fate: [entry.get("a", entry)[key] for entry in entries] for fate, entries in lists.items()}


def layers(**weights):
    steps = " ".join(f"v{index + 1} = MatMul(v{index}, {name})" for index, name in enumerate(weights))
    model = onnx.parser.parse_model(f"{HEADER} g (float[N,600] v0) => (float[N,600] v{len(weights)}) {{ {steps} }}")
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def matrix(seed):
    return np.random.default_rng(seed).standard_normal((600, 600), np.float32)


@pytest.mark.parametrize(
    ("old", "new", "nodes", "weights"),
    [
        ("", "", {}, {}),
        ("Softmax(h)", "Softmax<axis = -1>(h)", {}, {}),
        ("Softmax(h)", "Softmax<axis = 0>(h)", {"changed": ["Softmax"]}, {}),
        ("Softmax(h)", "Sigmoid(h)", {"went": ["Softmax"], "came": ["Sigmoid"]}, {}),
        ("Tanh(s)", "Tanh(h)", {"changed": ["Tanh"]}, {}),
        ("p = MatMul(x, w)  h = Add(p, b)", "h = Gemm(x, w, b)", {"went": ["MatMul", "Add"], "came": ["Gemm"]}, {}),
        ("{5, 6}", "{5, 7}", {}, {"changed": ["b"]}),
        ("h = Add(p, b)", "h = Neg(p)", {"went": ["Add"], "came": ["Neg"]}, {}),
        (", float[2] b = {5, 6}> {", "> { b = Constant<value = float[2] {5, 6}>()", {}, {}),
        ("y = Relu", "[named] y = Relu", {"renamed": ["Relu"]}, {}),
    ],
)
def test_one_edit_shows_as_one_difference(diff, old, new, nodes, weights):
    result = diff(BASE, BASE.replace(old, new))
    assert (outline(result, "nodes"), outline(result, "weights"), result["rewired_outputs"]) == (nodes, weights, [])


def test_a_change_says_what_changed(diff):
    result = diff(BASE, BASE.replace("Softmax(h)", "Softmax<axis = 0>(p)").replace("{5, 6}", "{5, 0.1}"))
    assert result["version"] == 1
    assert result["nodes"]["changed"][0]["changes"] == ["axis: -1 -> 0", 'input 0: "h" -> "p"']
    assert result["weights"]["changed"][0]["changes"] == ["float[2] {5, 6} -> float[2] {5, 0.1}"]


def test_names_that_mislead_are_not_believed(diff):
    a = "g (float x) => (float y) { t1 = Relu(x)  t2 = Exp(t1)  t3 = Relu(t2)  y = Exp(t3) }"
    b = "g (float i) => (float o) { t3 = Relu(i)  t1 = Exp(t3)  t2 = Relu(t1)  o = Exp(t2) }"
    assert diff(a, b)["nodes"]["same"] == 4


def test_nodes_without_common_names_are_found_behind_a_change(diff):
    a = "g (float x) => (float y) { a = Relu(x)  b = Neg(a)  c = Neg(b)  d = Exp(c)  e = Sin(d)  y = Cos(e) }"
    b = "g (float x) => (float y) { p = Relu(x)  q = Exp(p)  r = Sin(q)  y = Cos(r) }"
    assert outline(diff(a, b), "nodes") == {"went": ["Neg", "Neg"], "changed": ["Exp"]}


def test_swapped_outputs_show(diff):
    result = diff(BASE, BASE.replace("y = Relu(s)  z = Tanh(s)", "z = Relu(s)  y = Tanh(s)"))
    assert [output["name"] for output in result["rewired_outputs"]] == ["y", "z"]


def test_branches_and_functions_are_compared_in_their_places(diff):
    a = """g (float x, bool c) => (float y) {
        f = local.Block(x)
        [choice] y = If(c) <then_branch = t () => (float u) { u = Elu(f) }, else_branch = e () => (float u) { u = Elu(f) }>
    }
    <domain: "local", opset_import: ["": 21]> Block(i) => (o) { k = Constant<value = float {1}>()  o = Add(i, k) }"""
    result = diff(a, a.replace("{ u = Elu(f) }>", "{ u = Elu<alpha = 2.0>(f) }>").replace("{1}", "{2}"))
    assert [entry["a"]["graph"] for entry in result["nodes"]["changed"]] == ['else_branch of If "choice"']
    assert [entry["a"]["graph"] for entry in result["weights"]["changed"]] == ["function local::Block"]
    assert result["nodes"]["same"] == 4


def test_large_weights_are_matched_by_their_values(diff, bench):
    nudged = matrix(2)
    nudged[-1, -1] += 1
    b = bench.models / "side.onnx"
    model = layers(same=matrix(0), other_name=matrix(1), nudged=nudged, copy=matrix(0))
    model.graph.node[3].input[1] = "same"
    model.graph.initializer.pop()
    onnx.save(model, b, save_as_external_data=True, location="side.data")
    result = diff(layers(same=matrix(0), name=matrix(1), nudged=matrix(2), copy=matrix(0)), b)
    assert outline(result, "weights") == {"changed": ["nudged"], "merged": ["copy"], "renamed": ["name"]}
    assert result["nodes"]["same"] == 4


@pytest.mark.parametrize(("pipeline", "element"), [("float16", "float16"), ("int8", "int8"), ("int4", "int")])
def test_a_converted_weight_is_a_change_of_the_original(diff, bench, pipeline, element):
    original = bench.add(model=layers(w=matrix(0) / 100))
    bench.run(f"passes: [include: {pipeline}]")
    result = diff(original, bench.out / "m.onnx")
    (changed,) = result["weights"]["changed"]
    assert changed["a"] == {"name": "w", "type": "float[600,600]", "bytes": 1440000, "graph": ""}
    assert element in changed["b"]["type"]
    assert result["weights"]["went"] == []


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_real_model_equals_itself_under_other_names(diff, path):
    model = onnx.load(path)
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [name and name[::-1] + "!" for name in names]
    for item in [*model.graph.input, *model.graph.output, *model.graph.initializer, *model.graph.value_info]:
        item.name = item.name[::-1] + "!"
    result = diff(path, model)
    assert outline(result, "nodes") == {}
    assert set(outline(result, "weights")) == {"renamed"}


def test_the_terminal_shows_both_sides_and_cuts_long_lists(bench):
    chain = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(30))
    a = bench.add("a.onnx", f"{HEADER} g (float[N] v0) => (float[N] y) {{ {chain} y = Exp(v30) }}")
    b = bench.add("b.onnx", f"{HEADER.replace('21', '18')} g (float[4] v0) => (float[N] y) {{ y = Exp(v0) }}")
    lines = [" ".join(line.split()) for line in bench.onnxmill("diff", a, b).stdout.splitlines()]
    expected = ["Opset ai.onnx 21 18 changed", "v0 float[N] float[4] changed", "Neg 30 0 -30", "and 20 more"]
    assert [line for line in expected if line not in lines] == []
    assert bench.onnxmill("diff", a, b, "--all").stdout.count("Neg ->") == 30


def test_outputs_in_another_order_show(bench):
    a = bench.add("a.onnx", HEADER + BASE)
    b = bench.add("b.onnx", HEADER + BASE.replace("y, float[N,2] z", "z, float[N,2] y"))
    assert "(their order)" in bench.onnxmill("diff", a, b).stdout
    assert "(their order)" not in bench.onnxmill("diff", a, a).stdout


def test_a_file_that_is_no_model_is_named(bench):
    done = bench.onnxmill("diff", bench.add(), bench.add("broken.onnx", b"\xff\xff"), status=1)
    assert "broken.onnx: " in done.stderr
