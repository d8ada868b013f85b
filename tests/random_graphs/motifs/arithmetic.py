"""Elementwise arithmetic, casts and logic."""

import numpy as np

from .. import ops
from ..values import BOOL, F16, F32, F64, I8, I32, I64, U8, is_static
from .registry import motif


def smooth(b, x):
    """One step that keeps the shape and the size of the numbers, and that every floating type has."""
    return b.op(b.dice.one("Neg", "Abs", "Tanh", "Sigmoid") if not b.special else b.dice.one("Neg", "Abs"), x)


def away_from_zero(b, x):
    return b.op("Add", b.op("Abs", x), b.filled(b.dice.one(0.5, 1, 2), x), gain=1.5)


def with_constant(b, x, op_type, shape):
    """`x` combined with weights. Only a constant is safe to divide by."""
    constant = b.weights(shape, x.dtype)
    if op_type == "Div" or not b.dice.chance(0.35):
        return b.op(op_type, x, constant, gain=1.5)
    return b.op(op_type, constant, x, gain=1.5)


def numeric_type(b):
    return b.dice.one(b.float, b.float, b.float, b.float, I32, I64)


def mask_like(b, dims):
    if b.dice.chance(0.5):
        return b.operand(dims, BOOL)
    x = b.operand(dims, F32, exact=True)
    return ops.compare(b, b.dice.one("Less", "Greater"), x, b.filled(b.dice.one(0, 0.5), x))


def partner(b, x, **options):
    """A computed operand that broadcasts with `x`, and may enlarge it."""
    dims = x.dims[b.dice.one(0, 0, b.dice.between(0, x.rank)) :]
    dims = [1 if b.dice.chance(0.15) else 3 if dim == 1 and b.dice.chance(0.2) else dim for dim in dims]
    return b.operand(dims, x.dtype, **options)


@motif(special=True)
def unary(b):
    return smooth(b, b.pick(range(5), empty=True))


@motif(special=True, weight=2)
def binary(b):
    x = b.pick(range(5), numeric_type(b), empty=True)
    y = partner(b, x)
    op_type = b.dice.one("Add", "Sub", "Mul")
    return b.commuted(op_type, x, y, gain=2 * min(x.gain, y.gain) if op_type == "Mul" else 2)


@motif(special=True, weight=3)
def neutral_operand(b):
    x = b.pick(range(5), numeric_type(b), empty=True)
    op_type, neutral = b.dice.among([("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Pow", 1)])
    if op_type == "Pow" and not x.is_float:
        op_type = "Mul"
    number = b.dice.mostly(neutral, 2, -1 if op_type != "Pow" else 2, 1 if op_type == "Div" else 1 - neutral)
    shape = ops.shape_against(b, x)
    if b.dice.chance(0.2):
        constant = b.op("Expand", b.filled(number, x), ops.shape_of(b, x), dims=x.dims)
    else:
        constant = b.constant(np.full(shape, number), x.dtype, override=np.full(shape, 2))
    if op_type in ("Div", "Pow"):
        return b.op(op_type, x, constant, gain=2 * x.gain if op_type == "Pow" else 1)
    return b.commuted(op_type, x, constant, gain=2)


@motif(special=True)
def cancelling_operands(b):
    """These look like constants, but are not for NaN and infinity."""
    x = b.pick(range(4), empty=True)
    return b.op("Sub", x, x) if b.dice.chance(0.5) else b.commuted("Mul", x, b.filled(0, x))


@motif(special=True, weight=3)
def constant_steps(b):
    x = b.pick(range(5), numeric_type(b), empty=True)
    family = b.dice.one(("Add", "Sub"), ("Mul", "Div"))
    for _ in range(b.dice.one(2, 2, 3)):
        op_type = b.dice.mostly(b.dice.among(family), "Add", "Mul")
        x = with_constant(b, x, op_type, ops.shape_against(b, x))
        if b.dice.chance(0.2):
            x = b.op("Neg", x)
    return x


@motif(floats=(F32,), special=True)
def overflowing_steps(b):
    """The first step overflows for all but small numbers, so the two must not be merged."""
    x = b.pick(exact=True)
    huge = b.op("Mul", x, b.filled(2.0**127, x), reusable=False)
    return b.op("Mul", huge, b.filled(2.0**-127 * 4, x), reusable=False, gain=100)


@motif(special=True)
def negations(b):
    x = b.pick(range(4), numeric_type(b), empty=True)
    way = b.dice.one("term", "factor", "difference", "twice")
    if way == "difference":
        return b.op("Neg", b.op("Sub", x, partner(b, x), gain=2))
    negated = b.op("Neg", x)
    if way == "factor":
        return with_constant(b, negated, b.dice.one("Mul", "Div"), ops.shape_against(b, x))
    return (
        b.op("Neg", negated) if way == "twice" else b.commuted(b.dice.one("Add", "Sub"), negated, partner(b, x), gain=2)
    )


@motif()
def reciprocal_factor(b):
    x = b.pick(range(4), empty=True)
    divisor = away_from_zero(b, partner(b, x))
    if b.dice.chance(0.3):
        divisor = b.op("Sqrt", divisor)
    if b.dice.chance(0.5):
        inverse = b.op("Reciprocal", divisor, gain=2)
    else:
        inverse = b.op("Div", b.filled(b.dice.mostly(1, 2), x, ops.shape_against(b, divisor)), divisor, gain=2)
    return b.commuted("Mul", x, inverse, gain=2)


