"""Attention and rotary embeddings, spelled out and as operators."""

import numpy as np

from .. import ops
from ..builder import fan_in_scale
from ..values import BOOL, F16, F32, FEEDS, is_static, replaced, shape_on
from .composites import times
from .registry import motif

NARROW = (F16, F32)


def _target(b, x, axes):
    return [x.dims[axis] if is_static(x.dims[axis]) else ops.dim_of(b, x, axis) for axis in axes]


def _heads(b, x, count, size, perm=(0, 2, 1, 3)):
    """A projection of [batch, sequence, width], cut into heads."""
    y = ops.matmul(b, x, b.weights([x.dims[-1], count * size], scale=0.7 * fan_in_scale(x.dims[-1])), gain=1)
    return ops.transpose(b, ops.reshape(b, y, [0, 0, count, size], [*x.dims[:2], count, size]), perm)


def _repeated(b, x, count):
    """Each head so many times in a row, or else all of them in turn."""
    batch, heads, length, size = x.dims
    axis = b.dice.mostly(2, 1)
    factors = [count if position == axis else 1 for position in range(5)]
    opened = ops.unsqueeze(b, x, [axis])
    wide = b.op("Expand", opened, b.ints(factors), dims=ops.broadcast(opened.dims, factors))
    first, last = _target(b, x, (0, 2))
    return ops.reshape(b, wide, [first, heads * count, last, size], [batch, heads * count, length, size])


