"""A model that cannot be read gets one line that names it and the cause, and costs no other."""

import onnx
import pytest
from onnx import TensorProto
from runtime import all_nodes

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]> g (float[2] x, bool c) => (float[2] out)'
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
OTHER_BRANCH = "else_branch = e () => (float[2] o) { o = Neg(x) }"
# Each is a model around nodes that make `y` from `x`.
PLACES = {
    "main": f"{HEADER.replace('out', 'y')} {{ NODES }}",
    "subgraph": f"{HEADER} {{ out = If(c) <then_branch = t () => (float[2] y) {{ NODES }}, {OTHER_BRANCH}> }}",
    "function": f"{HEADER} {{ out = local.F(x) }} {FUNCTION} F(x) => (y) {{ NODES }}",
    "subgraph_in_function": f"""{HEADER} {{ out = local.F(x, c) }} {FUNCTION} F(x, c) => (r) {{
        r = If(c) <then_branch = t () => (float[2] y) {{ NODES }}, {OTHER_BRANCH}> }}""",
}
ADD_WEIGHT = "w = Constant <value = float[2] {1, 2}> ()  y = Add(x, w)"
CALLEE = f"{FUNCTION} G(a) => (b) {{ b = Neg(a) }}"


def encoded(nodes, functions="", edit=None, place="main"):
    """`edit` is given the first attribute of the first of `nodes`."""
    model = onnx.parser.parse_model(PLACES[place].replace("NODES", nodes) + functions)
    if edit:
        first = (model.functions[0] if "function" in place else model.graph).node[0]
        edit((first.attribute[0].g.node[0] if "subgraph" in place else first).attribute[0])
    return model.SerializeToString()


def with_tensor(**fields):
    def edit(attribute):
        attribute.t.CopyFrom(TensorProto(**{"data_type": TensorProto.FLOAT, "dims": [2]} | fields))

    return {"nodes": ADD_WEIGHT, "edit": edit}


def with_side_file(**entries):
    listed = [{"key": key, "value": str(value)} for key, value in entries.items()]
    return with_tensor(data_location=TensorProto.EXTERNAL, external_data=listed)


def add_stray_tensor(attribute):
    attribute.t.CopyFrom(TensorProto(data_type=TensorProto.UINT8, dims=[4096], raw_data=bytes(4096)))


