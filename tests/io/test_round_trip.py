"""A pipeline without passes gives back the message that it was given."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parents[2]
BACKEND_TESTS = Path(onnx.__file__).parent / "backend/test/data"
UNKNOWN_FIELDS = b"\xf8\x3e\x07" + b"\x82\x3f\x03new" + b"\x8b\x3f\x0a\x01x\x8c\x3f"  # A varint, a string, a group.
ELEMENT_TYPES = [number for name, number in TensorProto.DataType.items() if name not in ("UNDEFINED", "STRING")]

EVERYTHING = """
<ir_version: 13, opset_import: ["ai.onnx" : 21, "" : 21, "local" : 1, "com.example" : 3], producer_name: "maker",
 producer_version: "1", domain: "org.example", model_version: 7>
main (float[N,?,3] x, seq(int64[]) list, map(string, float[2]) table, optional(seq(float)) maybe,
      sparse_tensor(float[4,4]) thin, bool flag, float[1] gain) => (float[N,?,3] y, float[N,?,3] y, z)
  <float[1] gain = {2}, float[N,?,3] called, float nowhere>
{
  [first] called = local.scaled:fast <factor = 2.0> (x)
  [second] z, "", extra = com.example.Mystery <a = 0, b = "", c = [1.5], d = ["p", "q"], e: ints = []> (list, "", table)
  y = If (flag) <
    then_branch = yes () => (float[N,?,3] out) <float one = {1}> { inner = Add(called, one)  out = Mul(inner, gain) },
    else_branch = no () => (float[N,?,3] out) { inner = ai.onnx.Neg(x)  out = Identity(inner) }>
}
<domain: "local", overload: "fast", opset_import: ["" : 21]>
scaled <factor, slope: float = 0.5> (a) => (b) <float[] k> {
  k = Constant <value_float: float = @factor> ()
  b = Mul(a, k)
}
<domain: "local", opset_import: ["" : 21]>
scaled (a) => (b) { b = Identity(a) }
"""


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in value if field.is_repeated else [value]:
                yield from messages_in(child)


def sparse(name):
    values, indices = np.arange(300, dtype=np.float32), np.arange(300, dtype=np.int64) * 2
    return helper.make_sparse_tensor(numpy_helper.from_array(values, name), numpy_helper.from_array(indices), [30, 20])


def everything():
    model = onnx.parser.parse_model(EVERYTHING)
    big = numpy_helper.from_array(np.arange(1000, dtype=np.float32), "big")
    kind = helper.make_tensor_type_proto(TensorProto.FLOAT, [1, "n"])
    kind.denotation = kind.tensor_type.shape.dim[0].denotation = "meaning"
    model.graph.sparse_initializer.append(sparse("spread"))
    branch = model.graph.node[2].attribute[0].g
    branch.initializer.append(big)
    mystery = model.graph.node[1]
    others = {
        "t": big,
        "ts": [big, big],
        "s": sparse(""),
        "ss": [sparse("")],
        "tp": kind,
        "tps": [kind],
        "gs": [branch],
    }
    mystery.attribute.extend(helper.make_attribute(name, value) for name, value in others.items())
    mystery.attribute.add(name="implied", type=onnx.AttributeProto.INT)
    mystery.attribute.add(name="untyped", f=1.0)
    mystery.device_configurations.add(configuration_id="pair").sharding_spec.add(tensor_name="list")
    model.graph.quantization_annotation.add(tensor_name="called").quant_parameter_tensor_names.add(
        key="S", value="gain"
    )
    model.graph.input.add(name="opaque").type.opaque_type.name = "thing"
    model.graph.initializer.add(name="from_the_future", data_type=99, dims=[2], raw_data=b"abc")
    model.configuration.add(name="pair", num_devices=2)
    return model


def with_annotations(model):
    for message in list(messages_in(model)):
        if hasattr(message, "doc_string"):
            message.doc_string = f"about {type(message).__name__}"
        if hasattr(message, "metadata_props"):
            message.metadata_props.add(key="key", value="value")
            message.metadata_props.add(key="bare")
    return model


def with_unknown_fields(model):
    for message in list(messages_in(with_annotations(model))):
        message.MergeFromString(UNKNOWN_FIELDS)
    return model


def with_empty_fields_present(model):
    for message in messages_in(model):
        for name in ("doc_string", "domain", "name", "overload", "denotation", "ref_attr_name"):
            if getattr(message, name, None) == "":
                setattr(message, name, "")
    return model


def model_of(initializers, ir_version=13):
    graph = helper.make_graph([], "weights", [], [], initializers)
    return helper.make_model(graph, ir_version=ir_version, opset_imports=[helper.make_opsetid("", 25)])


def tensors_of_every_type(count):
    for number in ELEMENT_TYPES:
        dtype = helper.tensor_dtype_to_np_dtype(number)
        signed = number not in (TensorProto.FLOAT8E8M0, TensorProto.BOOL) and "uint" not in dtype.name
        array = np.resize(np.array([1, -2, 0.5, 1, -1] if signed else [1, 2, 0.5, 1, 2]), count).astype(dtype)
        yield numpy_helper.from_array(array, f"raw{number}")
        yield helper.make_tensor(f"typed{number}", number, [count], array)
    yield helper.make_tensor(
        "strings", TensorProto.STRING, [count], [b"", "é".encode(), b'a"b'][:count] + [b"x"] * (count - 3)
    )


@pytest.fixture
def round_trip(copy_through, tmp_path):
    def run(model):
        (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
        copy_through(tmp_path / "in.onnx", tmp_path / "out.onnx")
        return onnx.load(tmp_path / "out.onnx")

    return run


def test_backend_tests_traps_and_examples(copy_through, tmp_path):
    for name, folder in {
        "backend": BACKEND_TESTS,
        "traps": ROOT / "tests/traps",
        "examples": ROOT / "examples",
    }.items():
        copy_through(folder, tmp_path / name)
        sources = [path for path in folder.rglob("*.onnx") if path.stem != "unsorted_nodes"]
        assert sources
        for source in sources:
            before, after = onnx.load(source), onnx.load(tmp_path / name / source.relative_to(folder))
            for tensor in (*before.graph.initializer, *after.graph.initializer):
                tensor.ClearField("data_location")  # Loading external data sets it.
            assert after == before, source


@pytest.mark.parametrize(
    "dress", [lambda model: model, with_annotations, with_unknown_fields, with_empty_fields_present]
)
def test_every_kind_of_message(dress, round_trip):
    model = dress(everything())
    assert round_trip(model) == model


@pytest.mark.parametrize("count", [0, 5, 9001])
def test_every_element_type_in_raw_and_typed_fields(count, round_trip):
    model = model_of(tensors_of_every_type(count))
    assert round_trip(model) == model


def test_training_graphs(round_trip):
    model = everything()
    model.training_info.add(algorithm=model.graph).update_binding.add(key="gain", value="z")
    assert round_trip(model) == model


def test_ir_3_lists_initializers_where_it_did(round_trip):
    model = onnx.parser.parse_model("""<ir_version: 3, opset_import: ["" : 8]>
        g (float[1] b, float[1] x, float[1] a) => (float[1] y) <float[1] a = {1}, float[1] b = {2}, float[1] c = {3}>
        { y = Sum(x, a, b, c) }""")
    assert round_trip(model) == model


def test_nodes_are_sorted_also_by_what_subgraphs_read(round_trip):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1] x, bool c) => (float[1] y) {
          y = If(c) <then_branch = t () => (float[1] o) { o = Neg(i)  i = Abs(b) },
                     else_branch = e () => (float[1] o) { o = Neg(x) }>
          b = Relu(a)
          a = Exp(x)
        }""")
    result = round_trip(model)
    onnx.checker.check_model(result, full_check=True)
    assert [node.op_type for node in result.graph.node] == ["Exp", "Relu", "If"]


