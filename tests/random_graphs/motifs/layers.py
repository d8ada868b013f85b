"""Layers with weights, and what exporters put before and after them."""

import math

import numpy as np

from .. import ops
from ..builder import fan_in_scale
from ..values import F16, F32, I8, I64, U8, each, is_static, least, product
from .arithmetic import with_constant
from .movement import reshaping
from .registry import motif

NARROW = (F16, F32)


def _width(b):
    return b.dice.one(16, 24) if b.wide else b.dice.one(1, 2, 3, 4, 6)


def image(b):
    return b.pick(b.dice.one(3, 4, 4), static=[1], empty=[0])


def window(b, x, dilates=True):
    """Attributes that the convolutions and pools share, and the sizes that they leave."""
    spatial = x.dims[2:]
    kernel = [min(b.dice.one(1, 2, 3), least(dim)) for dim in spatial]
    strides = [b.dice.one(1, 1, 2) for _ in spatial]
    if b.dice.chance(0.1):
        sizes = [each(lambda size, s=s: -(-size // s), dim) for dim, s in zip(spatial, strides, strict=True)]
        strides_fit = all(k >= s for k, s in zip(kernel, strides, strict=True))
        if strides_fit:
            return {
                "kernel_shape": kernel,
                "strides": strides,
                "auto_pad": b.dice.one("SAME_UPPER", "SAME_LOWER"),
            }, sizes
    dilations = [
        2 if dilates and least(dim) >= 2 * k and b.dice.chance(0.2) else 1
        for dim, k in zip(spatial, kernel, strict=True)
    ]
    pads = [b.dice.between(0, min(k - 1, 1)) for k in kernel * 2] if b.dice.chance(0.5) else [0] * (2 * len(kernel))
    sizes = []
    for i, dim in enumerate(spatial):
        slack = pads[i] + pads[i + len(kernel)] - dilations[i] * (kernel[i] - 1) - 1
        sizes.append(each(lambda size, slack=slack, stride=strides[i]: (size + slack) // stride + 1, dim))
    attributes = {"strides": strides, "dilations": dilations, "pads": pads}
    defaults = {"strides": {1}, "dilations": {1}, "pads": {0}}
    return {"kernel_shape": kernel} | {
        name: list_ for name, list_ in attributes.items() if set(list_) != defaults[name]
    }, sizes


def _groups(b, channels):
    return b.dice.among([1, *(count for count in (1, 2, channels) if channels % count == 0 and count <= 6)])


def _bias(b, count):
    return b.dice.mostly(b.weights, b.input)([count]) if b.dice.chance(0.6) else None


def conv(b, x):
    groups = _groups(b, x.dims[1])
    filters = groups * b.dice.one(1, 2, 3)
    attributes, sizes = window(b, x)
    shape = [filters, x.dims[1] // groups, *attributes["kernel_shape"]]
    weight = b.weights(shape, scale=fan_in_scale(math.prod(shape[1:])))
    return b.op(
        "Conv", x, weight, _bias(b, filters), group=groups, dims=[x.dims[0], filters, *sizes], gain=1.5, **attributes
    )


def conv_transpose(b, x):
    groups = _groups(b, x.dims[1])
    per_group = b.dice.one(1, 2, 3)
    kernel = [b.dice.one(1, 2, 3) for _ in x.dims[2:]]
    stride = b.dice.one(1, 2)
    weight = b.weights([x.dims[1], per_group, *kernel], scale=fan_in_scale(x.dims[1] * math.prod(kernel)))
    pads = [b.dice.between(0, (k - 1) // 2) for k in kernel * 2]
    extra = b.dice.between(0, stride - 1)
    growth = [k - stride + extra - pads[i] - pads[i + len(kernel)] for i, k in enumerate(kernel)]
    dims = [x.dims[0], groups * per_group, *(dim * stride + more for dim, more in zip(x.dims[2:], growth, strict=True))]
    attributes = {
        "group": groups,
        "strides": [stride] * len(kernel),
        "pads": pads,
        "output_padding": [extra] * len(kernel),
    }
    return b.op("ConvTranspose", x, weight, _bias(b, dims[1]), dims=dims, gain=1.5, **attributes)


def pool(b, x):
    op_type = b.dice.one("MaxPool", "AveragePool", "AveragePool", "LpPool")
    attributes, sizes = window(b, x, dilates=False)
    dims = [*x.dims[:2], *sizes]
    if op_type == "MaxPool" and x.exact and b.dice.chance(0.3):
        return b.node(op_type, [x], [(x.dtype, dims), (I64, dims)], reusable=False, **attributes)[0]
    include = b.dice.one(None, 0, 1, 1) if op_type == "AveragePool" else None
    return b.op(op_type, x, dims=dims, count_include_pad=include, gain=2 if op_type == "LpPool" else 1, **attributes)


def dense(b, x):
    shape = b.dice.mostly([x.dims[-1], _width(b)], [x.dims[-1]], [1, x.dims[-1], 3])
    # ONNX Runtime cannot broadcast an empty batch.
    shape = shape[-2:] if x.can_be_empty else shape
    return ops.matmul(b, x, b.weights(shape, scale=fan_in_scale(x.dims[-1])))


def gemm(b, x, transposed=False):
    rows, depth = x.dims[::-1] if transposed else x.dims
    columns = _width(b)
    flipped = b.dice.chance(0.5)
    weight = b.weights([columns, depth] if flipped else [depth, columns], scale=fan_in_scale(depth))
    shape = b.dice.one([columns], [columns], [1, columns], [], [1], [rows if is_static(rows) else 1, 1])
    bias = b.weights(shape) if b.opset < 11 or b.dice.chance(0.7) else None
    factors = {"alpha": b.dice.one(None, None, 0.5), "beta": b.dice.one(None, None, None, 2.0, 0.0)}
    flags = {"transA": int(transposed) or None, "transB": int(flipped) or None}
    return b.op("Gemm", x, weight, bias, dims=[rows, columns], gain=2, **factors, **flags)


def batch_norm(b, x):
    count = [x.dims[1]]
    scale = b.constant(np.zeros(count), x.dtype) if b.dice.chance(0.03) else b.weights(count)
    parameters = scale, b.weights(count), b.weights(count), b.weights(count, positive=True)
    return b.op("BatchNormalization", x, *parameters, epsilon=b.dice.one(None, 1e-3, 0.5), dims=x.dims, gain=2)


def channel_arithmetic(b, x, axis, op_types=("Mul", "Mul", "Div", "Add", "Add", "Sub")):
    """A constant for each position of `axis`, or one that only looks like that."""
    if x.rank == 0 or not is_static(x.dims[axis % x.rank]) or b.dice.chance(0.25):
        return with_constant(b, x, b.dice.among(op_types), ops.shape_against(b, x))
    axis %= x.rank
    shape = [1] * b.dice.one(0, axis) + [x.dims[axis]] + [1] * (x.rank - 1 - axis)
    return with_constant(b, x, b.dice.among(op_types), shape)


def tail(b, x, axis):
    """What may be folded into the layer that gave `x`, with steps between that may or may not let it through."""
    for _ in range(b.dice.one(0, 1, 1, 2, 3)):
        way = b.dice.one(
            "arithmetic", "arithmetic", "arithmetic", "norm", "norm", "Relu", "reshape", "transpose", "split"
        )
        if way == "norm" and x.rank >= 2 and is_static(x.dims[1]):
            x = batch_norm(b, x)
            continue
        if way == "Relu":
            x = b.op("Relu", x)
        elif way == "reshape":
            x, axis = reshaping(b, x), b.dice.one(1, -1)
        elif way == "transpose" and x.rank >= 2:
            perm = b.dice.shuffled(range(x.rank))
            x, axis = ops.transpose(b, x, perm), perm.index(axis % x.rank)
        elif way == "split" and x.rank and is_static(size := x.dims[axis % x.rank]) and size > 1:
            x = b.dice.among(ops.split(b, x, axis % x.rank, [1, size - 1]))
        x = channel_arithmetic(b, x, axis)
    return x


def _scaled(b, x, axis):
    """Keeps the rank and the channels, which the layer after it needs."""
    if not b.dice.chance(0.3):
        return x
    shape = b.dice.one([], [x.dims[axis]] + [1] * (x.rank - 1 - axis % x.rank))
    return with_constant(b, x, b.dice.mostly(b.dice.one("Mul", "Div"), "Add"), shape)


@motif(floats=NARROW, weight=5)
def convolution(b):
    return tail(b, b.dice.one(conv, conv, conv_transpose)(b, _scaled(b, image(b), 1)), 1)


@motif(floats=(F32,), weight=3)
def padded_window(b):
    x = image(b)
    spatial = [[b.dice.one(0, 1, 1, 2) for _ in x.dims[2:]] for _ in range(2)]
    pads = [0, b.dice.mostly(0, 1), *spatial[0], 0, 0, *spatial[1]]
    if b.dice.chance(0.08) and least(x.dims[-1]) > 2:
        pads[-1] = -1
    mode = b.dice.mostly(None, "constant", "edge")
    padded = ops.pad(b, x, pads, mode, None if mode else b.dice.mostly(b.dice.one(None, 0), 1))
    return b.dice.one(conv, pool)(b, padded)


@motif(floats=(F32,))
def max_pool_after_padding(b):
    x = image(b)
    count = x.rank - 2
    padded = ops.pad(b, x, [0, 0, *[1] * count] * 2, value=b.dice.mostly(-np.inf, 0, -1))
    padded.gain = 100
    dims = [*x.dims[:2], *(dim + 1 for dim in x.dims[2:])]
    return b.op("MaxPool", padded, kernel_shape=[2] * count, dims=dims, gain=x.gain / 100)


@motif(floats=NARROW)
def pooling(b):
    return pool(b, image(b))


@motif(weight=5)
def linear(b):
    if b.dice.chance(0.5):
        return tail(b, dense(b, _scaled(b, b.pick((1, 2, 2, 3, 4), static=[-1], empty=[-2, -3]), -1)), -1)
    transposed = b.dice.chance(0.2)
    axis = 0 if transposed else 1
    return tail(b, gemm(b, _scaled(b, b.pick(2, static=[axis]), axis), transposed), 1)


@motif(weight=2)
def normalized_channels(b):
    x = b.pick((2, 3, 4), static=[1])
    for _ in range(b.dice.one(0, 1, 2)):
        x = with_constant(
            b, x, b.dice.one("Mul", "Add", "Sub", "Div"), b.dice.one([], [x.dims[1]] + [1] * (x.rank - 2))
        )
    return tail(b, batch_norm(b, x), 1)


@motif(weight=3)
def product_with_addend(b):
    x = b.pick(2, static=[1], empty=True)
    y = b.dice.one(dense, dense, gemm)(b, x) if x.dims[1] else x
    addend = b.weights(ops.shape_against(b, y))
    if b.dice.chance(0.5):
        addend = b.operand(b.dice.one(y.dims, y.dims[1:], (2, *y.dims)))
    return b.commuted(b.dice.mostly("Add", "Sub"), y, addend, gain=2)


@motif()
def sum_of_products(b):
    rows, columns = b.dim(), _width(b)
    terms = []
    for _ in range(2):
        x = b.operand([b.dice.mostly(rows, 1), 3])
        parameters = b.weights([3, columns], scale=0.5), b.weights(b.dice.mostly([columns], [], [1, columns]))
        factors = {"alpha": b.dice.mostly(None, 0.5), "beta": b.dice.mostly(None, 2.0)}
        terms.append(b.op("Gemm", x, *parameters, dims=[x.dims[0], columns], gain=1.5, **factors))
    return b.op("Add", *terms, gain=2)


@motif(weight=4)
def transposed_factors(b):
    way = b.dice.one("gemm", "activations", "around", "flattened")
    if way == "gemm":
        return b.dice.one(gemm, dense)(b, ops.swap_last(b, b.pick(2, static=[0], empty=[1])))
    if way == "activations":
        x = b.pick((2, 2, 3))
        y = ops.swap_last(b, b.operand([*x.dims[:-2], b.dim(), x.dims[-1]]))
        z = ops.matmul(b, x, y, gain=3 * min(x.gain, y.gain))
        return with_constant(b, z, b.dice.one("Mul", "Div"), []) if b.dice.chance(0.5) else z
    if way == "around":
        y = dense(b, ops.swap_last(b, b.pick((2, 3, 4), static=[-2], empty=[-1, -3])))
        y = channel_arithmetic(b, y, -1, ["Add"]) if b.dice.chance(0.4) else y
        return ops.swap_last(b, y) if y.rank > 1 else y
    x = b.pick((3, 4), static=[1, 2, 3])
    x = ops.transpose(b, x, [0, *b.dice.shuffled(range(1, x.rank))])
    return b.dice.one(gemm, dense)(b, b.op("Flatten", x, dims=[x.dims[0], product(x.dims[1:])]))


@motif(weight=2)
def sibling_products(b):
    x = b.pick((2, 3), static=[-1])
    uses_gemm = x.rank == 2 and b.dice.chance(0.4)
    has_bias = b.dice.chance(0.7)
    results = []
    for _ in range(b.dice.one(2, 3, 3, 4)):
        columns = _width(b)
        weight = b.weights([x.dims[-1], columns], scale=fan_in_scale(x.dims[-1]))
        bias = b.weights(b.dice.mostly([columns], [], [1, columns]))
        if uses_gemm:
            y = b.op("Gemm", x, weight, bias, alpha=b.dice.mostly(None, 0.5), dims=[x.dims[0], columns], gain=2)
        else:
            y = ops.matmul(b, x, weight)
            y = b.commuted("Add", y, bias, gain=1.5) if b.dice.mostly(has_bias, False) else y
        results.append(y)
    return results


@motif(weight=2)
def flattened_product(b):
    x = b.pick((3, 4), static=[-1], empty=[0] * (b.opset >= 14))
    y = gemm(b, ops.reshape(b, x, [-1, x.dims[-1]], [product(x.dims[:-1]), x.dims[-1]]))
    leading = list(range(x.rank - 1))
    order = b.dice.mostly(leading, leading[::-1])
    target = [x.dims[axis] if is_static(x.dims[axis]) else ops.dim_of(b, x, axis) for axis in order]
    last, allowzero = (y.dims[1], 1) if x.can_be_empty else (b.dice.one(y.dims[1], -1), None)
    return ops.reshape(b, y, [*target, last], [*(x.dims[axis] for axis in order), y.dims[1]], allowzero)


@motif(floats=(F32,))
def recurrent(b):
    x = b.pick(3, static=[-1])
    op_type, gates = b.dice.among([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    length, batch, width = x.dims
    hidden = 2
    weights = [b.weights([1, gates * hidden, size], scale=0.5 * fan_in_scale(size)) for size in (width, hidden)]
    target = ops.shape_list(b, [1, ops.dim_of(b, x, 1), hidden])
    state = b.op("Expand", b.filled(b.dice.mostly(0, 0.5), x), target, dims=[1, batch, hidden])
    outputs = [(F32, [length, 1, batch, hidden]), (F32, state.dims)]
    results = b.node(op_type, [x, *weights, None, None, state], outputs, hidden_size=hidden)
    return b.dice.some(results)


@motif(since=10, floats=(F32,), weight=2)
def quantized(b):
    x = b.pick((2, 3), static=[-1], exact=True)
    scale, zero = b.filled(b.dice.one(0.125, 0.03), x), b.constant(b.dice.one(0, 128), U8)
    x = b.op("QuantizeLinear", x, scale, zero, dims=x.dims, dtype=U8, reusable=False)
    x = b.op("DequantizeLinear", x, scale, zero, dims=x.dims, dtype=F32)
    stored = b.weights([x.dims[-1], 3], I8)
    step = b.filled(0.4 * fan_in_scale(x.dims[-1]), x)
    weight = b.op("DequantizeLinear", stored, step, b.constant(0, I8), dims=stored.dims, dtype=F32)
    return tail(b, ops.matmul(b, x, weight), -1)