FAULTS = {
    "cycle": ({"nodes": "a = Neg(y)  y = Add(x, a)"}, "cycle"),
    "own_input": ({"nodes": "y = Neg(y)"}, "cycle"),
    "cycle_through_a_branch": (
        {"nodes": f"y = If(x) <then_branch = b () => (float[2] z) {{ z = Neg(y) }}, {OTHER_BRANCH}>"},
        "cycle",
    ),
    "twice": ({"nodes": "y = Neg(x)  y = Abs(x)"}, '"y" is defined twice'),
    "attribute_twice": ({"nodes": "y = Softmax <axis = 0, axis = -1> (x)"}, 'the attribute "axis" twice'),
    "undefined_input": ({"nodes": "y = Neg(z)"}, 'reads "z", which nothing defines'),
    "undefined_output": ({"nodes": "z = Neg(x)"}, 'nothing defines the output "y"'),
    "too_few_inputs": ({"nodes": "y = Add(x)"}, "has 1 inputs, but needs at least 2"),
    "too_many_inputs": ({"nodes": "y = Neg(x, x)"}, "takes at most 1"),
    "too_many_outputs": ({"nodes": "y, z = Neg(x)"}, "has 2 outputs, but takes at most 1"),
    "omitted_input": ({"nodes": 'y = Add(x, "")'}, 'omits its required input "B"'),
    "too_many_arguments": ({"nodes": "y = local.G(x, x)", "functions": CALLEE}, "its function takes at most 1"),
    "too_many_results": ({"nodes": "y, z = local.G(x)", "functions": CALLEE}, "its function takes at most 1"),
    "missing_attribute": ({"nodes": "y = Cast(x)"}, 'lacks the attribute "to"'),
    "mistyped_attribute": ({"nodes": "y = Softmax <axis = 1.5> (x)"}, "has the wrong type"),
    "valueless_attribute": ({"nodes": ADD_WEIGHT, "edit": lambda each: each.ClearField("t")}, "has the wrong type"),
    "stray_tensor": ({"nodes": "y = Softmax <axis = 0> (x)", "edit": add_stray_tensor}, "declares another type"),
    "short_tensor": (with_tensor(float_data=[1]), "holds 4 bytes, but float[2] needs 8"),
    "long_tensor": (with_tensor(raw_data=bytes(4096)), "holds 4096 bytes, but float[2] needs 8"),
    "data_in_another_field": (with_tensor(int64_data=[1, 2]), "holds 0 bytes"),
    "few_strings": (with_tensor(data_type=TensorProto.STRING, string_data=[b"a"]), "holds 1 strings"),
    "untyped_tensor": (with_tensor(data_type=0), "no element type"),
    "negative_dim": (with_tensor(dims=[-2, -1], float_data=[1, 2]), "negative"),
    "overflowing_dims": (with_tensor(dims=[2**32, 2**32]), "too large"),
    "overflowing_dims_of_nothing": (with_tensor(dims=[0, 2**62, 4]), "too large"),
    "too_many_axes": (with_tensor(dims=[1] * 65, float_data=[1]), "has 65 axes, but the limit is 64"),
    "missing_side_file": (with_side_file(location="missing.bin"), "No such file"),
    "short_side_file": (with_side_file(location="short.bin"), "which has only 4"),
    "offset_past_the_end": (with_side_file(location="short.bin", offset=2**64 - 4), "which has only 4"),
    "absolute_side_file": (with_side_file(location="/no/such/weights.bin"), "absolute path"),
    "side_file_elsewhere": (with_side_file(location="../short.bin"), "leaves the model's folder"),
    "function_twice": (
        {"nodes": "y = local.G(x)", "functions": CALLEE + CALLEE.replace("Neg", "Abs")},
        '"local::G" is defined twice',
    ),
    "recursion": ({"nodes": "y = local.G(x)", "functions": CALLEE.replace("Neg", "local.G")}, "is recursive"),
    "mutual_recursion": (
        {
            "nodes": "y = local.G(x)",
            "functions": f"""{CALLEE.replace("Neg", "local.H")} {FUNCTION} H(x) => (r) {{
                r = If(x) <then_branch = b () => (float[2] z) {{ z = local.G(x) }}, {OTHER_BRANCH}> }}""",
        },
        '"local::G" is recursive',
    ),
}
GOOD = {f"good_{place}": encoded(ADD_WEIGHT, place=place) for place in PLACES}
BAD = {
    "empty": (b"", "the file is empty"),
    "truncated": (GOOD["good_main"][:30], "truncated"),
    "prose": (b"These are not the weights you are looking for.\n", "not an ONNX model"),
    "archive": (b"PK\x03\x04" + bytes(100), "not an ONNX model"),
    "web_page": (b"<!DOCTYPE html><title>Not Found</title>", "not an ONNX model"),
    "no_graph": (onnx.ModelProto(ir_version=10).SerializeToString(), "it has no graph"),
    "pointer": (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
        "is a Git LFS pointer, not a model; run `git lfs pull`",
    ),
    "line_break_in_name": (encoded("y = Neg(a_b)").replace(b"a_b", b"a\nb"), 'b", which nothing defines'),
} | {
    f"{name}_in_{place}": (encoded(**parts, place=place), cause)
    for name, (parts, cause) in FAULTS.items()
    for place in PLACES
}


@pytest.fixture(scope="module")
def run(onnxmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    (folder / "short.bin").write_bytes(bytes(4))
    for name, content in GOOD.items():
        (folder / f"{name}.onnx").write_bytes(content)
    for name, (content, _) in BAD.items():
        (folder / f"{name}.onnx").write_bytes(content)
    return onnxmill("run", folder, "-o", folder / "out", status=1), folder / "out"


@pytest.mark.parametrize("name", BAD)
def test_cause_is_named(name, run):
    lines = [line for line in run[0].stderr.splitlines() if f"/{name}.onnx" in line or f" {name}.onnx" in line]
    assert len(lines) == 1
    assert BAD[name][1] in lines[0]


def test_only_the_good_ones_are_written(run):
    assert {path.stem for path in run[1].glob("*.onnx")} == set(GOOD)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("node", "first", "second"),
    [
        ("Div", "int64[2] {4, 6}", "int64[2] {2, 0}"),
        ("Div", "int32[2] {-2147483648, 6}", "int32[1] {-1}"),
        ("Mod", "uint8[2] {4, 6}", "uint8[2] {0, 3}"),
        ("Gather", "int64[2] {4, 6}", "int64[2] {0, 2}"),
        ("Gather", "float[2] {4, 6}", "int64[2] {0, -3}"),
        ("GatherElements", "float[2] {4, 6}", "int64[2] {0, 9223372036854775807}"),
        ("GatherND", "float[2] {4, 6}", "int64[2,1] {0, 2}"),
    ],
)
def test_an_undefined_fold_leaves_its_node(node, first, second, place, onnxmill, tmp_path):
    nodes = f"""a = Constant <value = {first}> ()  b = Constant <value = {second}> ()
        bad = {node}(a, b)  number = Cast <to = 1> (bad)  y = Add(x, number)"""
    (tmp_path / "in.onnx").write_bytes(encoded(nodes, place=place))
    onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    assert node in {each.op_type for each in all_nodes(onnx.load(tmp_path / "out.onnx"))}
