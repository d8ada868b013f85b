"""Standard operators spelled out in simpler ones, rightly or with one thing off."""

import math

import numpy as np

from .. import ops
from ..values import F16, F32, F64, product
from .registry import motif

NARROW = (F16, F32)


def number(b, x, value):
    """Usually just that number, in a shape that leaves `x` alone."""
    return b.filled(value * (1.05 if b.dice.chance(0.04) else 1), x, (1,) * b.dice.one(*[0] * 12, 1, 1, x.rank + 1))


def times(b, x, value):
    if b.dice.chance(0.3):
        return b.op("Div", x, number(b, x, 1 / value))
    return b.commuted("Mul", x, number(b, x, value))


def plus(b, x, value):
    return b.commuted("Add", x, number(b, x, value))


def same(b, x):
    """`x` again, or rarely a value that only has its shape."""
    return b.operand(x.dims, x.dtype) if b.dice.chance(0.06) else x


def power(b, x, exponent, gain):
    if b.dice.chance(0.6):
        return b.op("Pow", x, b.filled(exponent, x), gain=gain)
    square = b.op("Mul", x, x, gain=gain)
    return square if exponent == 2 else b.commuted("Mul", square, x)


def _gated(b, x, gate, coefficient):
    """`x * gate * coefficient`, grouped in any way."""
    way = b.dice.between(0, 2)
    if way == 0:
        return times(b, b.commuted("Mul", x, gate), coefficient)
    return (
        b.commuted("Mul", times(b, x, coefficient), gate)
        if way == 1
        else b.commuted("Mul", x, times(b, gate, coefficient))
    )


def _bounded(b, op_type, x, like):
    """The result of a squashing function, whose errors are no larger than those of `like`."""
    return b.op(op_type, x, gain=like.gain / x.gain)


@motif(floats=NARROW, weight=3)
def gelu(b):
    x = b.pick(range(4), empty=True)
    if b.dice.chance(0.5):
        curve = b.op("Erf", times(b, x, math.sqrt(0.5)))
    else:
        inner = b.commuted("Add", same(b, x), times(b, power(b, x, 3, gain=20), 0.044715))
        curve = _bounded(b, "Tanh", times(b, inner, math.sqrt(2 / math.pi)), x)
    return _gated(b, same(b, x), plus(b, curve, 1), 0.5)


@motif(floats=NARROW, weight=3)
def hard_gates(b):
    x = b.pick(range(4), empty=True)
    way = b.dice.one("sixth", "swish", "unit", "operator")
    if way == "operator":
        gate = b.op(
            "HardSigmoid", x, alpha=b.dice.mostly(1 / 6, None, 0.17), beta=b.dice.mostly(b.dice.one(None, 0.5), 0.6)
        )
        return b.commuted("Mul", same(b, x), gate)
    if way == "unit":
        return ops.clip(
            b, plus(b, times(b, x, b.dice.one(0.2, 1.5, -0.5)), 0.5), b.dice.mostly(0, -1), b.dice.mostly(1, 2)
        )
    ramp = ops.clip(
        b, plus(b, times(b, x, 2) if b.dice.chance(0.3) else x, 3), b.dice.mostly(0, 2), b.dice.mostly(6, 4)
    )
    return times(b, ramp, 1 / 6) if way == "sixth" else _gated(b, same(b, x), ramp, 1 / 6)


@motif(floats=(F32,), weight=2)
def mish(b):
    x = b.pick(range(4), exact=True, empty=True)
    soft = b.op("Softplus", x)
    if b.dice.chance(0.4):
        soft = ops.where(b, ops.compare(b, "Greater", x, b.filled(b.dice.mostly(20, 1), x)), x, soft)
    return b.commuted("Mul", same(b, x), b.op("Tanh", soft))


@motif(weight=2)
def swish(b):
    x = b.pick(range(4), empty=True)
    inner = times(b, x, b.dice.one(1.702, -0.5)) if b.dice.chance(0.4) else x
    return b.commuted("Mul", same(b, x), b.op("Sigmoid", inner))


