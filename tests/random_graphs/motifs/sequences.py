"""Sequences, built and taken apart again."""

from .. import ops
from ..values import F32, I64, is_static, least, replaced
from .movement import any_axis, partition
from .registry import motif


def _sequence(b, op_type, *inputs, **attributes):
    return b.node(op_type, inputs, [(None, ())], **attributes)[0]


def joined(b, sequence, dims, count):
    """ConcatFromSequence of `count` items of one shape."""
    stacks = not dims or b.dice.chance(0.5)
    rank = len(dims) + stacks
    axis = b.dice.between(0, rank - 1)
    result = (*dims[:axis], count, *dims[axis:]) if stacks else replaced(dims, axis, dims[axis] * count)
    return b.op(
        "ConcatFromSequence", sequence, axis=b.dice.signed(axis, rank), new_axis=int(stacks), dims=result, dtype=F32
    )


def _item(b, sequence, shapes):
    index = b.dice.between(-len(shapes), len(shapes) - 1)
    return b.op("SequenceAt", sequence, b.ints(index), dims=shapes[index], dtype=F32)


def _length(b, sequence):
    return b.op("SequenceLength", sequence, dims=(), dtype=I64)


@motif(since=11, floats=(F32,), special=True, weight=2)
def built_sequence(b):
    x = b.pick(range(4))
    count = b.dice.between(1, 3)
    sequence = _sequence(b, "SequenceConstruct", x, *(b.operand(x.dims) for _ in range(count - 1)))
    for _ in range(b.dice.one(0, 0, 1, 2)):
        erases = count > 1 and b.dice.chance(0.4)
        position = b.dice.one(None, b.ints(b.dice.between(-count, count - erases)))
        inputs = (sequence, position) if erases else (sequence, b.operand(x.dims), position)
        sequence = _sequence(b, "SequenceErase" if erases else "SequenceInsert", *inputs)
        count += -1 if erases else 1
    way = b.dice.one("item", "item", "join", "join", "length")
    if way == "length":
        return _length(b, sequence)
    return _item(b, sequence, [x.dims] * count) if way == "item" else joined(b, sequence, x.dims, count)


@motif(since=11, floats=(F32,), special=True, weight=2)
def split_sequence(b):
    x = b.pick((1, 2, 3))
    axis = any_axis(b, x)
    size = x.dims[axis]
    keeps = b.dice.chance(0.5)
    spelled = b.dice.signed(axis, x.rank)
    if not is_static(size) or b.dice.chance(0.3):
        sequence = _sequence(b, "SplitToSequence", x, axis=spelled, keepdims=int(keeps))
        shapes = [replaced(x.dims, axis, 1) if keeps else x.dims[:axis] + x.dims[axis + 1 :]] * min(least(size), 8)
    else:
        chunk = b.dice.one(None, 1, 2, 3)
        sizes = [min(chunk, size - start) for start in range(0, size, chunk)] if chunk else partition(b, size)
        sequence = _sequence(b, "SplitToSequence", x, b.ints(chunk or sizes), axis=spelled)
        shapes = [replaced(x.dims, axis, length) for length in sizes]
        if b.dice.chance(0.15):
            return b.op("ConcatFromSequence", sequence, axis=ops.spelled(b, axis, x.rank), dims=x.dims, dtype=F32)
    items = [_item(b, sequence, shapes) for _ in range(b.dice.between(1, 3))]
    return [*items, _length(b, sequence)] if b.dice.chance(0.25) else items
