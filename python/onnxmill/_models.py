"""Models in memory, on their way to the program and back. onnx is imported only by those who hold a ModelProto."""

import contextlib
import os
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from onnxmill._program import Call, StrPath, as_argument

MOST_MESSAGE_BYTES = 2**31 - 1
LEAST_EXTERNAL_BYTES = 1024


class Proto(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...

    def ParseFromString(self, serialized: bytes, /) -> object: ...


ProtoT = TypeVar("ProtoT", bound=Proto)
ProtoT_co = TypeVar("ProtoT_co", bound=Proto, covariant=True)


class Exported(Protocol[ProtoT_co]):
    """What `torch.onnx.export` returns."""

    @property
    def model_proto(self) -> ProtoT_co: ...


Buffer = bytes | bytearray | memoryview
Model = StrPath | Buffer | Proto | Exported[Proto]


def is_path(model: object) -> bool:
    return isinstance(model, str | os.PathLike)


def model_argument(model: Model, name: str, call: Call) -> str:
    """The path of the model's file. If that is a temporary one, it has that name."""
    if isinstance(model, str | os.PathLike):
        return as_argument(model)
    if isinstance(model, Buffer):
        path, encoded = call.temporary(name, len(model)), model
    else:
        path, encoded = encode(getattr(model, "model_proto", model), name, call)
    path.write_bytes(encoded)
    return str(path)


def encode(model: Any, name: str, call: Call) -> tuple[Path, bytes]:
    """Gives the path to write the bytes to, since a model that is too large for one file has a side file there."""
    if getattr(getattr(model, "DESCRIPTOR", None), "name", None) != "ModelProto":
        raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, not {type(model).__qualname__}")
    from google.protobuf.message import EncodeError

    # Which of these a message that is too large raises, if any, depends on the version of protobuf.
    with contextlib.suppress(EncodeError, ValueError):
        encoded = model.SerializeToString()
        if len(encoded) <= MOST_MESSAGE_BYTES:
            return call.temporary(name, len(encoded)), encoded
    return call.temporary(name), with_side_file(model, call.temporary(f"{name}.data")).SerializeToString()


def with_side_file(model: Any, side_file: Path) -> Any:
    """A copy without the large initializers' data. onnx's own function would take that out of the caller's model."""
    copy = type(model)()
    copy_fields(model, copy, but="graph")
    copy_fields(model.graph, copy.graph, but="initializer")
    with side_file.open("wb") as file:
        for tensor in model.graph.initializer:
            twin = copy.graph.initializer.add()
            data = copy_fields(tensor, twin, but="raw_data")
            if data is not None and len(data) < LEAST_EXTERNAL_BYTES:
                twin.raw_data = data
            elif data is not None:
                twin.data_location = twin.EXTERNAL
                del twin.external_data[:]
                for key, value in ("location", side_file.name), ("offset", file.tell()), ("length", len(data)):
                    twin.external_data.add(key=key, value=str(value))
                file.write(data)
    return copy


def copy_fields(source: Any, target: Any, but: str) -> Any:
    """Gives the value of the field that it leaves out, if that is set."""
    values = {field.name: value for field, value in source.ListFields()}
    left_out = values.pop(but, None)
    target.MergeFrom(type(source)(**values))
    return left_out


def read_proto(path: Path) -> Proto:
    """With the weights of its side file, if it has one."""
    import onnx

    if path.with_name(f"{path.name}.data").exists():
        return onnx.load(path)
    return cast(Proto, onnx.ModelProto.FromString(path.read_bytes()))
