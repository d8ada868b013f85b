"""Operators whose spelling depends on the opset, or whose output shape takes working out."""

import numpy as np

from .builder import element_type
from .values import BOOL, F16, I64, broadcast, each, is_static, least, product, replaced, sizes_of

INT_MAX = np.iinfo(np.int64).max
INT_MIN = np.iinfo(np.int64).min


def spelled(b, axis, rank):
    """Axes may count from the end from opset 11."""
    return b.dice.signed(axis % rank, rank) if b.opset >= 11 else axis % rank


def _with_axes(b, op_type, x, axes, rank, dims, input_since, **options):
    if axes is not None:
        axes = [spelled(b, axis, rank) for axis in axes]
        # onnx's inference of the first Squeeze takes its axes to be sorted.
        axes = axes if b.opset >= 11 else sorted(axes)
    if b.opset >= input_since:
        return b.op(op_type, x, None if axes is None else b.ints(axes), dims=dims, **options)
    return b.op(op_type, x, axes=axes, dims=dims, **options)


def unsqueeze(b, x, axes):
    rank = x.rank + len(axes)
    rest = iter(x.dims)
    added = [axis % rank for axis in axes]
    return _with_axes(b, "Unsqueeze", x, axes, rank, [1 if i in added else next(rest) for i in range(rank)], 13)


def squeeze(b, x, axes):
    """With `axes` None, no dynamic dimension may ever be 1."""
    gone = [i for i, dim in enumerate(x.dims) if dim == 1] if axes is None else [axis % x.rank for axis in axes]
    return _with_axes(b, "Squeeze", x, axes, x.rank, [dim for i, dim in enumerate(x.dims) if i not in gone], 13)


def reduce(b, kind, x, axes, keep=True):
    gone = range(x.rank) if axes is None else [axis % x.rank for axis in axes]
    dims = [1 if i in gone else dim for i, dim in enumerate(x.dims) if keep or i not in gone]
    count = max(sizes_of(product(x.dims[i] for i in gone)))
    gain = {"Sum": count, "L1": count, "L2": count**0.5, "SumSquare": 2 * count * x.gain}.get(kind, 1)
    keepdims = None if keep and b.dice.chance(0.5) else int(keep)
    since = 13 if kind == "Sum" else 18
    return _with_axes(b, "Reduce" + kind, x, axes, x.rank, dims, since, keepdims=keepdims, gain=max(gain, 1))


def transpose(b, x, perm):
    is_default = list(perm) == list(reversed(range(x.rank))) and (x.rank == 0 or b.dice.chance(0.5))
    return b.op("Transpose", x, perm=None if is_default else list(perm), dims=[x.dims[axis] for axis in perm])


