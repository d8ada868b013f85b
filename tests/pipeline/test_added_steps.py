"""`--input-shape`, `--dim`, `--opset` and `--pass`, with pipelines of every form."""

import re

import numpy as np
import onnx
import pytest

NORMALIZATION = """
<ir_version: 8, opset_import: ["": 13]>
g (float[batch,4] x) => (float[batch,4] y, int64[2] s) <float two = {2}, float epsilon = {1e-5}, float[4] gain = {1, 2, 3, 4}> {
    mean = ReduceMean<axes = [-1]>(x)  d = Sub(x, mean)  square = Pow(d, two)  variance = ReduceMean<axes = [-1]>(square)
    shifted = Add(variance, epsilon)  deviation = Sqrt(shifted)  n = Div(d, deviation)  scaled = Mul(n, gain)  y = Add(scaled, gain)
    s = Shape(x)
}
"""
# Before opset 18 the axes are an attribute, so this converts only once they are folded.
COMPUTED_AXES = """
<ir_version: 9, opset_import: ["": 20]>
g (float[batch,4] x) => (float[batch,1] y) <int64[1] minus_one = {-1}> {
    axes = Neg(minus_one)  h = Gelu(x)  y = ReduceMean(h, axes)
}
"""
SWITCHED = """
<ir_version: 8, opset_import: ["": 17]>
g (float[batch,4] x, bool on) => (float[batch,4] y) {
    y = If(on) <then_branch = a () => (float[batch,4] p) { p = Relu(x) },
                else_branch = b () => (float[batch,4] q) { q = Tanh(x) }>
}
"""


