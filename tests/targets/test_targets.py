"""Target files, `targets`, `check`, and `run --target`."""

import json
from pathlib import Path

import jsonschema
import onnx
import pytest
import yaml
from runtime import assert_same_results, load_in_runtime, random_feeds

ROOT = Path(__file__).parents[2]
BUILT_IN = ["onnxruntime", "opencv", "openvino", "portable", "tensorrt", "tract"]
NPU = "version: 1\nextends: onnxruntime\nlast_opset: 17\noperators: {Abs: false, Det: false}\n"


def text(graph, opset=17):
    return f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>\n{graph}'


ABS = text("g (float[N,4] x) => (float[N,4] y) { y = Abs(x) }")
DET = text("g (float[4,4] x) => (float y) { [volume] y = Det(x) }")
RELU = text("g (float[N,4] x) => (float[N,4] y) { y = Relu(x) }")


@pytest.fixture
def target(bench):
    def write(yaml_text, name="npu.yaml"):
        path = bench.root / name
        path.write_bytes(yaml_text if isinstance(yaml_text, bytes) else yaml_text.encode())
        return path

    return write


def check(bench, target, *flags, status=1):
    done = bench.onnxmill("check", bench.models, "--target", target, "--json", *flags, status=status)
    return {Path(model["path"]).name: model for model in json.loads(done.stdout)["models"]}


def assert_output_is_right(bench, name="m.onnx"):
    before = onnx.load(bench.models / name)
    assert_same_results(before, bench.out / name, random_feeds(before))


def test_the_built_in_targets_are_listed_with_their_versions_and_fit_the_schema(onnxmill):
    listing = onnxmill("targets").stdout
    assert [line.split()[0] for line in listing.splitlines()[: len(BUILT_IN)]] == BUILT_IN
    assert "TensorRT 10.15, untested" in listing
    assert listing.count("untested") == 1
    schema = json.loads(onnxmill("targets", "--schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for name in BUILT_IN:
        source = yaml.safe_load(onnxmill("targets", name, "--yaml").stdout)
        validator.validate(source)
        assert source["runtime"] in listing
    for wrong in ("needs: [speed]", "operators: {Abs: {typs: [float]}}", "types: [real]", "last_opset: new"):
        assert not validator.is_valid(yaml.safe_load(wrong))


def test_the_manual_names_every_key_and_need(onnxmill):
    schema = json.loads(onnxmill("targets", "--schema").stdout)
    needs = schema["properties"]["needs"]["anyOf"][0]["enum"]
    manual = (ROOT / "docs/targets.md").read_text()
    words = [*schema["properties"], *schema["definitions"]["form"]["properties"], *needs]
    assert [word for word in words if f"`{word}`" not in manual] == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("version: 2", "targets of version 1"),
        ("", "a target is a map"),
        ("extend: tract", 'did you mean "extends"'),
        ("extends: trakt", 'did you mean "tract"'),
        ("extends: npu.yaml", "in a circle"),
        ("operators: {Rellu: false}", 'npu.yaml:1:13: the standard has no operator "Rellu"; did you mean "Relu"'),
        ("operators: {Relu: }", "Relu must be true or false"),
        ("operators: {Slice: {constant: [axis]}}", 'unknown operand "axis"'),
        ("operators: {Pad: {attributes: {mod: [edge]}}}", 'unknown attribute "mod"'),
        ("types: [flaot]", 'did you mean "float"'),
        ("needs: [static]", "unknown need"),
        ("first_opset: 14\nlast_opset: 13", "above last_opset"),
        ("max_rank: four", "must be a whole number"),
        ("fusions: [fuse_geluu]", 'did you mean "fuse_gelu"'),
        pytest.param("#" * (2**20 + 1), "larger than the 1.0 MiB", id="huge"),
    ],
)
def test_a_wrong_target_is_refused_before_anything_is_written(bench, target, source, message):
    bench.add()
    assert message in bench.run(None, "--target", target(source), status=2).stderr
    assert not bench.out.exists()


@pytest.mark.parametrize("saved", [NPU.encode("utf-8-sig"), NPU.encode("utf-16"), NPU.replace("\n", "\r\n").encode()])
def test_a_target_reads_the_same_however_it_was_saved(onnxmill, target, saved):
    assert onnxmill("targets", target(NPU)).stdout == onnxmill("targets", target(saved)).stdout


