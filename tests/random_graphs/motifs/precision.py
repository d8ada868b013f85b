"""Numbers that float16 cannot hold, on their way to results that it can."""

import functools

import numpy as np

from .. import ops
from ..builder import fan_in_scale
from ..values import F32, FEEDS, I8, I32, I64, U8, shape_on
from .registry import motif

WIDTH = 8


def _demanding(since=11):
    """Only the result is ordinary, so nothing else builds on the steps, and none becomes an output."""

    def register(build):
        @functools.wraps(build)
        def with_steps_hidden(b):
            produced, operands = len(b.scope.produced), len(b.scope.operands)
            result = build(b)
            del b.scope.produced[produced:-1], b.scope.operands[operands:]
            result.gain, result.exact = 4, False
            return result

        return motif(floats=(F32,), since=since)(with_steps_hidden)

    return register


def _rows(b, draw, dtype=F32, rows=None):
    dims = (rows or b.dim(), WIDTH)
    return b.fed([np.asarray(draw(shape_on(feed, dims))).astype(dtype) for feed in range(FEEDS)], dims)


def _uniform(b, size, rows=None):
    return _rows(b, lambda shape: b.random.uniform(-1, 1, shape) * size, rows=rows)


def _detour(b, x):
    """Steps that change nothing, through which the analysis must see."""
    way = b.dice.one("none", "none", "transposes", "negations", "slice")
    if way == "transposes":
        return ops.swap_last(b, ops.swap_last(b, x))
    if way == "slice":
        return ops.sliced(b, ops.concat(b, [x, x], 1), {1: (0, x.dims[1], 1)})
    return b.op("Neg", b.op("Neg", x)) if way == "negations" else x


def _layers(b, x, count):
    for _ in range(count):
        x = ops.matmul(b, x, b.weights((WIDTH, WIDTH), scale=fan_in_scale(WIDTH)))
    return x


@_demanding()
def integer_sums(b):
    codes = _rows(b, lambda shape: b.random.integers(128, 256, shape), U8)
    weight = b.constant(b.dice.numpy().integers(40, 64, (WIDTH, WIDTH)), I8)
    sums = ops.cast(b, b.op("MatMulInteger", codes, weight, dims=codes.dims, dtype=I32), F32)
    scale = b.filled(2e-5, sums) if b.dice.chance(0.5) else b.op("Mul", _uniform(b, 1e-2, 1), b.filled(2e-3, sums))
    return b.commuted("Mul", _detour(b, sums), scale)


@_demanding()
def rescaled_input(b):
    """The scale may move into a weight. One feature alone may be large."""
    size = b.dice.one(2.0**15, 2.0**31, 1e-7, np.float32([1e6, *[1] * (WIDTH - 1)]))
    x = _layers(b, _detour(b, _uniform(b, size)), b.dice.one(0, 0, 1) if np.all(size > 1) else 0)
    scaled = (
        b.op("Div", x, b.constant(size, F32)) if b.dice.chance(0.5) else b.commuted("Mul", x, b.constant(1 / size, F32))
    )
    return _layers(b, scaled, 1)


@_demanding()
def large_variance(b):
    deviation = b.dice.one(1e3, 1e5, 1e-5)
    x = _detour(b, _uniform(b, deviation))
    variance = b.weights((WIDTH,), scale=deviation**2, positive=True)
    mean, gain, bias = (b.weights((WIDTH,), scale=scale) for scale in (deviation, 1, 1))
    if b.dice.chance(0.5):
        return b.op("BatchNormalization", x, gain, bias, mean, variance, epsilon=1e-12, dims=x.dims)
    return b.op("Div", b.op("Sub", x, mean), b.op("Sqrt", variance))


@_demanding()
def large_angles(b):
    if b.dice.chance(0.5):
        steps = ops.cast(b, _rows(b, lambda shape: b.random.integers(0, 200, shape), I64), F32)
    else:
        steps = b.commuted("Mul", _uniform(b, 1), b.constant(200, F32))
    angles = b.commuted("Mul", _detour(b, steps), b.constant(np.geomspace(0.9, 1e-3, WIDTH), F32))
    return b.op(b.dice.one("Sin", "Cos"), angles)


@_demanding(since=12)
def floored_logarithm(b):
    x = _detour(b, _uniform(b, np.geomspace(1, 1e-7, WIDTH)))
    power = b.op("Mul", x, x) if b.dice.chance(0.5) else b.op("Abs", x)
    way = b.dice.one("Add", "Max", "Clip")
    floored = ops.clip(b, power, 1e-10, None) if way == "Clip" else b.commuted(way, power, b.filled(1e-10, x))
    return b.op("Div", b.op("Log", floored), b.filled(10, x))


@_demanding()
def fed_mask(b):
    """Some rows are masked wholly."""
    scores = _layers(b, _uniform(b, 1), b.dice.between(0, 3))
    lowest = np.finfo(F32).min
    mask = _rows(
        b, lambda shape: (b.random.random(shape) < b.random.random((shape[0], 1)) * 2) * lowest, rows=scores.dims[0]
    )
    return b.op("Softmax", b.commuted("Add", scores, _detour(b, mask)), axis=1)


@_demanding()
def computed_scales(b):
    """Float16 rounds 0.4 down, and with it the size."""
    x = b.input((1, 1, 5, 10))
    ratio = b.fed([np.float32([0.4, 0.4])] * FEEDS, (2,))
    if b.dice.chance(0.5):
        ratio = b.op(b.dice.one("Relu", "Abs"), ratio)
    scales = ops.concat(b, [b.constant([1, 1], F32), ratio], 0)
    return b.op("Resize", x, b.constant([], F32), scales, dims=(1, 1, 2, 4))


@_demanding()
def shifted_boxes(b):
    """Boxes of different classes are moved apart, so that one suppression serves all. Two of these three stay."""
    boxes = b.fed([np.float32([[[0, 0, 10, 10], [0, 4, 10, 14], [0, 1, 10, 11]]])] * FEEDS, (1, 3, 4))
    label = b.fed([np.array(b.random.integers(3, 80), I64) for _ in range(FEEDS)], ())
    shifted = b.commuted(
        "Add", boxes, b.commuted("Mul", ops.cast(b, label, F32), b.filled(b.dice.one(640, 7680), boxes))
    )
    limits = b.ints([9]), b.constant([0.5], F32)
    kept = b.op("NonMaxSuppression", shifted, b.constant([[[3, 2, 1]]], F32), *limits, dims=(2, 3), dtype=I64)
    return ops.cast(b, kept, F32)
