"""Transposes in runs, and on both sides of other work."""

from .. import ops
from ..builder import fan_in_scale
from ..values import F32, is_static
from .arithmetic import partner
from .movement import any_axis, cut, elementwise, reshaping
from .registry import motif


def inverse(perm):
    return [list(perm).index(axis) for axis in range(len(perm))]


@motif(special=True, weight=4)
def transpose_run(b):
    x = b.pick((2, 3, 4), empty=True)
    perm = b.dice.shuffled(range(x.rank))
    x = ops.transpose(b, x, perm)
    for _ in range(b.dice.one(0, 1, 1, 2)):
        x = b.dice.one(elementwise, elementwise, reshaping)(b, x)
    return ops.transpose(
        b, x, inverse(perm) if x.rank == len(perm) and b.dice.chance(0.6) else b.dice.shuffled(range(x.rank))
    )


@motif(special=True, weight=2)
def transposed_operands(b):
    x = b.pick((2, 3, 4), empty=True)
    perm = b.dice.shuffled(range(x.rank))
    left = ops.transpose(b, x, perm)
    other_perm = b.dice.mostly(perm, b.dice.shuffled(perm))
    right = ops.transpose(b, b.operand([left.dims[axis] for axis in inverse(other_perm)]), other_perm)
    y = ops.concat(b, [left, right], any_axis(b, x)) if b.dice.chance(0.4) else b.op("Sub", left, right, gain=2)
    if b.dice.chance(0.3):
        y = b.op("Add", y, partner(b, y), gain=2)
    return ops.transpose(b, y, inverse(perm)) if b.dice.chance(0.5) else y


@motif(floats=(F32,), weight=3)
def axis_operator_between_transposes(b):
    x = b.pick((2, 3, 4))
    perm = b.dice.shuffled(range(x.rank))
    x = ops.transpose(b, x, perm)
    axis = any_axis(b, x)
    way = b.dice.one("Softmax", "LogSoftmax", "reduce", "reduce", "slice", "pad", "gather")
    if way == "reduce":
        x = ops.reduce(b, b.dice.one("Mean", "Max", "Sum"), x, b.dice.some(range(x.rank))[:2], b.dice.chance(0.5))
    elif way == "slice":
        x = ops.sliced(b, x, {axis: cut(b, x.dims[axis])})
    elif way == "pad":
        x = ops.pad(b, x, [b.dice.one(0, 1) for _ in range(2 * x.rank)])
    elif way == "gather":
        x = ops.gather(b, x, b.dice.one([0, 0], 0), axis)
    else:
        x = b.op(way, x, axis=ops.spelled(b, axis, x.rank), gain=2)
    return ops.transpose(b, x, b.dice.mostly(inverse(perm), perm)) if x.rank == len(perm) else x


@motif(weight=4)
def linear_between_transposes(b):
    """As in sequence-first attention, whose batch and sequence change places around each projection."""
    x = b.pick((3, 4), static=[2, 3], empty=[0])
    x = ops.transpose(b, x, b.dice.mostly([1, 0, *range(2, x.rank)], [0, 1, *range(x.rank - 1, 1, -1)]))
    if x.rank == 4 and b.dice.chance(0.7):
        x = ops.regroup(b, x, b.dice.one([[0], [1], [2, 3]], [[0, 1], [2], [3]]))
    depth = x.dims[-1]
    if not is_static(depth):
        return x
    x = ops.matmul(b, x, b.weights([depth, 4], scale=fan_in_scale(depth)))
    if b.dice.chance(0.6):
        x = b.commuted("Add", x, b.weights(b.dice.mostly([4], ops.shape_against(b, x, grows=False))), gain=1.5)
    if b.dice.chance(0.5):
        x = ops.regroup(b, x, [*([axis] for axis in range(x.rank - 1)), 2, 2])
    return ops.transpose(b, x, b.dice.one([1, 0, *range(2, x.rank)], b.dice.shuffled(range(x.rank))))
