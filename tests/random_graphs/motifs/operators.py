"""Single operators, above all those whose meaning changed between opsets. They also feed folding and shape analysis."""

import numpy as np

from .. import ops
from ..values import F32, FEEDS, I64, Dynamic, each, is_static, least, replaced, shape_on
from .arithmetic import away_from_zero
from .layers import image
from .movement import any_axis
from .registry import motif

ONLY = (F32,)


@motif(floats=ONLY, weight=2)
def activation(b):
    x = b.pick(range(4), empty=True)
    since = {"Elu": 9, "Selu": 9, "Softsign": 9, "Softplus": 9, "LeakyRelu": 9, "Sin": 9, "Atan": 9, "Erf": 9}
    since |= {"Celu": 12, "HardSwish": 14, "Mish": 18, "Gelu": 20}
    op_type = b.dice.among([name for name, opset in since.items() if b.opset >= opset])
    return b.op(op_type, x, approximate=b.dice.one(None, "tanh") if op_type == "Gelu" else None, gain=1.2)


@motif(floats=ONLY)
def rounding(b):
    op_type = b.dice.among(["Floor", "Ceil", "Sign"] + ["Round"] * (b.opset >= 11))
    return b.op(op_type, b.pick(range(4), exact=True, empty=True))


@motif(floats=ONLY)
def logarithm(b):
    return b.op(b.dice.one("Log", "Sqrt"), away_from_zero(b, b.pick(range(4), empty=True)), gain=1.5)


@motif(floats=ONLY, weight=2)
def softmax_family(b):
    op_type = b.dice.one("Softmax", "LogSoftmax", "Hardmax")
    x = b.pick((2, 3, 4), exact=op_type == "Hardmax")
    return b.op(op_type, x, axis=b.dice.one(None, ops.spelled(b, any_axis(b, x), x.rank)), gain=2)


@motif(floats=ONLY)
def extremes(b):
    x = b.pick(exact=True)
    axis = any_axis(b, x)
    if b.dice.chance(0.5):
        keeps = b.dice.chance(0.5)
        dims = replaced(x.dims, axis, 1) if keeps else x.dims[:axis] + x.dims[axis + 1 :]
        last = b.dice.one(None, 1) if b.opset >= 12 else None
        attributes = {"axis": ops.spelled(b, axis, x.rank), "keepdims": int(keeps), "select_last_index": last}
        return b.op(b.dice.one("ArgMax", "ArgMin"), x, dims=dims, dtype=I64, gain=100, **attributes)
    k = b.dice.between(1, min(least(x.dims[axis]), 3))
    dims = replaced(x.dims, axis, k)
    inputs, attributes = ([x, b.ints([k])], {}) if b.opset >= 10 else ([x], {"k": k})
    largest = b.dice.one(None, 0) if b.opset >= 11 else None
    return b.node("TopK", inputs, [(F32, dims), (I64, dims)], axis=axis, largest=largest, **attributes)


@motif(floats=ONLY, weight=2)
def resize(b):
    x = b.pick(4)
    mode = b.dice.one("nearest", "linear")
    factors = [1, 1, b.dice.one(1, 2), b.dice.one(1, 2, 1.5 if mode == "linear" else 3)]
    dims = [
        each(lambda size, factor=factor: int(size * factor), dim) for dim, factor in zip(x.dims, factors, strict=True)
    ]
    scales = b.constant(factors, F32)
    if b.opset <= 10:
        return b.op("Upsample" if b.opset == 9 else "Resize", x, scales, mode=mode, dims=dims)
    region = b.constant([], F32) if b.opset < 13 else None
    coordinates = b.dice.one(None, "asymmetric", "align_corners", "pytorch_half_pixel")
    if mode == "nearest" and coordinates == "align_corners":
        coordinates = None  # It puts positions on ties, which rounding would decide.
    nearest = "floor" if coordinates == "asymmetric" else None
    return b.op(
        "Resize",
        x,
        region,
        scales,
        mode=mode,
        coordinate_transformation_mode=coordinates,
        nearest_mode=nearest,
        dims=dims,
    )


@motif(floats=ONLY, special=True)
def blocks(b):
    batch, height, width = b.dim(), b.dim(), b.dim()
    x = b.operand([batch, 8, height, width])
    mode = b.dice.one(None, "CRD") if b.opset >= 11 else None
    y = b.op("DepthToSpace", x, blocksize=2, mode=mode, dims=[batch, 2, height * 2, width * 2])
    return b.op("SpaceToDepth", y, blocksize=2, dims=x.dims) if b.dice.chance(0.3) else y


