"""A model that cannot be read gets one line that names it and the cause, and costs no other."""

import onnx
import pytest


def encoded(graph, edit=None):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) {graph}')
    if edit:
        edit(model)
    return model.SerializeToString()


GOOD = encoded("<float[2] w = {1, 2}> { y = Add(x, w) }")
BAD = {
    "empty": (b"", "the file is empty"),
    "truncated": (GOOD[:30], "truncated"),
    "prose": (b"These are not the weights you are looking for.\n", "not an ONNX model"),
    "no_graph": (onnx.ModelProto(ir_version=10).SerializeToString(), "it has no graph"),
    "pointer": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
    "cycle": (encoded("{ a = Neg(y)  y = Add(x, a) }"), "cycle"),
    "own_input": (encoded("{ y = Neg(y) }"), "cycle"),
    "twice": (encoded("{ y = Neg(x)  y = Abs(x) }"), '"y" is defined twice'),
    "undefined_input": (encoded("{ y = Neg(z) }"), 'reads "z", which nothing defines'),
    "undefined_output": (encoded("{ z = Neg(x) }"), 'nothing defines the output "y"'),
    "short_tensor": (encoded("<float[2] w = {1}> { y = Add(x, w) }"), "holds 4 bytes, but float[2] needs 8"),
    "negative_dim": (
        encoded("<float[1] w = {1}> { y = Add(x, w) }", lambda m: m.graph.initializer[0].dims.append(-1)),
        "negative",
    ),
    "too_few_inputs": (encoded("{ y = Add(x) }"), "has 1 inputs, but needs at least 2"),
    "too_many_inputs": (encoded("{ y = Neg(x, x) }"), "takes at most 1"),
    "omitted_input": (encoded('{ y = Add(x, "") }'), 'omits its required input "B"'),
    "missing_attribute": (encoded("{ y = Cast(x) }"), 'lacks the attribute "to"'),
    "mistyped_attribute": (encoded("{ y = Softmax <axis = 1.5> (x) }"), "has the wrong type"),
}


@pytest.fixture(scope="module")
def run(onnxmill, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    (folder / "good.onnx").write_bytes(GOOD)
    for name, (content, _) in BAD.items():
        (folder / f"{name}.onnx").write_bytes(content)
    return onnxmill("run", folder, "-o", folder / "out", status=1), folder / "out"


@pytest.mark.parametrize("name", BAD)
def test_cause_is_named(name, run):
    lines = [line for line in run[0].stderr.splitlines() if f"/{name}.onnx" in line or f" {name}.onnx" in line]
    assert len(lines) == 1
    assert BAD[name][1] in lines[0]


def test_only_the_good_one_is_written(run):
    assert [path.name for path in run[1].glob("*.onnx")] == ["good.onnx"]
