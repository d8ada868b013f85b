"""Longer spellings that exporters give to one step of a network."""

from .. import ops
from ..builder import fan_in_scale
from ..values import replaced
from .movement import any_axis, cut, inverse, reshaping
from .registry import motif


@motif(special=True, weight=2)
def repeated_heads(b):
    """Each slice of an axis several times over; the near miss repeats the whole axis instead."""
    x = b.operand([b.dim(), b.dice.one(1, 2, 3), b.dice.mostly(8, 2)])
    times, axis = b.dice.one(2, 3), b.dice.mostly(2, 1)
    wide = ops.unsqueeze(b, x, [axis])
    wide = b.op("Expand", wide, b.ints(replaced([1] * 4, axis, times)), dims=replaced(wide.dims, axis, times))
    return ops.regroup(b, wide, [[0], [1, 2], [3]])


@motif(special=True, weight=2)
def rotated_halves(b):
    dims = [b.dim(), 4]
    sines = b.operand(dims[b.dice.one(0, 1) :])
    results = []
    for _ in range(b.dice.one(2, 3)):
        first, second = ops.split(b, b.input(dims), 1, b.dice.mostly([2, 2], [1, 3]))
        rotated = ops.concat(b, [b.op("Neg", second), first][:: b.dice.mostly(1, -1)], 1)
        results.append(b.commuted("Mul", rotated, sines, gain=2))
    return results


@motif(special=True, weight=2)
def reordered_sizes(b):
    x = b.pick((2, 3), empty=True)
    parts = b.dice.shuffled([ops.dim_of(b, x, 0), ops.dim_of(b, x, 1), b.ints([0, 7])])
    pairs = ops.reshape(b, ops.concat(b, parts, 0), [-1, 2], [2, 2])
    pairs = ops.sliced(b, pairs, {b.dice.one(0, 1): (-1, ops.INT_MIN, -1)}) if b.opset >= 10 else pairs
    return ops.reshape(b, ops.transpose(b, pairs, [1, 0]), [-1], [4])


def _with_axes(b, x):
    axis, way = any_axis(b, x), b.dice.one("pad", "slice", "softmax", "reduce")
    if way == "pad":
        return ops.pad(b, x, [b.dice.one(0, 1, 2) for _ in range(2 * x.rank)], value=b.dice.one(None, 1.5))
    if way == "slice":
        return ops.sliced(b, x, {axis: cut(b, x.dims[axis])})
    if way == "softmax":
        return b.op(b.dice.one("Softmax", "LogSoftmax"), x, axis=ops.spelled(b, axis, x.rank))
    return ops.reduce(b, b.dice.one("Sum", "Mean", "Max"), x, b.dice.some(range(x.rank)))


@motif(weight=3)
def other_layout(b):
    x = b.pick((3, 4))
    perm = b.dice.shuffled(range(x.rank))
    x = ops.transpose(b, x, perm)
    if b.dice.chance(0.3):
        return ops.reduce(b, b.dice.one("Sum", "Max"), x, b.dice.some(range(x.rank)), keep=False)
    return ops.transpose(b, _with_axes(b, x), b.dice.mostly(inverse(perm), perm))


@motif(weight=3)
def sequence_first_linear(b):
    x = b.pick(3, static=[-1, -2])
    if b.dice.chance(0.3):
        x = ops.regroup(b, ops.unsqueeze(b, x, [0]), [[0, 1], [2], [3]])
    x = ops.transpose(b, x, b.dice.mostly([1, 0, 2], [0, 2, 1]))
    y = ops.matmul(b, x, b.weights([x.dims[-1], 4], scale=fan_in_scale(x.dims[-1])))
    if b.dice.chance(0.6):
        y = b.commuted("Add", y, b.weights([4]), gain=2)
    if b.dice.chance(0.6):
        y = ops.regroup(b, y, [[0], [1], 2, 2]) if b.dice.chance(0.7) else reshaping(b, y)
    return ops.transpose(b, y, b.dice.shuffled(range(y.rank))) if y.rank != 3 else ops.transpose(b, y, [1, 0, 2])