@pytest.mark.parametrize("doubles", [False, True])
def test_text_keeps_every_number(doubles, copy_through, tmp_path):
    wide = (TensorProto.DOUBLE, TensorProto.COMPLEX128)
    tensors = [tensor for tensor in tensors_of_every_type(5) if doubles or tensor.data_type not in wide]
    awkward = [0.1, 1 / 3, 1e-10, 16777216, np.inf, -np.inf, -0.0]
    tensors.append(numpy_helper.from_array(np.array(awkward, np.float32), "awkward/name"))
    tensors.append(numpy_helper.from_array(np.array(0.1, np.float16), "scalar"))
    if doubles:
        tensors.append(numpy_helper.from_array(np.array([*awkward, np.float32(0.1)], np.float64), "doubles"))
    onnx.save(model_of(tensors), tmp_path / "in.onnx")
    copy_through(tmp_path / "in.onnx", tmp_path / "text.onnxtxt")
    copy_through(tmp_path / "text.onnxtxt", tmp_path / "out.onnx")
    for before, after in zip(tensors, onnx.load(tmp_path / "out.onnx").graph.initializer, strict=True):
        want, got = numpy_helper.to_array(before), numpy_helper.to_array(after)
        assert (after.name, got.dtype, got.shape) == (before.name, want.dtype, want.shape)
        assert got.tolist() == want.tolist() if want.dtype == object else got.tobytes() == want.tobytes()


def test_text_refuses_what_it_cannot_hold(copy_through, tmp_path):
    onnx.save(everything(), tmp_path / "in.onnx")
    assert "sparse" in copy_through(tmp_path / "in.onnx", tmp_path / "out.onnxtxt", status=1).stderr
    assert not (tmp_path / "out.onnxtxt").exists()
