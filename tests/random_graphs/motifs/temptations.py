"""What real models hold, and a plausible rewrite gets wrong."""

import numpy as np

from .. import ops
from ..builder import fan_in_scale
from ..values import BOOL, F32, FEEDS, I64, Dynamic, shape_on
from .registry import motif


def _inner(b, op_type, *inputs, **options):
    """A step that nothing else builds on, and that does not become an output."""
    value = b.op(op_type, *inputs, reusable=False, **options)
    b.scope.produced.remove(value)
    return value


@motif(floats=(F32,), weight=2)
def rounded_arithmetic(b):
    """Lengths are resampled in floats and then rounded, so that the last bit decides an integer."""
    if b.dice.chance(0.15):  # Or in integers, where the order of the steps decides it.
        strides = b.fed([b.random.integers(1, 4, 8) for _ in range(FEEDS)], (8,))
        return b.op("Mul", _inner(b, "Div", b.constant(1, I64), strides), b.constant(6, I64))
    divisor, factor = b.dice.one((44100, 16000), (22050, 16000), (3, 7), (49, 100), (0.1, 0.3))
    lengths = b.fed([(b.random.integers(1, 200, 8) * divisor).astype(F32) for _ in range(FEEDS)], (8,))
    if b.dice.chance(0.25):
        ratio = _inner(b, "Mul", lengths, _inner(b, "Reciprocal", b.fed([np.full(8, divisor, F32)] * FEEDS, (8,))))
    else:
        ratio = _inner(b, "Div", lengths, b.filled(divisor, lengths))
    scaled = _inner(b, "Mul", ratio, b.filled(factor, lengths))
    if b.dice.chance(0.4):
        scaled = _inner(b, b.dice.one("Abs", "Relu", "Identity", "Transpose"), scaled)
    step = b.dice.one("Ceil", "Floor", "Cast", "Greater")
    if step == "Greater":
        return b.op(step, scaled, b.constant(np.arange(1, 200).reshape(-1, 1) * factor, F32), dtype=BOOL)
    whole = scaled if step == "Cast" else _inner(b, step, scaled)
    return b.op("Cast", whole, to=7, dtype=I64, gain=1e6)


@motif(floats=(F32,), since=11, weight=2)
def flat_rows(b):
    """A spelled-out LayerNormalization of rows whose mean dwarfs their deviation. Their means are exact."""
    dims = (b.dim(), 8)
    halves = [b.random.integers(-4, 5, (shape_on(feed, dims)[0], 4)) / 64 for feed in range(FEEDS)]
    x = b.fed([(np.hstack([half, -half]) + b.random.integers(900, 1100)).astype(F32) for half in halves], dims)
    hidden = len(b.scope.produced), len(b.scope.operands)
    centered = b.op("Sub", x, ops.reduce(b, "Mean", x, [-1]))
    # With Pow, Div, a scale and a bias together, the runtime's own fusion would spoil the original.
    lacks = b.dice.one("Pow", "Div", "bias", "scale")
    square = b.op("Mul", centered, centered) if lacks == "Pow" else b.op("Pow", centered, b.filled(2, x))
    deviation = b.op("Sqrt", b.op("Add", ops.reduce(b, "Mean", square, [-1]), b.filled(1e-5, x)))
    y = b.op("Mul", centered, b.op("Reciprocal", deviation)) if lacks == "Div" else b.op("Div", centered, deviation)
    if lacks != "scale":
        y = b.op("Mul", y, b.weights((8,)))
    if lacks != "bias":
        y = b.op("Add", y, b.weights((8,)))
    del b.scope.produced[hidden[0] : -1], b.scope.operands[hidden[1] :]
    return y


@motif(floats=(F32,), since=11)
def repeated_operator(b):
    x = b.pick(range(4), exact=True, empty=True)
    first = b.dice.one("Abs", "Sign", "Ceil", "Floor", "Round")
    return b.op(b.dice.mostly(first, "Abs", "Sign", "Round"), b.op(first, x))


@motif(floats=(F32,), since=11)
def many_heads(b):
    """A linear layer that is split into many parts, most of which are scaled or shifted."""
    x, count = b.pick(2, static=[-1]), b.dice.between(9, 11)
    dims = (x.dims[0], 2 * count)
    y = b.op("MatMul", x, b.weights((x.dims[1], dims[1]), scale=fan_in_scale(x.dims[1])), dims=dims, gain=2)
    y = b.op("Add", y, b.weights(dims[1:]))
    parts = b.node("Split", [y], [(F32, (dims[0], 2))] * count, axis=1, num_outputs=count if b.opset >= 18 else None)
    shapes = [b.dice.mostly(b.dice.one((), (2,)), (1, 1, 2), (3, 1, 1)) for _ in parts]
    steps = [
        b.op(b.dice.one("Mul", "Div", "Add", "Sub"), part, b.weights(shape), gain=2)
        for part, shape in zip(parts, shapes, strict=True)
    ]
    return [b.op("Tanh", step) for step in steps]


@motif(weight=2)
def stale_output(b):
    """An output that is declared with the size that it had at export, and a copy of it that is measured."""
    if len(b.scopes) > 1:
        return b.op("Relu", b.pick())
    dims = (Dynamic((3, 5, 1, 4, 2)),)
    counts = [np.arange(6) < size for size in dims[0].sizes]
    x = _inner(b, "Compress", b.input((6,)), b.fed(counts, (6,)), axis=0, dims=dims)
    inner = _inner(b, "Relu", x)
    output = _inner(b, *b.dice.one(("Identity", inner), ("Identity", inner), ("Relu", x)))
    output.stale_dims = (3,)
    b.required_outputs.append(output)
    if b.dice.chance(0.5):
        inner = _inner(b, "Concat", inner, inner, axis=0, dims=(dims[0] * 2,))
    return ops.shape_of(b, inner)
