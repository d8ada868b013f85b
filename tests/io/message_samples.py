"""Models that hold every kind of message and field."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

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