@motif(weight=3)
def softmax(b):
    x = b.pick(exact=b.float == F16)
    axis = b.dice.one(x.rank - 1, b.dice.between(0, x.rank - 1))
    if x.gain > 3:
        x = b.op("Tanh", x, gain=3 / x.gain)
    if b.dice.chance(0.35):
        return b.op(
            "Log",
            b.op("Softmax", x, axis=b.dice.mostly(ops.spelled(b, axis, x.rank), None if x.rank > 1 else 0)),
            gain=2,
        )
    shifted = b.op("Sub", x, ops.reduce(b, "Max", x, [b.dice.mostly(axis, 0)]), gain=2) if b.dice.chance(0.9) else x
    powers = b.op("Exp", shifted, gain=1 if shifted is not x else 100)
    total = ops.reduce(b, "Sum", powers, [b.dice.mostly(axis, 0)])
    if b.dice.chance(0.5):
        return b.op("Div", powers, total, gain=x.gain / total.gain)
    return b.op("Sub", shifted, b.op("Log", total), gain=2 * x.gain / total.gain)


def _spread(b, x, count):
    """Keeps the deviation over the last axes well above the rounding of the mean."""
    shape = x.dims[x.rank - count :]
    ramp = np.linspace(-3, 3, product(shape)).reshape(shape)
    return b.op("Add", b.op("Tanh", x), b.constant(ramp, x.dtype))


def _divided_by_root(b, x, radicand):
    root = b.op("Sqrt", radicand)
    way = b.dice.one("Div", "Div", "Reciprocal", "one over", "Pow")
    if way == "Div":
        return b.op("Div", x, root, gain=2 * x.gain / root.gain)
    if way == "Pow":
        inverse = b.op("Pow", radicand, b.filled(-0.5, x), gain=100)
    else:
        inverse = (
            b.op("Reciprocal", root, gain=100) if way == "Reciprocal" else b.op("Div", b.filled(1, x), root, gain=100)
        )
    return b.commuted("Mul", x, inverse, gain=2 * x.gain / inverse.gain)


@motif(floats=(F16, F32, F64), weight=6)
def normalization(b):
    count = b.dice.one(1, 1, 1, 2)
    is_static = b.dice.chance(0.9)
    x = b.pick((2, 3, 4), static=range(-count, 0) if is_static else ())
    axes = list(range(x.rank - count, x.rank))
    mean_axes, variance_axes = b.dice.mostly(axes, [0]), b.dice.mostly(axes, [0], axes[-1:])
    # A small epsilon is safe only where the deviation is known to be large.
    epsilon = b.dice.one(0.25, 1.0)
    if is_static and mean_axes == variance_axes == axes and 1 < product(x.dims[-count:]) < 50 and b.dice.chance(0.5):
        x, epsilon = _spread(b, x, count), b.dice.one(1e-5, 1e-3)

    outer = x.dtype
    if outer == F16 and b.dice.chance(0.7):
        x = ops.cast(b, x, F32)
    is_centred = b.dice.chance(0.6)
    if is_centred:
        x = b.op("Sub", x, ops.reduce(b, "Mean", x, mean_axes))
    like_pytorch = is_centred and b.dice.chance(0.6)
    square = b.op("Pow", x, b.filled(2, x), gain=4 * x.gain) if like_pytorch else power(b, x, 2, gain=4 * x.gain)
    padded = b.commuted("Add", ops.reduce(b, "Mean", square, variance_axes), b.filled(epsilon, x))
    y = (
        b.op("Div", x, b.op("Sqrt", padded), gain=2 * x.gain / padded.gain)
        if like_pytorch
        else _divided_by_root(b, x, padded)
    )
    if y.dtype != outer:
        y = ops.cast(b, y, outer)
    for op_type, probability in (("Mul", 0.8), ("Add", 0.7 if is_centred else 0.2)):
        if like_pytorch or b.dice.chance(probability):
            shape = x.dims[-count:] if is_static and b.dice.chance(0.85) else ops.shape_against(b, y)
            is_plain = b.dice.chance(0.1)
            y = b.commuted(op_type, y, b.filled(op_type == "Mul", y, shape) if is_plain else b.weights(shape), gain=1.3)
    return y
