"""Names from the input model still work after it has been optimized, and requests without effect get a warning."""

import onnx
import pytest
from onnx import TensorProto

MODEL = """
<ir_version: 10, opset_import: ["": 21]>
g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}, float[2] b = {5, 6}, float three = {3}> {
    [skipped] same = Identity(x)
    [product] p = MatMul(same, w)
    [bias] h = Add(p, b)
    [scale] s = Mul(h, three)
    [first] r1 = Relu(s)
    [twin] r2 = Relu(s)
    [call] y = Sum(r1, r2, x)
}
"""


def types_by_operator(bench, name="m.onnx"):
    graph = onnx.shape_inference.infer_shapes(onnx.load(bench.out / name)).graph
    types = {value.name: value.type.tensor_type.elem_type for value in [*graph.value_info, *graph.output]}
    return {node.op_type: types[node.output[0]] for node in graph.node if node.op_type != "Cast"}


@pytest.mark.parametrize(
    ("option", "stays"),
    [
        ("block_nodes=product", "Gemm"),
        ("block_nodes=bi*", "Gemm"),
        ("block_nodes=scale", "Gemm"),
        ("block_nodes=twin", "Relu"),
        ("block_ops=MatMul", "Gemm"),
    ],
)
@pytest.mark.parametrize(("pipeline", "output"), [("float16", "m.onnx"), ("variants", "m.fp16.onnx")])
def test_a_blocked_node_stands_for_the_one_that_took_its_place(bench, option, stays, pipeline, output):
    bench.add(model=MODEL)
    done = bench.onnxmill("run", bench.models, "-o", bench.out, "-p", pipeline, "--set", f"convert_float16.{option}")
    types = types_by_operator(bench, output)
    assert [name for name, element in types.items() if element == TensorProto.FLOAT] == [stays]
    assert len(types) == 3
    assert "warning" not in done.stderr


def test_a_call_stands_for_the_body_that_was_inlined(bench):
    bench.add(
        model="""<ir_version: 10, opset_import: ["": 21, "local": 1]>
        g (float[N] x) => (float[N] y) { [block] t = local.Block(x)  y = Relu(t) }
        <domain: "local", opset_import: ["": 21]> Block(a) => (c) { b = Tanh(a)  c = Softplus(b) }"""
    )
    bench.run("passes: [include: float16]", "--set", "convert_float16.block_nodes=block")
    assert types_by_operator(bench) == {
        "Tanh": TensorProto.FLOAT,
        "Softplus": TensorProto.FLOAT,
        "Relu": TensorProto.FLOAT16,
    }


def test_a_later_stage_keeps_what_the_input_model_named(bench):
    bench.add(model=MODEL)
    bench.run("""stages:
      clean: {passes: [include: default]}
      half: {from: clean, passes: [convert_float16], keep: {nodes: [product], values: [r2]}, output: m.onnx}""")
    assert bench.report["models"][0]["warnings"] == []
    assert types_by_operator(bench)["Gemm"] == TensorProto.FLOAT
    assert "r2" in {name for node in onnx.load(bench.out / "m.onnx").graph.node for name in node.output}


@pytest.mark.parametrize(
    "yaml",
    [
        "passes: [include: default, extract: {inputs: [p], outputs: [s]}, include: default]",
        """stages:
          a: {passes: [include: default]}
          b: {from: a, passes: [include: default]}
          c: {from: b, passes: [extract: {inputs: [p], outputs: [s]}], output: m.onnx}""",
    ],
)
def test_extract_finds_values_that_would_have_been_fused_away(bench, yaml):
    bench.add(model=MODEL)
    bench.run(yaml)
    graph = onnx.load(bench.out / "m.onnx").graph
    assert [value.name for value in [*graph.input, *graph.output]] == ["p", "s"]
    assert sorted(bench.operators()) == ["Add", "Mul"]


def test_extract_refuses_an_input_whose_contents_may_have_been_built_in(bench):
    bench.add(model=MODEL)
    bench.run("passes: [extract: {inputs: [three]}, include: default]")
    assert "Mul" in bench.operators()
    refusal = bench.run("passes: [include: default, extract: {inputs: [three]}]", status=1).stderr
    assert (
        '"three" has a constant value, which earlier passes may have folded into other nodes; put extract first'
        in refusal
    )


def test_a_value_is_kept_only_until_the_pass_that_names_it(bench):
    bench.add(model=MODEL)
    bench.run("passes: [include: default, extract: {outputs: [p]}]")
    assert bench.operators() == ["MatMul"]
    bench.run(
        "stages: {a: {passes: [include: default]}, b: {from: a, keep: {values: [p]}, output: b.onnx}, c: {from: a, passes: [include: default], output: m.onnx}}"
    )
    assert bench.operators() == ["Gemm", "Relu", "Sum"]


@pytest.mark.parametrize(
    ("passes", "warning"),
    [
        ("convert_float16: {block_nodes: [head/*]}", 'block_nodes: "head/*" matches no node'),
        ("include: default, convert_float16: {block_nodes: [skipped]}", "or only nodes that were optimized away"),
        ("convert_float16: {block_ops: [Relu, Conv]}", 'block_ops: the model has no operator "Conv"'),
        ("convert_float16: {to: float32}", "convert_float16 had no effect"),
        ("convert_float16: {block_nodes: ['*']}", "convert_float16 had no effect"),
        ("fuse_attention", "fuse_attention had no effect: the opset is below 23"),
        ("freeze_initializers", "freeze_initializers had no effect"),
        ("strip_metadata: {keep: [labels]}", 'no property "labels"'),
    ],
)
def test_a_request_without_effect_gets_a_warning(bench, passes, warning):
    bench.add(model=MODEL)
    bench.run(f"passes: [{passes}]")
    (given,) = bench.report["models"][0]["warnings"]
    assert warning in given


def test_a_built_in_pipeline_warns_only_of_its_conversion(bench):
    bench.add(model='<ir_version: 10, opset_import: ["": 21]> g (int32[2] x) => (int32[2] y) { y = Neg(x) }')
    bench.run("passes: [include: modern, include: float16]")
    assert [warning.split(":")[0] for warning in bench.report["models"][0]["warnings"]] == [
        "convert_float16 had no effect"
    ]


def test_skipping_a_pass_that_does_not_run_gets_a_warning(bench):
    bench.add()
    assert "--skip fuse_gelu: the pipeline does not run fuse_gelu" in bench.run(None, "--skip", "fuse_gelu").stderr
