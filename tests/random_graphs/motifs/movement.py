"""Operators that only move elements, in runs and around other work."""

import numpy as np

from .. import ops
from ..values import F32, FEEDS, I64, Dynamic, each, is_static, least, product, replaced, shape_on, sizes_of
from .arithmetic import smooth, with_constant
from .registry import motif


def any_axis(b, x):
    return b.dice.between(0, x.rank - 1)


def partition(b, size):
    cuts = sorted(b.dice.some(range(1, size))[:2])
    return [end - start for start, end in zip([0, *cuts], [*cuts, size], strict=True)]


def reshaping(b, x):
    """One step that keeps the elements in their order."""
    ones = [axis for axis, dim in enumerate(x.dims) if dim == 1]
    even = [axis for axis, dim in enumerate(x.dims) if is_static(dim) and dim > 2 and dim % 2 == 0]
    way = b.dice.one("unsqueeze", "squeeze", "squeeze", "flatten", "merge", "merge", "divide", "divide", "same")
    groups = [[axis] for axis in range(x.rank)]
    if way == "squeeze" and ones:
        is_sure = all(is_static(dim) or 1 not in dim.sizes for dim in x.dims)
        return ops.squeeze(b, x, None if is_sure and b.dice.chance(0.3) else b.dice.some(ones))
    if way == "flatten" and x.rank:
        axis = b.dice.between(0, x.rank)
        dims = (product(x.dims[:axis]), product(x.dims[axis:]))
        return b.op("Flatten", x, axis=ops.spelled(b, axis, x.rank) if axis < x.rank else axis, dims=dims)
    if x.rank == 0 or (way in ("unsqueeze", "squeeze") and x.rank < 5):
        count = b.dice.one(1, 1, 2)
        return ops.unsqueeze(b, x, b.dice.shuffled(range(x.rank + count))[:count])
    if way == "divide" and even and x.rank < 5:
        axis = b.dice.among(even)
        groups[axis : axis + 1] = b.dice.shuffled([2, x.dims[axis] // 2])
    elif way != "same" and x.rank > 1:
        axis = b.dice.between(0, x.rank - 2)
        groups[axis : axis + 2] = [[axis, axis + 1]]
    return ops.regroup(b, x, groups)


def elementwise(b, x):
    if b.dice.chance(0.4):
        return smooth(b, x)
    return with_constant(b, x, b.dice.one("Add", "Mul", "Sub"), ops.shape_against(b, x, grows=False))


def back_to(b, x, like):
    if x.can_be_empty and b.opset < 14:
        return x
    return b.op("Reshape", x, ops.shape_of(b, like), dims=like.dims, allowzero=1 if x.can_be_empty else None)


def cut(b, dim):
    """Bounds near the ends of an axis, inside it and beyond it."""
    size = b.dice.among(sizes_of(dim))
    step = b.dice.one(1, 1, 1, 1, 1, 2, -1, -2) if least(dim) > 0 else 1
    if step < 0:
        return b.dice.one(-1, size, size - 1), b.dice.one(ops.INT_MIN, -size - 1, 0), step
    start = b.dice.one(0, 0, 1, -1, -2, -size, size // 2)
    return start, b.dice.one(ops.INT_MAX, ops.INT_MAX, size, size + 1, -1, 2, 4), step


@motif(special=True, weight=4)
def reshape_run(b):
    first = x = b.pick(range(5), empty=True)
    for _ in range(b.dice.one(1, 2, 2, 3)):
        x = reshaping(b, x)
        if b.dice.chance(0.25):
            x = elementwise(b, x)
    return back_to(b, x, first) if first.rank and b.dice.chance(0.3) else x


def hidden(b, x):
    """The same value, reshaped by an input so that the model tells neither its sizes nor, at times, its rank."""
    length = x.rank if b.dice.chance(0.35) else Dynamic((x.rank,) * FEEDS)
    target = b.fed([np.array(shape_on(feed, x.dims), I64) for feed in range(FEEDS)], [length])
    return b.op("Reshape", x, target, dims=x.dims)


@motif(special=True, weight=4)
def hidden_shape(b):
    return hidden(b, b.pick(empty=True))


@motif(special=True, weight=3)
def unit_axes(b):
    x = b.pick((1, 2), empty=True)
    if b.dice.chance(0.8):
        x = hidden(b, x)
    for _ in range(b.dice.one(2, 3)):
        ones = [axis for axis, dim in enumerate(x.dims) if dim == 1]
        if ones and (x.rank > 3 or b.dice.chance(0.5)):
            x = ops.squeeze(b, x, b.dice.some(ones))
        else:
            x = ops.unsqueeze(b, x, b.dice.some(range(x.rank + 1))[:2])
    return x


@motif(special=True, weight=3)
def slice_run(b):
    x = b.pick(empty=True)
    for _ in range(b.dice.one(1, 2, 2, 3)):
        x = ops.sliced(b, x, {axis: cut(b, x.dims[axis]) for axis in b.dice.some(range(x.rank))[:2]})
    return x


@motif(special=True, weight=2)
def one_position(b):
    x = b.pick((2, 3, 4))
    axis = any_axis(b, x)
    index = b.dice.between(-least(x.dims[axis]), least(x.dims[axis]) - 1)
    if b.dice.chance(0.5):
        piece = ops.gather(b, x, index if b.opset >= 11 else index % least(x.dims[axis]), axis)
        return ops.unsqueeze(b, piece, [b.dice.mostly(axis, 0)])
    piece = ops.sliced(b, x, {axis: (index, index + 1 or ops.INT_MAX, 1)})
    return ops.squeeze(b, piece, [axis])


@motif(special=True, weight=3)
def sibling_sections(b):
    axis = b.dice.one(0, 1, -1)
    x = b.pick((2, 3, 4), static=[axis])
    axis %= x.rank
    size = x.dims[axis]
    way = b.dice.one("slices", "slices", "lists", "scalars", "unbind")
    if way == "unbind" and size <= 6:
        pieces = [ops.squeeze(b, piece, [axis]) for piece in ops.split(b, x, axis, [1] * size)]
    elif way == "scalars" and size <= 6:
        pieces = [ops.gather(b, x, index, axis) for index in range(size)]
    else:
        pieces = []
        start = 0
        for length in partition(b, size):
            first = b.dice.mostly(start, max(start - 1, 0))
            start += length
            if way == "lists":
                pieces.append(ops.gather(b, x, list(range(first, start)), axis))
            else:
                pieces.append(
                    ops.sliced(b, x, {axis: (first, ops.INT_MAX if start == size and b.dice.chance(0.5) else start, 1)})
                )
    if b.dice.chance(0.3):
        pieces = [reshaping(b, piece) for piece in pieces]
    return pieces[b.dice.mostly(0, 1) :] or pieces


@motif(special=True, weight=2)
def split_heads(b):
    """Pieces that each get the same treatment, as queries, keys and values do."""
    batch, length = b.dim(), b.dim()
    count, heads, width = b.dice.one(2, 3), b.dice.one(1, 2), b.dice.one(2, 3)
    x = b.operand([batch, length, count * heads * width])
    pieces = []
    for piece in ops.split(b, x, 2, [heads * width] * count):
        shaped = ops.reshape(b, piece, [0, 0, heads, b.dice.mostly(width, -1)], [batch, length, heads, width])
        pieces.append(ops.transpose(b, shaped, b.dice.mostly([0, 2, 1, 3], [0, 2, 3, 1])))
    return pieces


@motif(special=True, weight=3)
def concats(b):
    x = b.pick(empty=True)
    axis = any_axis(b, x)
    parts = [
        x,
        *(b.operand(replaced(x.dims, axis, b.dice.one(0, 1, 2, 3, b.dim()))) for _ in range(b.dice.between(0, 2))),
    ]
    parts = b.dice.shuffled(parts)
    joined = ops.concat(b, parts, axis)
    sizes = [part.dims[axis] for part in parts]
    way = b.dice.one("nest", "split", "slice", "gather", "none")
    if way == "nest":
        outer = b.dice.mostly(axis, any_axis(b, x))
        return ops.concat(b, b.dice.shuffled([joined, b.operand(replaced(joined.dims, outer, 2))]), outer)
    if way == "split" and all(map(is_static, sizes)):
        return ops.split(b, joined, axis, b.dice.mostly(sizes, sizes[::-1]))
    if way == "gather" and least(joined.dims[axis]) > 0:
        return ops.gather(b, joined, b.dice.between(0, least(joined.dims[axis]) - 1), axis)
    if way == "slice":
        edge = least(sizes[0]) + b.dice.mostly(0, 1)
        return ops.sliced(
            b, joined, {axis: b.dice.one((0, edge, 1), (edge, ops.INT_MAX, 1), (-least(sizes[-1]), ops.INT_MAX, 1))}
        )
    return joined


@motif(since=18, special=True)
def uneven_split(b):
    x = b.pick()
    axis = any_axis(b, x)
    x = ops.concat(b, [x, b.operand(replaced(x.dims, axis, b.dice.one(1, 2)))], axis)
    sizes = each(lambda size: (size + 1) // 2, x.dims[axis]), each(lambda size: size // 2, x.dims[axis])
    return b.node("Split", [x], [(x.dtype, replaced(x.dims, axis, size)) for size in sizes], axis=axis, num_outputs=2)


@motif(special=True)
def split_and_join(b):
    axis = b.dice.one(0, -1)
    x = b.pick(static=[axis])
    pieces = ops.split(b, x, axis, partition(b, x.dims[axis]))
    extra = [b.operand(x.dims)] if b.dice.chance(0.3) else []
    return ops.concat(b, b.dice.mostly(pieces, pieces[::-1], pieces[:2]) + extra, axis)


@motif(floats=(F32,), special=True)
def pads(b):
    x = b.pick()
    for _ in range(b.dice.one(1, 2)):
        widths = [b.dice.one(0, 0, 1) if b.dice.chance(0.5) else 0 for _ in range(2 * x.rank)]
        is_long = min(map(least, x.dims)) > 1
        mode = b.dice.among([None, None, "constant", "edge"] + ["reflect"] * is_long)
        if not mode and is_long and b.dice.chance(0.4):
            widths[b.dice.between(0, len(widths) - 1)] = -1
        x = ops.pad(b, x, widths, mode, None if mode else b.dice.one(None, 0, 1))
    return x


@motif(floats=(F32,), special=True)
def repeats(b):
    x = b.pick((1, 2, 3), empty=True)
    counts = [b.dice.one(1, 1, 1, 2) for _ in x.dims]
    if b.dice.chance(0.5):
        return b.op("Tile", x, b.ints(counts), dims=[dim * count for dim, count in zip(x.dims, counts, strict=True)])
    target = [count if dim == 1 else 1 for dim, count in zip(x.dims, counts, strict=True)]
    target = b.dice.one([], [], [1], [2]) + target
    return b.op("Expand", x, b.ints(target), dims=ops.broadcast(x.dims, target))


@motif(special=True)
def gathers(b):
    x = b.pick((1, 2, 3))
    axis = any_axis(b, x)
    size = least(x.dims[axis])
    way = b.dice.one("all", "constant", "fed")
    if way == "all":
        return ops.gather(b, x, b.dice.mostly(list(range(size)), list(range(size))[::-1]), axis)
    shape = b.dice.one((), (1,), (3,), (2, 2))
    indices = [np.asarray(b.dice.numpy().integers(-size if b.opset >= 11 else 0, size, shape), I64) for _ in b.feeds]
    return ops.gather(b, x, b.fed(indices, shape) if way == "fed" else indices[0], axis)


@motif(floats=(F32,), weight=3)
def reductions(b):
    x = b.pick()
    kind = b.dice.one("Mean", "Mean", "Sum", "Sum", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp")
    axes = b.dice.mostly(b.dice.some(range(x.rank))[:2], None)
    keep = b.dice.chance(0.5)
    y = ops.reduce(b, kind, x, axes, keep)
    if axes is None or b.dice.chance(0.25):
        return y
    if keep:
        return ops.squeeze(b, y, b.dice.mostly(axes, axes[:1]))
    return ops.unsqueeze(b, y, b.dice.mostly(axes, list(range(len(axes)))))
