"""What the passes of the `onnxruntime` target look for."""

import numpy as np

from .. import ops
from ..values import BOOL, F32, I32, I64
from .layers import conv, window
from .registry import motif


@motif(floats=(F32,))
def sequence_convolution(b):
    """Wide enough to become one over a row; or over a column."""
    x = b.input([b.dim(empty=True), b.dice.one(1, 2), b.dim(), *b.dice.one([], [], [1])])
    attributes, sizes = window(b, x)
    weight = b.weights([16, x.dims[1], *attributes["kernel_shape"]], scale=0.4)
    y = b.op("Conv", x, weight, dims=[x.dims[0], 16, *sizes], gain=1.5, **attributes)
    y = b.op(b.dice.one("Relu", "Tanh"), y)
    return b.commuted("Add", y, b.operand(b.dice.one(y.dims, [], y.dims[1:])))


@motif(floats=(F32,))
def affine_between_convolutions(b):
    x = b.input([b.dim(), 2, b.dim(), b.dim()])
    channels = b.dice.mostly(4, 3)
    y = b.op("Relu", b.op("Conv", x, b.weights([channels, 2, 1, 1]), dims=[x.dims[0], channels, *x.dims[2:]], gain=2))
    y = b.commuted("Add", b.commuted("Mul", y, b.weights(b.dice.mostly([], [channels, 1, 1]))), b.weights([1]))
    return conv(b, y)


@motif(since=11, floats=(F32,))
def one_hot_embedding(b):
    dtype, batch = b.dice.one(I32, I64), b.dim()
    classes = b.constant(b.dice.mostly(np.arange(3), np.arange(1, 4)), dtype)
    hot = b.commuted("Equal", b.input([batch, 1], dtype), classes, dtype=BOOL)
    return ops.matmul(b, ops.cast(b, hot, F32), b.weights([3, 2]))


@motif(since=17, floats=(F32,))
def first_token_of_layer(b):
    x = b.input([b.dim(), b.dim(), 4])
    y = b.commuted(
        "Add", ops.matmul(b, b.op("Tanh", x), b.weights([4, 4], scale=0.3)), b.dice.mostly(x, b.weights([4]))
    )
    y = b.op("LayerNormalization", y, b.weights([4]), epsilon=0.5, gain=2)
    return ops.gather(b, y, b.dice.one(0, -1, [0]), b.dice.mostly(1, 2))


@motif(floats=(F32,))
def attention_over_many_keys(b):
    count = b.dice.mostly(384, 8)
    query, key = b.input([2, 3, 2]), b.input([2, count, 2])
    scores = ops.matmul(b, query, ops.swap_last(b, key))
    if b.dice.chance(0.5):
        scores = b.commuted("Add", scores, b.input(b.dice.one([2, 1, count], [3, count], [count], [3, 1])))
    return ops.matmul(b, b.op("Softmax", scores, axis=2), key)
