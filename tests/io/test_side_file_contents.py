"""Which tensors go to the side file, and how often."""

import numpy as np
import onnx
import onnxruntime
import pytest
from message_samples import model_of
from onnx import TensorProto, helper, numpy_helper

PARTS = 150
SIZES = f"int64[{PARTS}] sizes = {{{', '.join(['1'] * PARTS)}}}"
OUTPUTS = ", ".join(f"p{index}" for index in range(PARTS))
SPLIT = f"{OUTPUTS} = Split(x, s)  y = Add(p1, p{PARTS - 1})"
FUNCTION = '<domain: "my", opset_import: ["" : 21, "my" : 1]>'
OTHER_BRANCH = "else_branch = e () => (float[1] o) { o = ReduceMax(x) }"
CONSTANT = "s = Constant <value: tensor = @n> ()"
SPLITS = {
    "initializer": f"<{SIZES.replace('sizes', 's')}> {{ {SPLIT} }}",
    "Constant": f"{{ s = Constant <value = {SIZES}> ()  {SPLIT} }}",
    "through other nodes": f"<{SIZES}> {{ t = Identity(sizes)  s = Cast <to = 7> (t)  {SPLIT} }}",
    "in a subgraph": f"""<{SIZES.replace("sizes", "s")}>
        {{ y = If(c) <then_branch = t () => (float[1] z) {{ {SPLIT.replace("y", "z")} }}, {OTHER_BRANCH}> }}""",
    "argument of a function": f"""<{SIZES}> {{ y = my.F(x, sizes) }}
        {FUNCTION} F(x, s) => (y) {{ y = my.G(x, s) }} {FUNCTION} G(x, s) => (y) {{ {SPLIT} }}""",
    "result of a function": f"{{ s = my.F()  {SPLIT} }} {FUNCTION} F() => (s) {{ s = Constant <value = {SIZES}> () }}",
    "attribute of a call": f"{{ y = my.F <n = {SIZES}> (x) }} {FUNCTION} F <n> (x) => (y) {{ {CONSTANT} {SPLIT} }}",
    "SplitToSequence": f"<{SIZES}, int64 i = {{{PARTS - 1}}}> {{ q = SplitToSequence(x, sizes)  a = SequenceAt(q, i)  b = Sign(a)  y = Add(a, b) }}",
}


def external_names(path):
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return [tensor.name for tensor in tensors if tensor.data_location == TensorProto.EXTERNAL]


def save_all_outside(model, path):
    """As an exporter would that knows nothing of shapes."""
    bodies = [model.graph, *model.functions]
    in_attributes = [a.t for body in bodies for node in body.node for a in node.attribute if a.HasField("t")]
    for tensor in (*model.graph.initializer, *in_attributes):
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
    onnx.save(model, path, save_as_external_data=True, location="w", size_threshold=0, convert_attribute=True)


@pytest.mark.parametrize("source", SPLITS)
def test_the_sizes_of_a_long_split_stay_in_the_model(copy_through, tmp_path, source):
    header = f'<ir_version: 10, opset_import: ["" : 21, "my" : 1]> g (float[{PARTS}] x, bool c) => (float[1] y)'
    save_all_outside(onnx.parser.parse_model(header + SPLITS[source]), tmp_path / "in.onnx")
    assert (tmp_path / "w").stat().st_size >= 8 * PARTS
    copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx.data").stat().st_size == 0
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    feeds = {"x": np.arange(PARTS, dtype=np.float32), "c": np.array(True)}
    assert onnxruntime.InferenceSession(tmp_path / "out.onnx").run(None, feeds) == [PARTS]


def test_the_reader_decides_and_not_the_length(copy_through, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 10, "com.microsoft" : 1, "my" : 1]>
        g (int64[1] i, float[1] x) => (int64[1] a) {
          a = Gather(table, i)
          b = OneHot(indices, i, x)
          c = com.microsoft.Pad(x, pads)
          d = my.Custom(list, matrix, floats) }""")
    arrays = dict.fromkeys(["table", "indices", "pads", "list"], np.zeros(200, np.int64))
    arrays |= {"matrix": np.zeros((2, 20), np.int64), "floats": np.zeros(20, np.float32)}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    onnx.save(model, tmp_path / "in.onnx")
    copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx", save="{external_data: always, size_threshold: 0}")
    assert external_names(tmp_path / "out.onnx") == ["table", "matrix", "floats"]


@pytest.mark.parametrize(
    ("ranges", "size"),
    [
        ([(0, 8192)] * 3, 8192),
        ([(64, 1024)] * 3, 1024),
        ([(4096, 4096), (0, 12288), (16, 2000)], 12288),
        ([(0, 8192), (4096, 8192)], 12288),
        ([(0, 8192), (8192, 4096)], 12288),
        ([(0, 8192), (100, 4096), (100, 4096)], 12288),
    ],
    ids=["tied", "tied and small", "views", "overlapping", "apart", "a view that would lose its alignment"],
)
def test_shared_bytes_are_written_once(copy_through, tmp_path, ranges, size):
    data = np.random.default_rng(0).bytes(16384)
    (tmp_path / "w").write_bytes(data)
    tensors = []
    for index, (offset, length) in enumerate(ranges):
        dims = [length // 2, 2] if index % 2 else [length]
        tensors.append(helper.make_tensor(f"w{index}", TensorProto.UINT8, dims, bytes(length), raw=True))
        onnx.external_data_helper.set_external_data(tensors[-1], "./w" if index % 2 else "w", offset, length)
        tensors[-1].ClearField("raw_data")
    (tmp_path / "in.onnx").write_bytes(model_of(tensors).SerializeToString())
    copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx.data").stat().st_size == size
    written = onnx.load(tmp_path / "out.onnx").graph.initializer
    assert [tensor.raw_data for tensor in written] == [data[offset : offset + length] for offset, length in ranges]
