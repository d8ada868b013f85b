"""From a seed to a model and its feeds."""

import dataclasses
import random

import onnx

from . import motifs, ops
from .builder import Builder

# The newest is the newest that ONNX Runtime loads.
OPSETS = range(9, 26)


@dataclasses.dataclass
class Case:
    seed: int
    model: onnx.ModelProto
    feeds: list
    values: dict  # By name.


def generate(seed, only=(), opset=None, dtype=None):
    """`only` restricts the choice of motifs to these names. The seed decides what is not given."""
    # A third of the graphs are at opsets that have many operators to fuse into.
    source = random.Random(f"opset {seed}")
    b = Builder(seed, opset or source.choice([*OPSETS, *[20, 23, 24] * 3]), dtype)
    results = motifs.add_some(b, b.layout.one(1, 2, 2, 3, 3, 4, 6), only)
    read = {name for node in b.scope.nodes for name in node.input}
    outputs = [value for value in results if value.name not in read or b.layout.chance(0.15)]
    # A pattern must mind the inner values that someone else needs.
    if b.scope.produced and b.layout.chance(0.3):
        outputs.append(b.layout.among(b.scope.produced))
    # Where these are folded, they show what the shape analysis believes of every value.
    if b.layout.chance(0.08):
        outputs += [ops.shape_of(b, value) for value in list(b.scope.produced)]
    if len(outputs) > 1 and b.layout.chance(0.15):
        outputs.pop(0)
    # An output need not be computed at all.
    if b.layout.chance(0.05):
        outputs.append(b.layout.among([*b.inputs, *b.scope.constants.values(), *outputs]))
    outputs = list(dict.fromkeys(outputs + b.required_outputs))
    return Case(seed, b.model(b.layout.shuffled(outputs)), b.feeds, b.values)