def _tables(b, batch, length, size):
    shape = b.dice.one([batch, 1, length], [1, 1, length], [length])
    angles = b.operand([*shape, size // 2])
    both = ops.concat(b, [angles, b.dice.mostly(angles, b.op("Neg", angles))], -1)
    return b.op("Cos", both), b.op("Sin", both)


def _rotated(b, x, tables):
    half = x.dims[-1] // 2
    if b.dice.chance(0.3):
        halves = ops.split(b, x, 3, [half, half])
    else:
        halves = [ops.sliced(b, x, {3: bounds}) for bounds in ((0, half, 1), (half, ops.INT_MAX, 1))]
    first, second = b.dice.mostly(halves, halves[::-1])
    turned = ops.concat(b, [b.op("Neg", second), first], 3)
    return b.commuted("Add", b.commuted("Mul", x, tables[0]), b.commuted("Mul", turned, tables[1]), gain=1.5)


@motif(floats=NARROW, weight=2)
def rotary_embedding(b):
    batch, length, size = b.dim(), b.dim(), b.dice.one(2, 4)
    tables = _tables(b, batch, length, size)
    return [_rotated(b, b.operand([batch, b.dice.one(1, 2), length, size]), tables) for _ in range(b.dice.one(1, 2))]


def _joined(b, parts, interleaves):
    if not interleaves:
        return ops.concat(b, parts, -1)
    stack = ops.concat(b, [ops.unsqueeze(b, part, [4]) for part in parts], 4)
    return ops.regroup(b, stack, [[0], [1], [2], [3, 4]])


@motif(since=10, floats=NARROW, weight=2)
def rotated_pairs(b):
    """Either pairing, either order of heads and sequence, and tables of full or of half width."""
    batch, length, half, interleaves = b.dim(), b.dim(), b.dice.one(1, 2), b.dice.chance(0.6)
    order = b.dice.one(1, -1)
    x = b.operand([batch, *[2, length][::order], 2 * half])
    angles = b.operand([b.dice.one(batch, 1), *[1, b.dice.mostly(length, 1)][::order], half])
    bounds = [(0, ops.INT_MAX, 2), (1, ops.INT_MAX, 2)] if interleaves else [(0, half, 1), (half, ops.INT_MAX, 1)]
    first, second = (ops.sliced(b, x, {3: part}) for part in b.dice.mostly(bounds, bounds[::-1]))
    is_full = b.dice.chance(0.5)
    if is_full:
        angles = _joined(b, [angles, angles], b.dice.mostly(interleaves, not interleaves))
    cos, sin = b.op("Cos", angles), b.op("Sin", angles)
    if is_full:
        turned = _joined(b, [b.op("Neg", second), first], interleaves)
        return b.commuted("Add", b.commuted("Mul", x, cos), b.commuted("Mul", turned, sin), gain=1.5)
    real = b.op("Sub", b.commuted("Mul", first, cos), b.commuted("Mul", second, sin))
    imaginary = b.commuted("Add", b.commuted("Mul", second, cos), b.commuted("Mul", first, b.dice.mostly(sin, cos)))
    return _joined(b, [real, imaginary], interleaves)


@motif(special=True, weight=2)
def repeated_heads(b):
    """Each slice of an axis several times over; the near miss repeats the whole axis instead."""
    x = b.operand([b.dim(), b.dice.one(1, 2, 3), b.dice.mostly(8, 2)])
    count, axis = b.dice.one(2, 3), b.dice.mostly(2, 1)
    wide = ops.unsqueeze(b, x, [axis])
    wide = b.op("Expand", wide, b.ints(replaced([1] * 4, axis, count)), dims=replaced(wide.dims, axis, count))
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


def _mask(b, scores):
    batch, heads, length, total = scores.dims
    dims = b.dice.one([batch, 1, length, total], [length, total], [batch, 1, 1, total], [1, heads, length, total])
    dims = b.dice.mostly(dims, [heads, length, total])
    if b.float == F16 or b.dice.chance(0.4):
        return b.operand(dims)
    # A row may be masked whole, which gives NaN or the mean of the values. Nothing is built on that.
    hidden = b.dice.one(-np.inf, float(np.finfo(np.float32).min))
    mask = ops.where(b, b.operand(dims, BOOL), b.filled(0, scores), b.filled(hidden, scores))
    mask.gain = 100
    return mask


def _masked(b, scores):
    if b.dice.chance(0.6):
        scores = b.commuted("Add", scores, _mask(b, scores))
    if b.float == F32 and b.dice.chance(0.25):
        fill = b.filled(b.dice.mostly(b.dice.one(-1e9, float(np.finfo(np.float32).min)), -10), scores)
        hides = b.operand(scores.dims[b.dice.one(0, 2, 3) :], BOOL)
        scores = ops.where(b, hides, *[scores, fill][:: b.dice.one(1, -1)])
        scores.gain = 100
    return scores


def _weights(b, query, key):
    factor = b.dice.one(0.25, 0.5)
    scales_early = b.dice.chance(0.4)
    if scales_early:
        query, key = times(b, query, factor), times(b, key, factor)
    scores = ops.matmul(b, query, key, gain=2 * min(query.gain, key.gain))
    scores = scores if scales_early else times(b, scores, factor)
    if scores.rank == 4:
        scores = _masked(b, scores)
    widens = b.float == F16 and b.dice.chance(0.5)
    weights = b.op("Softmax", ops.cast(b, scores, F32) if widens else scores, axis=scores.rank - b.dice.mostly(1, 2))
    if widens:
        return ops.cast(b, weights, F16)
    if b.float == F32 and b.dice.chance(0.4):
        return ops.where(b, b.op("IsNaN", weights, dtype=BOOL), b.filled(0, weights), weights)
    return weights


@motif(floats=NARROW, weight=4)
def attention(b):
    batch, length = b.dim(), b.dim()
    groups, repeats, size = b.dice.one(1, 2), b.dice.one(1, 1, 2), b.dice.one(2, 4)
    counts = groups * repeats, groups, groups
    if b.dice.chance(0.6):
        x = b.input([batch, length, 4])
        query, key, value = (_heads(b, x, count, size) for count in counts)
    else:
        query, key, value = (b.input([batch, count, length, size]) for count in counts)
    if b.dice.chance(0.3):
        tables = _tables(b, batch, length, size)
        query, key = _rotated(b, query, tables), _rotated(b, key, tables)
    presents = []
    if b.dice.chance(0.4):
        past = b.dim(empty=True)
        presents = key, value = [ops.concat(b, [b.input([batch, groups, past, size]), new], 2) for new in (key, value)]
    if repeats > 1:
        key, value = _repeated(b, key, repeats), _repeated(b, value, repeats)
    y = ops.matmul(b, _weights(b, query, ops.swap_last(b, key)), value)
    if y.rank == 4 and b.dice.chance(0.6):
        y = ops.regroup(b, ops.transpose(b, y, [0, 2, 1, 3]), [[0], [1], [2, 3]])
    return [y, *(b.op("Identity", present) for present in presents)]


@motif(floats=(F32,), weight=2)
def cross_attention(b):
    """The keys have a length of their own, and may be shared by the batch. The heads may be folded into that."""
    batch, length, total, heads = b.dim(), b.dim(), b.dim(), b.dice.one(1, 2)
    folds = b.dice.chance(0.5)
    memory = b.input([batch if folds else b.dice.one(batch, 1), total, 4])
    operands = [_heads(b, x, heads, 2) for x in (b.input([batch, length, 4]), memory, memory)]
    if not folds:
        return ops.matmul(b, _weights(b, operands[0], ops.swap_last(b, operands[1])), operands[2])

    def unfolded(x):
        dims = [batch, heads, *x.dims[1:]]
        return ops.reshape(b, x, [*_target(b, memory, [0]), heads, *_target(b, x, (1, 2))], dims)

    query, key, value = (ops.regroup(b, x, [[0, 1], [2], [3]]) for x in operands)
    scores = ops.matmul(b, query, ops.swap_last(b, key))
    if b.dice.chance(0.6):
        scores = ops.regroup(b, _masked(b, unfolded(scores)), [[0, 1], [2], [3]])
    y = ops.matmul(b, b.op("Softmax", scores, axis=2), value)
    return ops.regroup(b, ops.transpose(b, unfolded(y), [0, 2, 1, 3]), [[0], [1], [2, 3]]) if b.dice.chance(0.6) else y


@motif(since=23, floats=(F32,), weight=2)
def attention_operator(b):
    batch, length, groups = b.dim(), b.dim(), b.dice.one(1, 2)
    heads = groups * b.dice.one(1, 2)
    query, key, value = (b.input([batch, count, length, 4]) for count in (heads, groups, groups))
    if b.dice.chance(0.3):
        cos, sin = (b.operand([batch, length, 2]) for _ in range(2))
        query = b.op("RotaryEmbedding", query, cos, sin, interleaved=b.dice.one(None, 1), dims=query.dims, gain=2)
    scale = b.dice.one(None, 0.25)
    # ONNX Runtime 1.26 caps the scores after masking them, and misplaces the causal mask of a static cache.
    if b.dice.chance(0.15):
        return b.op("Attention", query, key, value, dims=query.dims, gain=4, scale=scale, softcap=2.0)
    if b.opset >= 24 and b.dice.chance(0.3):
        return _static_cache(b, query, groups, scale)
    attributes = {"is_causal": b.dice.one(None, 1), "scale": scale}
    mask = b.dice.one(None, b.operand([length, length]))
    if mask is not None and b.dice.chance(0.5):
        # ONNX Runtime 1.26 gives NaN for a query that sees no key, so each sees itself.
        sizes = (shape_on(feed, mask.dims) for feed in range(FEEDS))
        mask = b.fed([b.numbers(BOOL, shape) | np.eye(*shape, dtype=bool) for shape in sizes], mask.dims)
    return b.op("Attention", query, key, value, mask, dims=query.dims, gain=4, **attributes)


def _static_cache(b, query, groups, scale):
    """The first entries of the cache count, at least as many as there are queries."""
    batch, _, length, size = query.dims
    spare = b.dice.one(1, 3)
    key, value = (ops.concat(b, [b.input([batch, groups, n, size]) for n in (length, spare)], 2) for _ in range(2))
    sizes = (shape_on(feed, [batch, length]) for feed in range(FEEDS))
    lengths = b.fed([queries + b.random.integers(0, spare + 1, count) for count, queries in sizes], [batch])
    return b.op("Attention", query, key, value, None, None, None, lengths, dims=query.dims, gain=4, scale=scale)