def test_a_target_can_take_away_what_it_inherits(bench, target):
    bench.add(model=text("g (float[?,4] x) => (float[?,4] y) { y = Abs(x) }"))
    target("needs: [static_shapes]\noperators: {Abs: false}", "base.yaml")
    assert len(check(bench, target("extends: base.yaml"))["m.onnx"]["findings"]) == 2
    check(bench, target("extends: base.yaml\nneeds: {static_shapes: false}\noperators: {Abs: true}"), status=0)


def test_check_tells_what_run_then_does(bench, target):
    for name, model in {"abs": ABS, "sub/det": DET, "relu": RELU, "broken": b"no model"}.items():
        bench.add(f"{name}.onnx", model)
    found = check(bench, target(NPU))
    statuses = {"abs.onnx": "repairable", "det.onnx": "rejected", "relu.onnx": "accepted", "broken.onnx": "failed"}
    assert {name: model["status"] for name, model in found.items()} == statuses
    assert found["det.onnx"]["findings"][0]["first_place"] == 'Det node "volume"'
    table = bench.onnxmill("check", bench.models, "--target", target(NPU), status=1).stdout
    assert "run repairs it" in table
    assert "npu: 1 accepted, 1 repairable, 1 rejected, 1 failed" in table

    errors = bench.run(None, "--target", target(NPU), status=1).stderr
    assert 'the target npu rejects the Det node "volume": the runtime lacks this operator' in errors
    assert "`extract`" in errors
    assert sorted(path.name for path in bench.out.rglob("*.onnx")) == ["abs.onnx", "relu.onnx"]
    assert_output_is_right(bench, "abs.onnx")
    bench.onnxmill("check", bench.out, "--target", target(NPU))


PAD = 'g (float[N,4] x, int64[4] p) => (float[?,?] y) { y = Pad <mode = "edge"> (x, p) }'
SHAPED = "g (float[N,4] x, float[M] z) => (float[?] y) { s = Shape(z)  y = Reshape(x, s) }"
NARROWED = SHAPED.replace("s = Shape(z)", "t = Shape(z)  n = Cast <to = 6> (t)  s = Cast <to = 7> (n)")
SKIP = """g (float[1,1,N] x, float[1,1,2] w) => (float[1,2,?] y) {
  d = Conv <strides = [2]> (x, w)  u = ConvTranspose <strides = [2]> (d, w)  y = Concat <axis = 1> (u, x) }"""
LISTED = "g (int64[1] x) => (int64[2] y) { c = Constant <value_ints = [1]> ()  y = Concat <axis = 0> (c, x) }"
BRANCHES = """g (float[1,4] x, bool c) => (float[] y) { y = If(c) <
  then_branch = a () => (float[] p) { p = Squeeze(x) }, else_branch = b () => (float[] q) { q = Neg(x) }> }"""


@pytest.mark.parametrize(
    ("graph", "rejecting", "reason", "accepting"),
    [
        (PAD, "operators: {Pad: {attributes: {mode: reflect}}}", "mode must be reflect", "operators: {Pad: {attributes: {mode: edge}}}"),
        (PAD, "operators: {Pad: {constant: pads}}", "pads must be constant", "operators: {Pad: {constant: axes}}"),
        (PAD, "operators: {Pad: {without: pads}}", "not with pads", "operators: {Pad: {without: constant_value}}"),
        (PAD, "operators: {Pad: {from_shapes: pads}}", "pads may depend on the shapes of the model's inputs, but not on their data", "operators: {Pad: [{from_shapes: pads}, {max_rank: 2}]}"),
        (SHAPED, "operators: {Reshape: {constant: shape}}", "shape must be constant", "operators: {Reshape: {from_shapes: shape}}"),
        (PAD, "operators: {Pad: {min_rank: 3}}", "the runtime does not take an input of rank 2", "operators: {Pad: {min_rank: 2}}"),
        (PAD, "operators: {Pad: {max_dynamic_axes: 0}}", "too many dynamic axes", "operators: {Pad: {max_dynamic_axes: 1}}"),
        (PAD, "operators: {Pad: {not_types: float}}", "does not take float here", "operators: {Pad: {types: float32}}"),
        (PAD, "operators: {Pad: {last_opset: 13}}", "lacks this operator at opset 17", "operators: {Pad: {first_opset: 13}}"),
        (PAD, "unlisted: none", "lacks this operator", "unlisted: none\noperators: {Pad: true}"),
        (PAD, "max_rank: 1", "more than 1 axes", "max_rank: 2"),
        (PAD, "not_types: int64", "does not take int64 here", "not_types: int32"),
        (PAD, "first_opset: 18", "opset 17 is below 18", "first_opset: 17"),
        (PAD, "last_ir_version: 9", "IR version 10 is above 9", "last_ir_version: 10"),
        (PAD, "needs: static_shapes", "its shape is not fixed", "needs: named_axes"),
        (NARROWED, "operators: {Reshape: {from_shapes: shape}}", "but not on their data", "operators: {Reshape: true}"),
        (SKIP, "needs: proven_skip_sizes", "fits only for some sizes", "needs: named_axes"),
        (LISTED, "needs: tensor_constants", "value_ints", "needs: named_axes"),
        (BRANCHES, "needs: equal_branch_ranks", "differ in rank", "needs: static_shapes"),
    ],
)  # fmt: skip
def test_each_limit_rejects_what_it_says_and_no_more(bench, target, graph, rejecting, reason, accepting):
    bench.add(model=text(graph))
    assert reason in check(bench, target(rejecting))["m.onnx"]["findings"][0]["reason"]
    check(bench, target(accepting), status=0)