def wide_layer(opset):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> g (float[batch,512] x) => (float[batch,512] y) {{ y = MatMul(x, w) }}'
    )
    weight = np.random.default_rng(0).standard_normal((512, 512), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model


def run(bench, model, *flags, status=0):
    bench.add(model=model)
    return bench.onnxmill("run", bench.models, "-o", bench.out, "--verify", *flags, status=status)


def outputs(bench):
    return {str(path.relative_to(bench.out)): onnx.load(path) for path in sorted(bench.out.rglob("*.onnx"))}


def opset_of(model):
    return next(entry.version for entry in model.opset_import if not entry.domain)


def input_shape(model):
    return [axis.dim_param or axis.dim_value for axis in model.graph.input[0].type.tensor_type.shape.dim]


def weight_types(model):
    return {onnx.TensorProto.DataType.Name(w.data_type) for w in model.graph.initializer if np.prod(w.dims) > 512}


@pytest.mark.parametrize("flag", [["--dim", "batch=3"], ["--input-shape", "x=3,4"]])
@pytest.mark.parametrize("pipeline", ["default", "variants", "modern", "transformers_js"])
def test_shapes_are_fixed_before_folding_in_every_output(bench, flag, pipeline):
    run(bench, NORMALIZATION, "-p", pipeline, *flag)
    assert outputs(bench)
    for model in outputs(bench).values():
        assert input_shape(model) == [3, 4]
        assert "Shape" not in [node.op_type for node in model.graph.node]


@pytest.mark.parametrize(
    ("yaml", "flag"),
    [
        ("passes: [{set_input_shapes: {dims: {batch: 1}}}]", "--dim=batch=3"),
        ("passes: [{set_input_shapes: {inputs: {x: [rows, 4]}}}]", "--dim=rows=3"),
        ("passes: [fold_constants, {set_input_shapes: {inputs: {x: [1, 4]}}}]", "--input-shape=x=3,4"),
        (
            "passes: [{set_input_shapes: {dims: {batch: 1}}}]\n"
            "overrides: [{match: m.onnx, set: {set_input_shapes.dims.batch: 2}}]",
            "--dim=batch=3",
        ),
    ],
)
def test_shape_flags_win_over_the_pipeline(bench, yaml, flag):
    run(bench, NORMALIZATION, "-p", bench.write(yaml), flag)
    assert input_shape(outputs(bench)["m.onnx"]) == [3, 4]


def test_the_opset_rises_before_the_fusions(bench):
    run(bench, NORMALIZATION, "--opset", 17, "--dim", "batch=1")
    assert bench.operators() == ["LayerNormalization"]


@pytest.mark.parametrize("pipeline", ["default", "minimal", "modern", "opset13", "float16", "variants"])
def test_the_opset_falls_after_folding_in_every_output(bench, pipeline):
    run(bench, COMPUTED_AXES, "-p", pipeline, "--opset", 15)
    assert {opset_of(model) for model in outputs(bench).values()} == {15}


def test_an_overruled_conversion_is_not_silent(bench):
    result = run(bench, COMPUTED_AXES, "-p", "variants", "--opset", 15)
    assert 'stage "opset13" no longer converts to opset 13' in result.stderr


def test_the_opset_wins_over_overrides_and_targets(bench):
    yaml = "passes: [{convert_opset: {target: 18}}]\noverrides: [{match: m.onnx, skip: convert_opset}]"
    run(bench, NORMALIZATION, "-p", bench.write(yaml), "--opset", 16, "--target", "tract")
    assert opset_of(outputs(bench)["m.onnx"]) == 16


@pytest.mark.parametrize(
    ("source", "opset", "reader"), [(17, 11, "Cast"), (11, 12, "Cast"), (11, 17, "DequantizeLinear")]
)
def test_int8_takes_the_form_that_the_opset_has(bench, source, opset, reader):
    run(bench, wide_layer(source), "-p", "int8", "--opset", opset)
    model = outputs(bench)["m.onnx"]
    assert (opset_of(model), model.graph.node[0].op_type) == (opset, reader)
    assert weight_types(model) <= {"INT8", "UINT8"}


def test_four_bits_fail_below_their_opset(bench):
    result = run(bench, wide_layer(17), "-p", "int4", "--opset", 17, status=1)
    assert "need opset 21, but --opset or the target allows at most 17" in result.stderr
    assert not outputs(bench)


def test_a_pass_that_fixes_inputs_comes_first(bench):
    run(bench, SWITCHED, "--pass", "freeze_inputs", "--set", "freeze_inputs.values.on=true")
    assert bench.operators() == ["Relu"]


def test_an_added_optimization_is_followed_by_the_others(bench):
    model = """<ir_version: 8, opset_import: ["": 17]>
        g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { n = Neg(w)  y = Mul(x, n) }"""
    run(bench, model, "-p", "minimal", "--pass", "freeze_initializers")
    assert bench.operators() == ["Mul"]


def test_a_conversion_reaches_each_output_once(bench):
    run(bench, wide_layer(17), "-p", "variants", "--pass", "rename", "--set", "rename.inputs.x=image")
    assert [model.graph.input[0].name for model in outputs(bench).values()] == ["image"] * 3
    result = run(bench, wide_layer(17), "-p", "variants", "--pass", "convert_float16")
    assert [weight_types(model) for model in outputs(bench).values()] == [{"FLOAT16"}] * 3
    assert "warning" not in result.stderr


def test_conversions_are_put_in_order(onnxmill):
    flags = ["--pass", "strip_metadata,quantize", "--pass", "convert_float16", "--pass", "trust_axis_names"]
    drawing = onnxmill("pipelines", "minimal", *flags, "--opset", 17, "--dim", "batch=1").stdout
    assert re.findall(r"^  - (\w+)", drawing, re.MULTILINE) == [
        *["set_input_shapes", "trust_axis_names", "convert_opset"],
        *["lift_constants", "fold_constants", "eliminate_dead_code", "convert_opset", "repeat"],
        *["convert_float16", "quantize", "strip_metadata", "hide_mismatches_in_subgraphs"],
    ]


def test_a_pass_that_runs_anyway_is_not_added(bench):
    result = run(bench, wide_layer(17), "-p", "int8", "--pass", "quantize")
    assert re.findall("warning: (.*)", result.stderr) == ["--pass quantize: the pipeline runs quantize anyway"]


def test_settings_of_verification_win_but_do_not_ask_for_it(bench):
    bench.add(model=NORMALIZATION)
    bench.run("passes: []\nverify: {samples: 2}", "--set", "verify.samples=5")
    assert bench.report["models"][0]["verification"]["samples"] == 5
    assert "--set verify.samples=5: nothing is verified" in bench.run("passes: []", "--set", "verify.samples=5").stderr


@pytest.mark.parametrize("flags", [["--opset", 18], ["--dim", "batch=2"], ["--pass", "infer_shapes"]])
def test_another_flag_makes_the_output_stale(bench, flags):
    run(bench, NORMALIZATION, "--opset", 17)
    assert "1 up to date" in bench.onnxmill("run", bench.models, "-o", bench.out, "--verify", "--opset", 17).stdout
    again = flags if flags[0] == "--opset" else ["--opset", 17, *flags]
    assert "1 ok" in bench.onnxmill("run", bench.models, "-o", bench.out, "--verify", *again).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dim", "batch"], "--dim batch: expected NAME=SIZE"),
        (["--dim", "batch=1.5"], 'has the axis "1.5"'),
        (["--dim", "batch=1", "--dim", "batch=2"], '--dim gives "batch" both 1 and 2'),
        (["--opset", "new"], "--opset: expected a whole number from 7 to"),
        (["--opset", "6"], "--opset: expected a whole number from 7 to"),
        (["--opset", "29", "--target", "onnxruntime"], "the target onnxruntime loads opsets up to"),
        (["--opset", "17", "--skip", "convert_opset"], "--skip convert_opset contradicts --opset 17"),
        (["--pass", "quantise"], 'did you mean "quantize"?'),
        (["--pass", "convert_opset"], "convert_opset needs the option target"),
    ],
)
def test_wrong_flags(bench, flags, message):
    assert message in run(bench, NORMALIZATION, *flags, status=2).stderr
    assert not bench.out.exists()