def swap_last(b, x):
    return transpose(b, x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def cast(b, x, dtype):
    if b.opset >= 15 and b.dice.chance(0.2):
        return b.op("CastLike", x, b.constant([1], dtype), dims=x.dims, dtype=dtype, exact=dtype != F16)
    return b.op("Cast", x, to=element_type(dtype), dtype=dtype, exact=dtype != F16)


def concat(b, parts, axis):
    first = parts[0]
    dims = replaced(first.dims, axis, sum(part.dims[axis] for part in parts))
    return b.op("Concat", *parts, axis=spelled(b, axis, first.rank), dims=dims)


def _slice_length(size, start, end, step):
    """As the standard clamps, which differs from Python where a backward slice starts before the front."""
    start, end = (bound + size if bound < 0 else bound for bound in (start, end))
    if step > 0:
        return len(range(min(max(start, 0), size), min(max(end, 0), size), step))
    return len(range(min(max(start, 0), size - 1), min(max(end, -1), size - 1), step)) if size else 0


def sliced(b, x, cuts):
    """`cuts` maps axes to start, end and step. Below opset 10 the step is dropped."""
    if b.opset < 10:
        cuts = {axis: (start, end, 1) for axis, (start, end, _) in cuts.items()}
    dims = x.dims
    for axis, cut in cuts.items():
        dims = replaced(dims, axis, each(lambda size, cut=cut: _slice_length(size, *cut), dims[axis]))
    starts, ends, steps = map(list, zip(*cuts.values(), strict=True))
    axes = [spelled(b, axis, x.rank) for axis in cuts]
    if axes == list(range(len(axes))) and b.dice.chance(0.5):
        axes = None
    if b.opset < 10:
        return b.op("Slice", x, starts=starts, ends=ends, axes=axes, dims=dims)
    if set(steps) == {1} and b.dice.chance(0.5):
        steps = None
    is_narrow = max(map(abs, starts + ends)) < 100 and b.dice.chance(0.1)
    operands = [part and b.constant(part, np.int32 if is_narrow else I64) for part in (starts, ends, axes, steps)]
    return b.op("Slice", x, *operands, dims=dims)


def split(b, x, axis, sizes):
    outputs = [(x.dtype, replaced(x.dims, axis, size)) for size in sizes]
    axis = spelled(b, axis, x.rank)
    if len(set(sizes)) == 1 and sizes[0] != 0 and b.dice.chance(0.5):
        return b.node("Split", [x], outputs, axis=axis, num_outputs=len(sizes) if b.opset >= 18 else None)
    if b.opset >= 13:
        return b.node("Split", [x, b.ints(sizes)], outputs, axis=axis)
    return b.node("Split", [x], outputs, axis=axis, split=list(sizes))


def gather(b, x, indices, axis):
    """`indices` is a value, or numbers."""
    if not hasattr(indices, "dims"):
        indices = b.constant(indices, b.dice.mostly(I64, np.int32))
    axis %= x.rank
    dims = x.dims[:axis] + indices.dims + x.dims[axis + 1 :]
    return b.op("Gather", x, indices, axis=b.dice.signed(axis, x.rank) or None, dims=dims)


def pad(b, x, pads, mode=None, value=None):
    dims = [dim + (pads[i] + pads[i + x.rank]) for i, dim in enumerate(x.dims)]
    if b.opset < 11:
        return b.op("Pad", x, pads=pads, mode=mode, value=None if value is None else float(value), dims=dims)
    axes = None
    if b.opset >= 18 and b.dice.chance(0.4):
        listed = b.dice.shuffled([i for i in range(x.rank) if pads[i] or pads[i + x.rank]] or [0])
        pads = [pads[i + side] for side in (0, x.rank) for i in listed]
        axes = b.ints([spelled(b, axis, x.rank) for axis in listed])
    return b.op("Pad", x, b.ints(pads), None if value is None else b.filled(value, x), axes, mode=mode, dims=dims)


def clip(b, x, low, high):
    if b.opset < 11:
        return b.op("Clip", x, min=None if low is None else float(low), max=None if high is None else float(high))
    return b.op("Clip", x, *(None if bound is None else b.filled(bound, x) for bound in (low, high)), dims=x.dims)


def matmul(b, x, y, gain=1.5):
    rows = x.dims[-2:-1]
    columns = y.dims[-1:] if y.rank > 1 else ()
    return b.op("MatMul", x, y, dims=broadcast(x.dims[:-2], y.dims[:-2]) + rows + columns, gain=gain)


def compare(b, op_type, x, y):
    return b.op(op_type, x, y, dtype=BOOL)


def where(b, condition, x, y):
    return b.op("Where", condition, x, y, dtype=x.dtype)


def shape_of(b, x):
    return b.op("Shape", x, dims=[x.rank], dtype=I64)


def dim_of(b, x, axis):
    """One dimension as a list of one, in any of the ways that exporters get it."""
    axis %= x.rank
    way = b.dice.one("scalar", "scalar", "list", "slice", "range")
    if way == "range" and b.opset >= 15:
        end = None if axis == x.rank - 1 else b.dice.signed(axis + 1, x.rank)
        return b.op("Shape", x, start=b.dice.signed(axis, x.rank), end=end, dims=[1], dtype=I64)
    if way == "slice":
        return sliced(b, shape_of(b, x), {0: (axis, axis + 1, 1)})
    if way == "list":
        return gather(b, shape_of(b, x), [spelled(b, axis, x.rank)], 0)
    return unsqueeze(b, gather(b, shape_of(b, x), spelled(b, axis, x.rank), 0), [0])


def shape_list(b, parts):
    """Joins numbers and lists of one into a shape."""
    if all(isinstance(part, int) for part in parts):
        return b.ints(parts)
    return concat(b, [b.ints([part]) if isinstance(part, int) else part for part in parts], 0)


def reshape(b, x, target, dims, allowzero=None):
    return b.op("Reshape", x, shape_list(b, target), dims=dims, allowzero=allowzero)


def regroup(b, x, groups):
    """Reshapes so that each group of neighbouring axes becomes one. An integer in `groups` is a new dimension."""
    dims = [group if isinstance(group, int) else product(x.dims[axis] for axis in group) for group in groups]
    empty = [position for position, dim in enumerate(dims) if least(dim) == 0]
    # A -1 needs all other sizes to be positive. Without `allowzero`, a size of 0 copies the one in its position.
    inferred = b.dice.among(empty or range(len(dims))) if len(empty) < 2 and b.dice.chance(0.5) else None
    moves_a_zero = any(groups[position] != [position] for position in empty if position != inferred)
    allowzero = 1 if b.opset >= 14 and (moves_a_zero or b.dice.chance(0.3)) else None
    if moves_a_zero and not allowzero:
        return b.op("Reshape", x, shape_of(b, x), dims=x.dims)
    target = []
    for position, (group, dim) in enumerate(zip(groups, dims, strict=True)):
        if position == inferred:
            target.append(-1)
        elif group == [position] and not allowzero and b.dice.chance(0.3):
            target.append(0)
        elif is_static(dim) and (isinstance(group, int) or b.dice.chance(0.8)):
            target.append(dim)
        else:
            target.append(dim_of(b, x, group[0]))
            for axis in group[1:]:
                target[-1] = b.commuted("Mul", target[-1], dim_of(b, x, axis))
    return reshape(b, x, target, dims, allowzero)


def shape_against(b, x, grows=True):
    """The shape of a constant that broadcasts with `x`, and that may raise its rank or sizes if it `grows`."""
    way = b.dice.one("scalar", "scalar", "ones", "axis", "axis", "any", "all")
    if way == "scalar":
        return ()
    if way == "all":
        return tuple(dim if is_static(dim) else 1 for dim in x.dims)
    rank = b.dice.between(0, x.rank + (grows and x.rank < 5 and b.dice.chance(0.3)))
    dims = (1, *x.dims)[x.rank + 1 - rank :]
    full = {"ones": [], "axis": [0], "any": b.dice.some(range(rank))}[way]
    shape = [dim if axis in full and is_static(dim) else 1 for axis, dim in enumerate(dims)]
    return tuple(
        2 if grows and dim == 1 and b.dice.chance(0.08) else size for size, dim in zip(shape, dims, strict=True)
    )