def test_static_shapes_are_repaired_only_with_input_shape(bench, target):
    bench.add(model=RELU)
    static = target("needs: [static_shapes]")
    assert "--input-shape" in bench.run(None, "--target", static, status=1).stderr
    assert check(bench, static, "--input-shape=x=3,4")["m.onnx"]["status"] == "repairable"
    bench.run(None, "--target", static, "--input-shape=x=3,4", "--verify")
    assert [dim.dim_value for dim in onnx.load(bench.out / "m.onnx").graph.output[0].type.tensor_type.shape.dim] == [
        3,
        4,
    ]
    assert 'did you mean "x"' in bench.run(None, "--input-shape=X=3,4", status=1).stderr
    for wrong in ("x", "x=1.5,4"):
        assert "--input-shape" in bench.run(None, "--input-shape", wrong, status=2).stderr


def test_only_what_the_target_has_is_fused(bench, target):
    bench.add(model=text("g (float[N] x) => (float[N] y) { s = HardSigmoid <alpha = 0.16666667> (x)  y = Mul(x, s) }"))
    bench.run("passes: [{include: default}]")
    assert bench.operators() == ["HardSwish"]
    bench.run("passes: [{include: default}]", "--target", target("operators: {HardSwish: false}"))
    assert bench.operators() == ["HardSigmoid", "Mul"]
    bench.run("passes: []", "--target", target("fusions: [fuse_hard_swish]"))
    assert bench.operators() == ["HardSwish"]
    bench.run("passes: []", "--target", target("fusions: [fuse_hard_swish]"), "--skip", "fuse_hard_swish")
    assert bench.operators() == ["HardSigmoid", "Mul"]


def test_portable_is_the_same_as_no_target(bench):
    bench.add(model=text("g (float[N] x) => (float[N] y) { y = com.microsoft.Gelu(x) }"))
    bench.run(None, "--target=portable")
    assert bench.operators() == ["Gelu"]


def test_the_opset_is_the_nearest_that_serves(bench, target):
    bench.add(model=text("g (float[N] x) => (float[N] y) { y = Gelu(x) }", opset=21))
    assert "from opset 21 to 17" in bench.run(None, "--target", target(NPU), "--verify").stderr
    assert onnx.load(bench.out / "m.onnx").opset_import[0].version == 17
    assert_output_is_right(bench)


@pytest.mark.parametrize(
    ("graph", "opset"),
    [
        ("g (float[N] x) => (float[N] y) { y = Relu(x) }", 23),
        ("g (float[N] x) => (float[N] y) { y = RandomNormalLike(x) }", 21),
        ("g (int8[2,3] x) => (float[3,2] y) <float s = {2}> { d = DequantizeLinear(x, s)  y = Transpose(d) }", 20),
    ],
)
def test_modern_stops_where_the_model_still_runs(bench, graph, opset):
    bench.add(model=text(graph))
    warnings = bench.run("passes: [{include: modern}]").stderr
    assert (f"stopped at opset {opset}" in warnings) == (opset < 23)
    assert onnx.load(bench.out / "m.onnx").opset_import[0].version == opset
    load_in_runtime(bench.out / "m.onnx", as_deployed=True)


