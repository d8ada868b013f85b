"""The reader and the writer agree with protobuf's own on what bytes mean."""

import random
import struct

import onnx
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import DecodeError
from message_samples import everything, model_of, tensors_of_every_type, with_annotations, with_empty_fields_present

VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)


def varint(number, padding=0):
    number %= 2**64
    if number >= 0x80:
        return bytes([number & 0x7F | 0x80]) + varint(number >> 7)
    return bytes([number | 0x80]) + varint(0, padding - 1) if padding else bytes([number])


def encode(number, wire_type, payload=b"", padding=0):
    length = varint(len(payload), padding) if wire_type == DELIMITED else b""
    return varint(number << 3 | wire_type) + length + payload


def scalar(field, value):
    if field.type == Field.TYPE_FLOAT:
        return FIXED32, struct.pack("<f", value)
    if field.type == Field.TYPE_DOUBLE:
        return FIXED64, struct.pack("<d", value)
    if isinstance(value, int):
        return VARINT, varint(value)
    return DELIMITED, value.encode() if isinstance(value, str) else value


def unusual_fields(message, dice):
    """The message's fields, in one of the many other forms that mean the same."""
    queues = []
    for field, value in message.ListFields():
        values = list(value) if field.is_repeated else [value]
        if field.message_type:
            parts = [unusual_fields(each, dice) for each in values]
            if not field.is_repeated:  # Its parts are merged.
                cut = dice.randint(0, len(parts[0]))
                parts = [parts[0][:cut], parts[0][cut:]]
            items = [(DELIMITED, b"".join(part)) for part in parts]
        else:
            if not field.is_repeated:  # The last one wins.
                values.insert(0, "decoy" if isinstance(value, str | bytes) else 1)
            items = [scalar(field, each) for each in values]
            if field.is_repeated and items[0][0] != DELIMITED:  # Numbers may be packed, or not.
                cut = dice.randint(0, len(items))
                items[:cut] = [(DELIMITED, b"".join(payload for _, payload in items[:cut]))]
        queues.append([encode(field.number, *item, padding=dice.randint(0, 2)) for item in items])
    fields = []
    while queues := [queue for queue in queues if queue]:
        fields.append(dice.choice(queues).pop(0))
    return fields


def dressed(count=5):
    model = with_empty_fields_present(with_annotations(everything()))
    model.graph.initializer.extend(tensors_of_every_type(count))
    return model


def copy_all(inputs, copy_through, tmp_path, status=0):
    """Gives the bytes of each output, or None for an input that was refused."""
    (tmp_path / "in").mkdir()
    for index, data in enumerate(inputs):
        (tmp_path / f"in/{index}.onnx").write_bytes(data)
    copy_through(tmp_path / "in", tmp_path / "out", status=status)
    outputs = (tmp_path / f"out/{index}.onnx" for index in range(len(inputs)))
    return [path.read_bytes() if path.exists() else None for path in outputs]


def test_usual_bytes_come_back_as_they_are(copy_through, tmp_path):
    model = with_empty_fields_present(with_annotations(model_of(tensors_of_every_type(2000))))
    model.model_version, model.domain = 3, "org.example"
    model.graph.node.append(onnx.helper.make_node("Pad", ["raw1"], ["y"], mode="edge", pads=[-1, 300], value=0.5))
    assert copy_all([model.SerializeToString()], copy_through, tmp_path) == [model.SerializeToString()]


@pytest.mark.parametrize("count", [5, 700])
def test_unusual_encodings_mean_the_same(copy_through, tmp_path, count):
    """Of the larger tensors, some records are short enough to be read at once and others are not."""
    model = dressed(count)
    inputs = [b"".join(unusual_fields(model, random.Random(seed))) for seed in range(20)]
    for before, after in zip(inputs, copy_all(inputs, copy_through, tmp_path), strict=True):
        assert onnx.load_from_string(before) == model
        assert onnx.load_from_string(after) == model


@pytest.mark.parametrize("counts", [(600, 600), (600, 3), (3, 600), (300, 1, 300, 0)])
@pytest.mark.parametrize(
    ("field", "kind"), [("float_data", "FLOAT"), ("double_data", "DOUBLE"), ("int64_data", "INT64")]
)
def test_the_parts_of_a_tensor_in_an_attribute_are_joined(copy_through, tmp_path, counts, field, kind):
    numbers = iter(range(sum(counts)))
    parts = [onnx.TensorProto(**{field: [next(numbers) for _ in range(count)]}) for count in counts]
    parts.append(onnx.TensorProto(dims=[sum(counts)], data_type=getattr(onnx.TensorProto, kind)))
    attribute = onnx.AttributeProto(name="value", type="TENSOR").SerializeToString()
    attribute += b"".join(encode(5, DELIMITED, part.SerializeToString()) for part in parts)
    node = onnx.NodeProto(op_type="Constant", output=["y"]).SerializeToString() + encode(5, DELIMITED, attribute)
    data = model_of([]).SerializeToString() + encode(7, DELIMITED, encode(1, DELIMITED, node))
    (result,) = copy_all([data], copy_through, tmp_path)
    assert getattr(onnx.load_from_string(result).graph.node[0].attribute[0].t, field) == list(range(sum(counts)))


@pytest.mark.parametrize(
    "extra",
    [
        encode(3, VARINT, varint(7)),
        encode(1, FIXED32, b"abcd"),
        encode(4, GROUP_START) + encode(3, DELIMITED, b"other name") + encode(4, GROUP_END),
    ],
    ids=["a number for the name", "a float for an input", "a name inside a group"],
)
def test_a_known_number_with_another_wire_type_is_an_unknown_field(extra, round_trip):
    model = everything()
    model.graph.node[0].MergeFromString(extra)
    assert model.graph.node[0].name == "first"
    assert round_trip(model) == model


def test_a_name_that_is_given_anew_is_written_once_and_costs_no_other_field(onnxmill, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[1] x) => (float[1] y) { two = Constant <value = float[1] {2}> ()  y = Add(x, two) }""")
    unknown = encode(2, DELIMITED, b"unknown")
    model.graph.node[0].attribute[0].t.MergeFromString(encode(8, DELIMITED, b"") + unknown)
    onnx.save(model, tmp_path / "in.onnx")
    onnxmill("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    written = (tmp_path / "out.onnx").read_bytes()
    assert [tensor.name for tensor in onnx.load_from_string(written).graph.initializer] == ["two"]
    assert len(written) == onnx.load_from_string(written).ByteSize()
    assert unknown in written


def test_what_protobuf_rejects_is_refused(copy_through, tmp_path):
    sound, dice, inputs = dressed().SerializeToString(), random.Random(0), []
    while len(inputs) < 300:
        damaged = bytearray(sound)
        damaged[dice.randrange(len(damaged))] = dice.randrange(256)
        try:
            onnx.load_from_string(bytes(damaged))
        except DecodeError:
            inputs.append(damaged)
    assert not any(copy_all(inputs, copy_through, tmp_path, status=1))