@motif(floats=(F16, F32), weight=2)
def clamps(b):
    x = b.pick(range(4), empty=True)
    for _ in range(b.dice.one(2, 2, 3)):
        way = b.dice.one("Relu", "Clip", "Clip", "Max", "Min")
        low, high = sorted(b.dice.some([-1.5, -1, -0.5, 0, 0.5, 1, 6], least=2)[:2])
        if way == "Clip":
            x = ops.clip(b, x, b.dice.mostly(low, None), b.dice.mostly(high, None))
        elif way == "Relu":
            x = b.op("Relu", x)
        else:
            x = b.commuted(way, x, b.filled(low, x, b.dice.mostly((), (1,), (1, 1))))
    return x


@motif(weight=2)
def casts(b):
    types = (F32, F32, F64, I64, I32, I8, BOOL, b.float)
    x = b.pick(range(4), b.dice.among(types), exact=True, empty=True)
    for _ in range(b.dice.one(1, 2, 2, 3)):
        # A number that does not fit an integer type is undefined there.
        fitting = [dtype for dtype in types if x.exact and (x.gain < 8 or dtype != I8)] or [F32, F64]
        x = ops.cast(b, x, b.dice.among([*fitting, U8] if not x.is_float else fitting))
        x.gain = 100 if x.dtype == U8 else x.gain
    return x


@motif(special=True, weight=3)
def logic(b):
    dims = b.pick(range(4), empty=True).dims
    mask = mask_like(b, dims)
    for _ in range(b.dice.one(1, 1, 2)):
        way = b.dice.one("Not", "Not", "constant", "constant", "mask", "same", "numbers")
        op_type = b.dice.one("And", "Or", "Xor")
        if way == "Not":
            mask = b.op("Not", mask)
        elif way == "constant":
            mask = b.commuted(op_type, mask, b.filled(b.dice.chance(0.5), mask, ops.shape_against(b, mask)))
        elif way == "numbers":
            numbers = ops.cast(b, mask, b.dice.one(I32, I64, BOOL))
            mask = ops.compare(
                b, "Equal", numbers, b.filled(b.dice.one(0, 1, 0, 1, 2), numbers, b.dice.mostly((), (1,)))
            )
        else:
            mask = b.op(op_type, mask, mask if way == "same" else partner(b, mask))
    if b.dice.chance(0.4):
        return mask
    x = b.operand(mask.dims, F32)
    return ops.where(b, mask, x, b.dice.one(x, b.operand(mask.dims, F32), b.filled(-1, x)))


@motif(special=True)
def negated_comparison(b):
    x = b.pick(range(4), b.dice.one(F32, I32, I64), exact=True, empty=True)
    names = ["Less", "Greater"] + ["LessOrEqual", "GreaterOrEqual", "Equal"] * (b.opset >= 12)
    return b.op("Not", ops.compare(b, b.dice.among(names), x, b.dice.mostly(partner(b, x, exact=True), x)))


@motif(special=True)
def decided_where(b):
    x = b.pick(range(4), F32, empty=True)
    y = partner(b, x)
    shape = ops.shape_against(b, x, grows=x.dims == y.dims)
    condition = np.full(shape, b.dice.chance(0.5)) if b.dice.chance(0.8) else b.dice.numpy().random(shape) < 0.5
    return ops.where(b, b.constant(condition, override=~np.asarray(condition)), *b.dice.shuffled([x, y]))


@motif(floats=(F16, F32))
def variadic(b):
    x = b.pick(range(4), empty=True)
    op_type = b.dice.one("Max", "Min", "Sum", "Mean")
    operands = [b.dice.one(x, b.operand(x.dims)) for _ in range(b.dice.one(0, 1, 2))]
    return b.op(op_type, x, *operands, gain=3 if op_type == "Sum" else 1)


@motif(floats=(F32,), special=True)
def passing_through(b):
    x = b.pick(range(5), empty=True)
    if b.dice.chance(0.5):
        return b.op("Identity", x)
    if b.opset < 12:
        return b.op("Dropout", x, ratio=0.5)
    inputs = [x, b.filled(0.25, x), b.constant(False)][: b.dice.between(1, 3)]
    return b.node("Dropout", inputs, [(x.dtype, x.dims), (BOOL, x.dims)][: b.dice.one(1, 2)])


@motif(special=True, weight=2)
def expanded_operand(b):
    x = b.pick(empty=True)
    small = b.operand([dim if b.dice.chance(0.5) else 1 for dim in x.dims[b.dice.between(0, x.rank) :]])
    is_listed = all(map(is_static, x.dims)) and b.dice.chance(0.5)
    wide = b.op("Expand", small, b.ints(x.dims) if is_listed else ops.shape_of(b, x), dims=x.dims)
    other = b.dice.one(x, x, b.operand([dim if b.dice.chance(0.6) else 1 for dim in x.dims]))
    return b.commuted(b.dice.one("Add", "Sub"), other, wide, gain=2)