def test_the_command_line_wins_over_an_override_and_that_over_a_stage(bench, target):
    for name in ("m.onnx", "old/m.onnx"):
        bench.add(name, RELU)
    for opset in (16, 15, 14, 13):
        target(f"last_opset: {opset}", f"{opset}.yaml")
    pipeline = """
        target: 16.yaml
        stages: {a: {output: "a/{dir}/{name}"}, b: {output: "b/{dir}/{name}", target: 15.yaml}}
        overrides: [{match: "old/*", target: 14.yaml}]"""

    def opsets(*flags):
        bench.run(pipeline, *flags)
        return [
            onnx.load(bench.out / f"{name}/m.onnx").opset_import[0].version for name in ("a", "b", "a/old", "b/old")
        ]

    assert opsets() == [16, 15, 14, 14]
    assert opsets("--target", bench.root / "13.yaml") == [13] * 4


def test_a_target_and_what_it_extends_are_inputs_of_a_run(bench, target):
    bench.add(model=ABS)
    base, top = target("version: 1", "base.yaml"), target("extends: base.yaml")

    def status():
        bench.run(None, "--target", top, "--depfile", bench.root / "d")
        return bench.report["models"][0]["status"]

    first = status()
    assert status() != first
    assert bench.operators() == ["Abs"]
    target("operators: {Abs: false}", "base.yaml")
    assert status() == first
    assert "Abs" not in bench.operators()
    assert {str(base), str(top)} <= set((bench.root / "d").read_text().split())


def test_int64_becomes_int32_only_where_that_is_proven(bench, target):
    narrow = target("operators: {Add: &no {not_types: int64}, Mul: *no, CumSum: *no}")
    counting = "<int64 one = {1}, int64 k = {%d}> { c = Cast <to = 7> (m)  s = CumSum(c, one)  y = Mul(s, k) }"
    bench.add(model=text("g (bool[2,8] m) => (int64[2,8] y) " + counting % 1000))
    bench.run(None, "--target", narrow)
    assert bench.operators() == ["Cast", "CumSum", "Mul", "Cast"]
    assert_output_is_right(bench)
    for unproven in (
        "g (bool[2,8] m) => (int64[2,8] y) " + counting % 2**30,
        "g (bool[2,N] m) => (int64[2,N] y) " + counting % 2,
    ):
        bench.add(model=text(unproven))
        assert "does not take int64 here" in bench.run(None, "--target", narrow, status=1).stderr


def test_an_index_into_a_fixed_axis_fits_int32(bench, target):
    lookup = "g (float[%s,2] t, float[3] f) => (float[3,2] y) { i = Cast <to = 7> (f)  y = Gather(t, i) }"
    bench.add(model=text(lookup % 9))
    bench.run(None, "--target", target("not_types: int64"))
    assert_output_is_right(bench)
    bench.add(model=text(lookup % "N"))
    bench.run(None, "--target", target("not_types: int64"), status=1)


def test_frozen_inputs_are_verified_against_the_same_values(bench):
    bench.add(model=text("""g (float[N] x, bool[1] flag) => (float[N] y) { y = If(flag) <
        then_branch = a () => (float[N] p) { p = Exp(x) }, else_branch = b () => (float[N] q) { q = Neg(x) }> }"""))  # fmt: skip
    for value, operator in (("true", "Exp"), ("false", "Neg")):
        bench.run(f"passes: [{{freeze_inputs: {{values: {{flag: {value}}}}}}}, {{include: default}}]", "--verify")
        assert bench.operators() == [operator]
        assert bench.report["models"][0]["verification"]["verdict"] == "passed"


def test_a_model_that_the_target_ran_still_runs(bench, target):
    """The target has exactly the operators of the model, so no pass may leave another one behind."""
    for path in (ROOT / "examples/models").glob("*.onnx"):
        used = json.loads(bench.onnxmill("inspect", path, "--json").stdout)["models"][0]["operators"]
        exact = target(yaml.safe_dump({"unlisted": "none", "operators": dict.fromkeys(used, True)}))
        bench.onnxmill("check", path, "--target", exact)
        bench.onnxmill("run", path, "-o", bench.out, "--target", exact)
        bench.onnxmill("check", bench.out / path.name, "--target", exact)


def test_an_optimization_that_writes_what_the_target_lacks_is_left_out(bench, target):
    bench.add(
        model=text("g (float[N] x, float[N] v) => (float[N] y) { r = Reciprocal(v)  m = Mul(x, r)  y = Identity(m) }")
    )
    bench.run("passes: [{include: default}]")
    assert bench.operators() == ["Div"]
    warnings = bench.run("passes: [{include: default}]", "--target", target("operators: {Div: false}")).stderr
    assert "was left out, since the target npu would then reject a Div" in warnings
    assert bench.operators() == ["Reciprocal", "Mul"]
