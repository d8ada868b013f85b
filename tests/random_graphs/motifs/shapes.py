"""Arithmetic on dynamic sizes, as exporters write it."""

import operator

import numpy as np
from onnx import numpy_helper

from .. import ops
from ..values import BOOL, F32, I32, I64, Dynamic, broadcast, each, is_static, least, replaced, sizes_of
from .movement import any_axis
from .registry import motif


def _truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def size_expression(b, x, steps):
    """A list of one that is computed from the sizes of `x`, and what it holds, which may be negative."""
    axis = any_axis(b, x)
    value, held = ops.dim_of(b, x, axis), x.dims[axis]
    functions = {"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul, "Div": _truncated}
    if b.opset >= 12:
        functions |= {"Mod": operator.mod, "Min": min, "Max": max}
    for _ in range(steps):
        op_type = b.dice.among(list(functions))
        other = b.dice.one(1, 2, 2, 3, -1, -2) if b.dice.chance(0.6) else x.dims[axis := any_axis(b, x)]
        if op_type in ("Div", "Mod") and 0 in sizes_of(other):
            other = 2
        operand = b.ints([other]) if is_static(other) else ops.dim_of(b, x, axis)
        value = b.op(op_type, value, operand)
        held = each(functions[op_type], held, other)
        if b.dice.chance(0.1):
            value = ops.cast(b, ops.cast(b, value, b.dice.one(I32, F32)), I64)
    # The value is known here but not in the model, so its shape is dynamic even if it never varies.
    return value, Dynamic(sizes_of(held))


def _size(b, x):
    value, held = size_expression(b, x, b.dice.one(0, 1, 1, 2))
    if 0 <= least(held) <= max(held.sizes) <= 12:
        return value, held
    return ops.dim_of(b, x, 0), x.dims[0]


def _ramp(b, limit, dim):
    return b.op("Range", b.ints(0), ops.squeeze(b, limit, [0]), b.ints(1), dims=[dim], gain=3)


def _too_large_to_build_on(value):
    value.gain = 100
    return value


@motif(special=True, weight=3)
def size_arithmetic(b):
    x = b.pick(empty=True)
    left, _ = size_expression(b, x, b.dice.between(0, 3))
    if b.dice.chance(0.5):
        return _too_large_to_build_on(left)
    right, _ = size_expression(b, b.dice.one(x, b.pick(empty=True)), b.dice.between(0, 2))
    test = ops.compare(b, b.dice.one("Equal", "Less", "Greater"), left, b.dice.one(right, right, b.ints(0), b.ints(1)))
    return _too_large_to_build_on(ops.where(b, test, left, right)) if b.dice.chance(0.5) else test


def _list_step(b, sizes, x):
    """Any step on a short list of integers. What it holds is not followed, so it can only be shown, not used."""
    (count,) = sizes.dims
    way = b.dice.one(
        "arithmetic", "arithmetic", "divide", "unary", "float", "select", "select", "move", "move", "reduce"
    )
    other = b.dice.one(ops.dim_of(b, x, any_axis(b, x)), b.ints([b.dice.between(-3, 4) for _ in range(count)]))
    if way == "arithmetic":
        return b.commuted(b.dice.among(["Add", "Sub", "Mul"] + ["Min", "Max"] * (b.opset >= 12)), sizes, other)
    if way == "divide":
        divisor = b.dice.one(b.ints(b.dice.one(2, 3, -2)), b.op("Add", b.op("Abs", other), b.ints(1)))
        if b.opset < 10 or b.dice.chance(0.5):
            return b.op("Div", sizes, divisor)
        return b.op("Mod", sizes, divisor, fmod=b.dice.one(None, 1))
    if way == "unary":
        return b.op(b.dice.one("Neg", "Abs", "Sign", "Identity"), sizes)
    if way == "float":
        scaled = b.op("Mul", ops.cast(b, sizes, F32), b.constant(b.dice.one(0.5, 1.5, 2, -0.25), F32), exact=True)
        return ops.cast(b, b.op(b.dice.one("Floor", "Ceil", "Identity"), scaled), I64)
    if way == "select":
        tests = ["Equal", "Less", "Greater"] + ["LessOrEqual", "GreaterOrEqual"] * (b.opset >= 12)
        test = ops.compare(b, b.dice.among(tests), sizes, other)
        if b.dice.chance(0.4):
            test = b.op(b.dice.one("And", "Or", "Xor"), b.op("Not", test), ops.cast(b, sizes, BOOL))
        return ops.cast(b, test, I64) if b.dice.chance(0.3) else ops.where(b, test, *b.dice.shuffled([sizes, other]))
    if way == "reduce":
        return ops.reduce(b, b.dice.among(["Prod", "Sum"] + ["Max", "Min"] * (b.opset >= 12)), sizes, [0])
    joined = ops.concat(b, b.dice.shuffled([sizes, other]), 0)
    if b.dice.chance(0.5):
        return ops.gather(b, joined, b.dice.some(range(joined.dims[0]))[:3], 0)
    return ops.sliced(b, joined, {0: b.dice.one((-1, -4, -1), (1, 4, 1), (0, 5, 2)) if b.opset >= 10 else (1, 4, 1)})


@motif(special=True, weight=5)
def size_lists(b):
    x = b.pick((1, 2, 3), empty=True)
    sizes = ops.shape_of(b, x)
    first = len(b.scope.produced)
    for _ in range(b.dice.between(1, 5)):
        sizes = _list_step(b, sizes, x)
    for value in b.scope.produced[first:]:
        _too_large_to_build_on(value)
    return sizes


@motif(special=True, weight=4)
def shape_of_result(b):
    """Shows what the shape analysis believes of the value before it."""
    x = b.pick(range(6), empty=True)
    if b.dice.chance(0.2):
        return _too_large_to_build_on(b.op("Size", x, dims=(), dtype=I64))
    return _too_large_to_build_on(
        ops.dim_of(b, x, any_axis(b, x)) if x.rank and b.dice.chance(0.4) else ops.shape_of(b, x)
    )


@motif(special=True, weight=2)
def reshape_by_other_sizes(b):
    """The target comes from another value's sizes, or names this one's in another order."""
    x = b.pick((2, 3, 4), empty=b.opset >= 14 or ())
    source = b.dice.one(x, b.operand(x.dims))
    order = b.dice.shuffled(range(x.rank)) if b.dice.chance(0.5) else range(x.rank)
    target = [ops.dim_of(b, source, axis) for axis in order]
    dims = [x.dims[axis] for axis in order]
    if b.dice.chance(0.3):
        position = b.dice.between(0, x.rank)
        target.insert(position, 1)
        dims.insert(position, 1)
    return ops.reshape(b, x, target, dims, allowzero=1 if x.can_be_empty else None)


@motif(special=True)
def zero_that_copies(b):
    """A computed size of 0 copies the input's dimension unless `allowzero` is set."""
    x = b.operand([Dynamic((2, 3, 2, 1, 4)), Dynamic((2, 1, 3, 5, 3))])
    source = b.operand([Dynamic((0, 3, 1, 0, 2))])
    return ops.reshape(b, x, [ops.dim_of(b, source, 0), -1], [Dynamic((2, 3, 1, 1, 2)), Dynamic((2, 1, 6, 5, 6))])


@motif(special=True, weight=2)
def guarded_expand(b):
    """PyTorch's `expand`, in which -1 keeps a dimension."""
    like = b.pick((1, 2, 3), empty=True)
    x = b.operand([dim if b.dice.chance(0.4) else 1 for dim in like.dims])
    kept = [b.dice.chance(0.3) for _ in like.dims]
    target = ops.shape_list(b, [-1 if keep else ops.dim_of(b, like, axis) for axis, keep in enumerate(kept)])
    one = numpy_helper.from_array(np.ones(1, I64))
    ones = b.op("ConstantOfShape", ops.shape_of(b, target), value=one, dims=target.dims)
    is_kept = ops.compare(b, "Equal", target, b.op("Mul", ones, b.ints(-1)))
    dims = [1 if keep else dim for keep, dim in zip(kept, like.dims, strict=True)]
    return b.op("Expand", x, ops.where(b, is_kept, ones, target), dims=broadcast(x.dims, dims))


@motif(special=True)
def broadcast_of_unrelated_sizes(b):
    x = b.operand([Dynamic((1, 3, 2, 0, 1), "P"), 2])
    y = b.operand([Dynamic((4, 1, 2, 1, 0), "Q"), 2])
    total = b.op("Add", x, y, gain=2)
    small, like = b.dice.one(x, y), b.dice.one(total, x, y)
    return [total, b.op("Expand", small, ops.shape_of(b, like), dims=broadcast(small.dims, like.dims))]


@motif(special=True, weight=2)
def filled_to_size(b):
    x = b.pick((1, 2, 3), empty=True)
    sizes = [_size(b, x) for _ in range(b.dice.one(1, 2))]
    fill = numpy_helper.from_array(np.array([b.dice.one(0, 1, 2)], b.float))
    target = ops.shape_list(b, [value for value, _ in sizes])
    y = b.op("ConstantOfShape", target, value=fill, dims=[dim for _, dim in sizes], dtype=b.float)
    return b.commuted(b.dice.one("Add", "Mul"), y, b.operand(y.dims), gain=2) if b.dice.chance(0.6) else y


@motif(since=11, special=True, weight=2)
def positions(b):
    x = b.pick((1, 2, 3), empty=True)
    ramp = _ramp(b, *_size(b, x))
    if b.dice.chance(0.5):
        return ops.cast(b, ramp, b.dice.one(F32, I32))
    other = _ramp(b, *_size(b, x)) if b.dice.chance(0.6) else b.ints([b.dice.one(0, -1, 1)])
    return ops.compare(b, b.dice.one("Less", "Greater"), ops.unsqueeze(b, ramp, [1]), other)


@motif(since=11, special=True)
def range_between_sizes(b):
    x = b.pick((1, 2), empty=True)
    (start, first), (limit, last) = (size_expression(b, x, b.dice.one(0, 1)) for _ in range(2))
    step = b.dice.one(1, 1, 2, -1, -2)
    length = each(lambda begin, end: len(range(begin, end, step)), first, last)
    ramp = b.op("Range", ops.squeeze(b, start, [0]), ops.squeeze(b, limit, [0]), b.ints(step), dims=[length])
    return [_too_large_to_build_on(ramp), _too_large_to_build_on(ops.shape_of(b, ramp))]


@motif(since=11, special=True)
def gather_by_range(b):
    x = b.pick((1, 2, 3))
    axis = any_axis(b, x)
    return ops.gather(b, x, _ramp(b, ops.dim_of(b, x, axis), x.dims[axis]), axis)


@motif(since=10, special=True, weight=2)
def slice_to_size(b):
    x = b.pick(empty=True)
    axis = any_axis(b, x)
    bound, held = size_expression(b, b.dice.one(x, b.pick(empty=True)), b.dice.one(0, 0, 1, 2))
    if b.dice.chance(0.4):
        offset = b.dice.one(-2, -1, 0, 1)
        bound, held = b.op("Add", ops.dim_of(b, x, axis), b.ints([offset])), x.dims[axis] + offset
    is_end = b.dice.chance(0.6)
    length = each(lambda size, at: len(range(size)[:at] if is_end else range(size)[at:]), x.dims[axis], held)
    bounds = (b.ints([0]), bound) if is_end else (bound, b.ints([ops.INT_MAX]))
    return b.op("Slice", x, *bounds, b.ints([axis]), dims=replaced(x.dims, axis, length))


@motif(since=11, floats=(F32,), special=True)
def pad_to_size(b):
    x = b.pick((1, 2))
    amount, held = _size(b, x)
    widths = ops.shape_list(b, [0] * (2 * x.rank - 1) + [amount])
    return b.op("Pad", x, widths, dims=replaced(x.dims, -1, x.dims[-1] + held))


@motif(floats=(F32,), special=True)
def tile_to_size(b):
    x = b.pick((1, 2))
    count, held = _size(b, x)
    return b.op("Tile", x, ops.shape_list(b, [count] + [1] * (x.rank - 1)), dims=replaced(x.dims, 0, x.dims[0] * held))


@motif(special=True, weight=2)
def expand_to_own_sizes(b):
    x = b.pick((1, 2, 3), empty=True)
    source = b.dice.mostly(x, b.operand(x.dims))
    dims = [b.dice.one(1, 2), *(b.dice.one(1, 3) if dim == 1 else dim for dim in x.dims)]
    target = [dim if is_static(dim) else ops.dim_of(b, source, axis - 1) for axis, dim in enumerate(dims)]
    return b.op("Expand", x, ops.shape_list(b, target), dims=dims)


@motif(special=True, weight=2)
def scalar_sizes(b):
    """Arithmetic on sizes as scalars, each result of which is made a list again."""
    x = b.pick((1, 2, 3), empty=True)
    first = len(b.scope.produced)
    shape = ops.shape_of(b, x)
    scalars = [ops.gather(b, shape, any_axis(b, x), 0) for _ in range(b.dice.one(1, 2))]
    for _ in range(b.dice.one(1, 2, 3)):
        op_type = b.dice.one("Add", "Sub", "Mul", "Div")
        other = b.ints(b.dice.one(2, 3, -2)) if op_type == "Div" or b.dice.chance(0.5) else b.dice.among(scalars)
        scalars.append(b.op(op_type, b.dice.among(scalars), other))
    result = ops.shape_list(b, [ops.unsqueeze(b, scalar, [0]) for scalar in b.dice.some(scalars, least=2)])
    for value in b.scope.produced[first:]:
        _too_large_to_build_on(value)
    return result


@motif(since=10, special=True, weight=2)
def reordered_pads(b):
    """PyTorch lists pads last axis first, and exports the nodes that turn that into ONNX's order."""
    x = b.pick((1, 2), empty=True)
    parts = [_size(b, x)[0] if b.dice.chance(0.6) else b.dice.one(0, 1) for _ in range(b.dice.one(2, 4))]
    joined = ops.concat(b, [*(b.ints([part]) if isinstance(part, int) else part for part in parts), b.ints([0, 0])], 0)
    pairs = ops.reshape(b, joined, [-1, 2], [joined.dims[0] // 2, 2])
    turned = ops.transpose(b, ops.sliced(b, pairs, {b.dice.mostly(0, 1): (-1, ops.INT_MIN + 1, -1)}), [1, 0])
    return _too_large_to_build_on(ops.reshape(b, turned, [-1], joined.dims))