@motif(floats=ONLY, special=True)
def indexed_elements(b):
    x = b.pick((1, 2, 3), static=True)
    axis = any_axis(b, x)
    dims = replaced(x.dims, axis, 1)
    indices = b.ints(b.dice.numpy().integers(-x.dims[axis] if b.opset >= 11 else 0, x.dims[axis], dims))
    if b.opset >= 11 and b.dice.chance(0.4):
        return b.op("GatherElements", x, indices, axis=b.dice.signed(axis, x.rank), dims=dims)
    reduction = b.dice.one(None, "add") if b.opset >= 16 else None
    op_type = "ScatterElements" if b.opset >= 11 else "Scatter"
    return b.op(
        op_type, x, indices, b.operand(dims), axis=axis, reduction=reduction, dims=x.dims, exact=not reduction, gain=2
    )


@motif(since=11, floats=ONLY)
def one_hot(b):
    indices = b.pick((1, 2), I64)
    axis = b.dice.between(0, indices.rank)
    dims = (*indices.dims[:axis], 4, *indices.dims[axis:])
    return b.op(
        "OneHot", indices, b.ints(4), b.constant([0, 1], F32), axis=b.dice.signed(axis, len(dims)), dims=dims, dtype=F32
    )


@motif(since=11, floats=ONLY)
def running_sum(b):
    x = b.pick()
    axis = b.ints(b.dice.signed(any_axis(b, x), x.rank))
    return b.op("CumSum", x, axis, exclusive=b.dice.one(None, 1), reverse=b.dice.one(None, 1), dims=x.dims, gain=4)


@motif(since=14, floats=ONLY, special=True)
def triangle(b):
    x = b.pick((2, 3))
    return b.op("Trilu", x, b.dice.one(None, b.ints(b.dice.between(-2, 2))), upper=b.dice.one(None, 0), dims=x.dims)


@motif(since=12, floats=ONLY)
def einsum(b):
    x = b.pick(3, static=[-1])
    weight = b.weights([2, x.dims[-1]], scale=x.dims[-1] ** -0.5)
    equation, dims = b.dice.one(("abc,dc->abd", (*x.dims[:2], 2)), ("...c,dc->d...", (2, *x.dims[:2])))
    return b.op("Einsum", x, weight, equation=equation, dims=dims, gain=1.5)


@motif(floats=ONLY, weight=2)
def normalizing_operator(b):
    since = {"InstanceNormalization": 9, "LayerNormalization": 17, "GroupNormalization": 21, "RMSNormalization": 23}
    op_type = b.dice.among([name for name, opset in since.items() if b.opset >= opset])
    by_channel = op_type[0] in "IG"
    x = b.pick((3, 4), static=[1]) if by_channel else b.pick((2, 3), static=[-1])
    shape = [x.dims[1 if by_channel else -1]]
    has_bias = by_channel or (op_type == "LayerNormalization" and b.dice.chance(0.6))
    groups = b.dice.one(1, shape[0]) if op_type == "GroupNormalization" else None
    bias = b.weights(shape) if has_bias else None
    y = b.op(op_type, x, b.weights(shape), bias, epsilon=0.5, num_groups=groups, dims=x.dims, gain=2 * x.gain)
    if b.dice.chance(0.5):
        return y
    parameter = b.weights(shape + [1] * (x.rank - 2) * by_channel)
    return b.commuted(b.dice.one("Mul", "Add"), y, parameter, gain=1.5)


@motif(floats=ONLY)
def global_pool(b):
    x = image(b)
    y = b.op(b.dice.one("GlobalAveragePool", "GlobalMaxPool"), x, dims=x.dims[:2] + (1,) * (x.rank - 2))
    return b.op("Flatten", y, dims=x.dims[:2]) if b.dice.chance(0.5) else y


@motif(since=10, floats=ONLY)
def rounded_up_pool(b):
    x = image(b)
    count = x.rank - 2
    kernel = min(2, *map(least, x.dims[2:]))
    dims = [*x.dims[:2], *(each(lambda size: -(-size // kernel), dim) for dim in x.dims[2:])]
    attributes = {"kernel_shape": [kernel] * count, "strides": [kernel] * count}
    return b.op(b.dice.one("MaxPool", "AveragePool"), x, ceil_mode=1, dims=dims, **attributes)


@motif(floats=ONLY, special=True)
def selected_by_mask(b):
    """The size of the result depends on the contents of an input."""
    x = b.pick((1, 2))
    masks = [b.dice.numpy().random(shape_on(feed, x.dims[:1])) < 0.6 for feed in range(FEEDS)]
    mask = b.fed(masks, x.dims[:1])
    count = Dynamic(tuple(int(np.sum(chosen)) for chosen in masks))
    if is_static(x.dims[0]) and b.dice.chance(0.5):
        return b.op("NonZero", mask, dims=[1, count], dtype=I64, gain=100)
    return b.op("Compress", x, mask, axis=0, dims=replaced(x.dims, 0, count))
