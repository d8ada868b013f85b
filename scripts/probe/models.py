"""Turns a sample of an operator into a model, at any opset and for any element type."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MICROSOFT = "com.microsoft"
Job = tuple[bytes, dict[str, Any]]


@dataclass
class Data:
    """An operand of the element type that is being probed, unless it has a `type` of its own."""

    shape: tuple[int, ...]
    is_constant: bool = False
    type: str | None = None
    low: float = 0.2


@dataclass
class Sample:
    """`named` holds attributes, and constant operands by their names in the standard. Many are both, by opset."""

    name: str
    operands: tuple[Any, ...]
    named: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1

    @property
    def op_type(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def is_standard(self) -> bool:
        return "::" not in self.name and self.name != "SimplifiedLayerNormalization"

    def schema(self, opset: int) -> Any:
        """None where the standard has no such operator."""
        if not self.is_standard or not onnx.defs.has(self.name, opset):
            return None
        schema = onnx.defs.get_schema(self.name, opset)
        return None if schema.deprecated else schema

    def allows(self, opset: int, element: str) -> bool:
        """Whether the standard lets the operands of the probed type be of this one."""
        schema = self.schema(opset)
        probed = [i for i, operand in enumerate(self.operands) if isinstance(operand, Data) and not operand.type]
        return bool(schema and probed and f"tensor({element})" in schema.inputs[probed[0]].types)


def number_of(element: str) -> int:
    return int(TensorProto.DataType.Value(element.upper()))


def numbers(data: Data, element: str, seed: int) -> Any:
    """Fractions, or small whole numbers for the types that hold no others."""
    random = np.random.default_rng(seed)
    if "float" in element or element == "double":
        return random.uniform(data.low, data.low + 0.7, data.shape).astype(np.float32)
    return random.integers(*((0, 2) if element == "bool" else (1, 5)), data.shape).astype(np.float32)


def as_array(value: Any) -> Any:
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def build(sample: Sample, opset: int, element: str, fed: str | None = None, ir_version: int | None = None) -> Job:
    """The named operand `fed` is an input of the model, and not a constant.

    The rarer types are fed as floats and cast inside, since not every runtime's Python takes them.
    """
    nodes: list[Any] = []
    constants: list[Any] = []
    feed: dict[str, Any] = {}

    def add(value: Any, is_fed: bool = False) -> str:
        name = f"v{len(feed) + len(constants)}"
        if isinstance(value, Data):
            kind = value.type or element
            is_fed = not value.is_constant
            value = numbers(value, kind, len(feed) + len(constants)).astype(
                helper.tensor_dtype_to_np_dtype(number_of(kind))
            )
        array = as_array(value)
        if not is_fed:
            constants.append(numpy_helper.from_array(array, name))
            return name
        feed[name] = array if array.dtype in (np.float32, np.int32, np.int64) else array.astype(np.float32)
        if feed[name] is array:
            return name
        nodes.append(helper.make_node("Cast", [name], [f"{name}c"], to=helper.np_dtype_to_tensor_dtype(array.dtype)))
        return f"{name}c"

    inputs = ["" if operand is None else add(operand) for operand in sample.operands]
    schema, attributes = sample.schema(opset), {}
    formal = [operand.name.lower() for operand in schema.inputs] if schema else []
    for name, value in sample.named.items():
        if name in formal:
            inputs += [""] * (formal.index(name) + 1 - len(inputs))
            inputs[formal.index(name)] = add(value, name == fed)
        elif not schema or name in schema.attributes:
            attributes[name] = value
    domain, outputs = sample.name.rpartition("::")[0], [f"r{i}" for i in range(sample.outputs)]
    nodes.append(helper.make_node(sample.op_type, inputs, outputs, domain=domain, **attributes))
    nodes.append(helper.make_node("Cast", ["r0"], ["f"], to=TensorProto.FLOAT))
    nodes.append(helper.make_node("Add", ["f", "f"], ["y"]))  # A graph that computes nothing may fail for that alone.
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
        for name, v in feed.items()
    ]
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(nodes, "probe", ports, [result], constants),
        opset_imports=[helper.make_opsetid("", opset), *([helper.make_opsetid(domain, 1)] if domain else [])],
        ir_version=ir_version or 8,
    )
    return model.SerializeToString(), feed
