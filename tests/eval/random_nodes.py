"""Makers of random nodes with constant operands. They lean towards edges, so some of the nodes are invalid."""

from dataclasses import dataclass, field

import numpy as np

FLOATS = [np.float32, np.float32, np.float64, np.float16]
INTEGERS = [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, np.inf, -np.inf, np.nan]


@dataclass
class Node:
    op: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    opset: int = 21
    outputs: int = 1


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def pick(self, choices):
        choices = choices.split() if isinstance(choices, str) else choices
        return choices[self.int(0, len(choices) - 1)]

    def flags(self, names):
        return {name: self.int(0, 1) for name in names.split()}

    def dims(self, least_rank=0):
        return [self.pick([0, *[1, 2, 3, 4, 5] * 4]) for _ in range(self.int(least_rank, 3))]

    def axis(self, dims):
        return self.int(-len(dims), len(dims) - 1)

    def axes(self, dims):
        return [int(a) - self.pick([0, len(dims)]) for a in self.rng.permutation(len(dims))[: self.int(0, len(dims))]]

    def narrower(self, dims):
        return [self.pick([1, dim, dim]) for dim in dims[self.int(0, len(dims)) :]]

    def finite(self, dims, dtype=np.float32):
        if np.issubdtype(dtype, np.floating):
            return np.asarray(self.rng.normal(size=dims) * 2).astype(dtype)
        return np.asarray(self.rng.integers(-9 if np.issubdtype(dtype, np.signedinteger) else 0, 10, dims)).astype(
            dtype
        )

    def array(self, dims, dtype=None):
        values = self.finite(dims, dtype or self.pick(FLOATS * 2 + INTEGERS))
        if values.dtype.kind == "f" and self.int(0, 3) == 0:
            special = self.rng.choice(SPECIAL, dims)
            values = np.where(self.rng.random(dims) < 0.3, special, values).astype(values.dtype)
        return values


def int64(values):
    return np.array(values, np.int64)


def unary(d):
    op = d.pick(
        "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf "
        "IsNaN LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt "
        "Tanh ThresholdedRelu NonZero"
    )
    return Node(op, [d.array(d.dims())])


def binary(d):
    op = d.pick(
        "Add Sub Mul Div Mod Pow Max Min Sum Mean PRelu Equal Less Greater LessOrEqual GreaterOrEqual BitwiseXor"
    )
    dims = d.dims()
    a = d.array(dims if op == "PRelu" else d.narrower(dims))
    return Node(op, [a, d.array(d.narrower(dims), a.dtype)], d.flags("fmod") if op == "Mod" else {})


def cast(d):
    return Node("Cast", [d.array(d.dims())], {"to": d.pick([1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13])})


def clip(d):
    x = d.array(d.dims())
    return Node("Clip", [x, d.pick([None, d.array([], x.dtype)]), d.pick([None, d.array([], x.dtype)])])


def where(d):
    dims = d.dims()
    x = d.array(d.narrower(dims))
    return Node("Where", [d.finite(d.narrower(dims)) > 0, x, d.array(d.narrower(dims), x.dtype)])


def transpose(d):
    dims = [d.pick([1, 2, 3, 9, 70]) for _ in range(d.int(1, 3))] + d.ints(d.int(0, 1), 1, 9)
    return Node("Transpose", [d.array(dims)], {"perm": d.rng.permutation(len(dims)).tolist()})


def slices(d):
    dims = d.dims(1)
    axes = d.axes(dims) or [0]
    bounds = [[d.pick([*range(-7, 8), 2**63 - 1, -(2**63)]) for _ in axes] for _ in range(2)]
    steps = [d.pick([1, 1, 2, 3, -1, -2, 2**40]) for _ in axes]
    return Node("Slice", [d.array(dims), *map(int64, [*bounds, axes, steps])])


def pad(d):
    dims = d.dims(1)
    mode = d.pick("constant edge reflect wrap")
    pads = d.ints(2 * len(dims), d.pick([0, -1]), 2)
    return Node("Pad", [d.array(dims), int64(pads)], {"mode": mode})


def movement(d):
    dims = d.dims(1)
    x, axis, count = d.array(dims), d.axis(dims), d.int(1, 4)
    other = [count if a == axis % len(dims) else dim for a, dim in enumerate(dims)]
    return d.pick(
        [
            Node("Tile", [x, int64(d.ints(len(dims), 0, 3))]),
            Node("Expand", [d.array(d.narrower(dims)), int64(d.narrower(dims))]),
            Node("Concat", [x, d.array(other, x.dtype), x], {"axis": axis}),
            Node("Split", [x], {"axis": axis, "num_outputs": count}, outputs=count),
            Node("Trilu", [x, int64(d.int(-4, 4))], d.flags("upper")),
            Node("Squeeze", [x, int64([a for a in d.axes(dims) if dims[a] == 1])]),
            Node("Reshape", [x, int64(d.ints(count, -1, 2))], d.flags("allowzero")),
            Node("Compress", [x, d.finite([count]) > 0], {"axis": axis}),
            Node("OneHot", [d.finite(d.ints(len(dims), 1, 4), np.int64), int64(count), d.finite([2])], {"axis": axis}),
            Node("ReverseSequence", [d.array([3, 2, *dims]), int64(d.ints(2, 0, 3))]),
        ]
    )


def indexing(d):
    dims = d.ints(d.int(1, 3), 1, 5)
    x, axis = d.array(dims), d.axis(dims)
    elements = d.rng.integers(-dims[axis], dims[axis], [d.int(1, dim) for dim in dims])
    depth = d.int(1, len(dims))
    tuples = int64([[d.int(-dim, dim - 1) for dim in dims[:depth]] for _ in range(2)])
    reduction = {"reduction": d.pick("none add mul max min")}
    return d.pick(
        [
            Node("Gather", [x, np.asarray(d.rng.integers(-dims[axis], dims[axis], d.dims()))], {"axis": axis}),
            Node("GatherElements", [x, elements], {"axis": axis}),
            Node("GatherND", [x, tuples]),
            Node("ScatterElements", [x, elements, d.array(elements.shape, x.dtype)], {"axis": axis, **reduction}),
            Node("ScatterND", [x, tuples, d.array([2, *dims[depth:]], x.dtype)], reduction),
        ]
    )


def reduction(d):
    op = "Reduce" + d.pick("L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare")
    dims = d.dims()
    return Node(op, [d.array(dims), int64(d.axes(dims))], d.flags("keepdims noop_with_empty_axes"))


def along_axis(d):
    dims = d.dims(1)
    x, axis = d.array(dims), {"axis": d.axis(dims)}
    return d.pick(
        [
            Node(d.pick("ArgMax ArgMin"), [x], {**axis, **d.flags("keepdims select_last_index")}),
            Node(d.pick("Softmax LogSoftmax Hardmax"), [x], axis, d.pick([11, 13])),
            Node("TopK", [x, int64([d.int(0, 3)])], {**axis, **d.flags("largest")}, outputs=2),
            Node("CumSum", [x, int64(axis["axis"])], d.flags("exclusive reverse")),
            Node("Unique", [x], {**d.pick([{}, axis]), **d.flags("sorted")}, outputs=4),
            Node("LpNormalization", [x], {**axis, "p": d.int(1, 2)}),
        ]
    )


def ranges(d):
    dtype = d.pick([np.float32, np.float64, np.int32, np.int64])
    return Node("Range", [np.array(d.int(-30, 30) / d.pick([1, 10])).astype(dtype) for _ in range(3)])


def product(d):
    (m, k, n), stack = d.ints(3, d.pick([0, 1, 1]), 9), d.dims()
    a = d.array(d.pick([[k], [*d.narrower(stack), m, k]]))
    factors = {"alpha": d.pick([1.0, 0.5, 0.0]), "beta": d.pick([1.0, -2.0, 0.0]), "transB": 1}
    return d.pick(
        [
            Node("MatMul", [a, d.array(d.pick([[k], [*d.narrower(stack), k, n]]), a.dtype)]),
            Node("Gemm", [d.array(dims, np.float32) for dims in ([m, k], [n, k], d.narrower([m, n]))], factors),
        ]
    )


def einsum(d):
    sizes = dict(zip("aBcd", d.ints(4, 1, 4), strict=True))
    terms = ["".join(d.pick(list(sizes)) for _ in range(d.int(1, 3))) for _ in range(d.int(1, 3))]
    result = "".join(d.rng.permutation(sorted(set("".join(terms))))[: d.int(0, 3)])
    dots, dtype = d.pick(["", "..."]), d.pick([np.float32, np.int64])
    equation = ",".join(dots + term for term in terms) + d.pick(["", f"->{dots}{result}"])
    arrays = [d.finite([d.pick([1, 2])] * bool(dots) + [sizes[c] for c in term], dtype) for term in terms]
    return Node("Einsum", arrays, {"equation": equation})


def geometry(d, rank):
    padding = d.pick([{"pads": d.ints(2 * rank, 0, 2)}] * 2 + [{"auto_pad": d.pick("VALID SAME_UPPER SAME_LOWER")}])
    return {"strides": d.ints(rank, 1, 3), "dilations": d.ints(rank, 1, d.int(1, 2)), **padding}


def convolution(d):
    rank, (groups, ins, outs) = d.int(1, 3), d.ints(3, 1, 2)
    x, kernel = d.finite([d.int(1, 2), groups * ins, *d.ints(rank, 2, 7)]), d.ints(rank, 1, 3)
    attributes, bias = {**geometry(d, rank), "group": groups}, d.pick([None, d.finite([groups * outs])])
    if d.int(0, 1):
        return Node("Conv", [x, d.finite([groups * outs, ins, *kernel]), bias], attributes)
    size = [(i - 1) * s + k + d.int(-2, 1) for i, s, k in zip(x.shape[2:], attributes["strides"], kernel, strict=True)]
    attributes |= d.pick([{}, {"output_padding": d.ints(rank, 0, 1)}, {"output_shape": size}])
    return Node("ConvTranspose", [x, d.finite([groups * ins, outs, *kernel]), bias], attributes)


def pool(d):
    rank, op = d.int(1, 3), d.pick("MaxPool AveragePool LpPool")
    extra = d.flags({"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": ""}[op])
    attributes = {**geometry(d, rank), "kernel_shape": d.ints(rank, 2, 3), **d.flags("ceil_mode"), **extra}
    x = d.array([2, 2, *d.ints(rank, 3, 8)], np.float32)
    return Node(op, [x], attributes, d.pick([19, 22]), d.int(1, 2) if op == "MaxPool" else 1)


def normalization(d):
    x = d.finite([2, 4, d.int(1, 3), d.int(5, 8)])
    scale, bias, axis = d.finite([4]), d.finite([4]), d.int(1, 3)
    return d.pick(
        [
            Node("BatchNormalization", [x, scale, bias, d.finite([4]), np.abs(d.finite([4]))]),
            Node("InstanceNormalization", [x, scale, bias]),
            Node("GroupNormalization", [x, scale, bias], {"num_groups": 1}),
            Node("LayerNormalization", [x, d.finite(x.shape[axis:])], {"axis": axis}),
            Node("RMSNormalization", [x, d.finite(x.shape[axis:])], {"axis": axis}, 23),
            Node("LRN", [x], {"size": d.pick([1, 3, 5]), "alpha": 0.5}),
        ]
    )


def resize(d):
    x, mode = d.finite([1, 2, *d.ints(2, 1, 7)]), d.pick("nearest linear cubic")
    scales = np.float32([1, 1, *(d.pick([0.4, 0.5, 0.7, 1, 1.5, 2, 2.3, 3]) for _ in range(2))])
    if d.int(0, 5) == 0:
        return Node("Resize", [x, scales], {"mode": mode}, 10)
    transformation = d.pick(
        "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_crop_and_resize"
    )
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation} | {
        "nearest": {"nearest_mode": d.pick("floor ceil round_prefer_floor round_prefer_ceil")},
        "linear": d.flags("antialias"),
        "cubic": d.flags("antialias exclude_outside"),
    }[mode]
    roi = np.float32([0, 0, *d.rng.uniform(-0.2, 0.4, 2), 1, 1, *d.rng.uniform(0.6, 1.2, 2)])
    return Node("Resize", [x, roi, *d.pick([[scales], [None, int64([1, 2, *d.ints(2, 1, 9)])]])], attributes)


def grid_sample(d):
    rank = d.int(2, 3)
    attributes = {"mode": d.pick("nearest linear cubic"), "padding_mode": d.pick("zeros border reflection")}
    grid = d.finite([2, *d.ints(rank, 1, 3), rank]) / d.pick([1, 8])
    return Node("GridSample", [d.finite([2, 2, *d.ints(rank, 2, 5)]), grid], attributes | d.flags("align_corners"))


def quantization(d):
    dtype, dims = d.pick([np.uint8, np.int8]), d.ints(2, 1, 6)
    shape, attributes = d.pick([([], {}), (dims[1:], {}), ([dims[0], (dims[1] + 1) // 2], {"block_size": 2})])
    scale, zero = np.float32(d.pick([0.01, 0.25])), d.finite([], dtype)
    a, b = d.finite(dims, dtype), d.finite([dims[1], 3], dtype)
    return d.pick(
        [
            Node(
                "QuantizeLinear", [d.array(dims, np.float32), d.finite(shape) / 40, d.finite(shape, dtype)], attributes
            ),
            Node("MatMulInteger", [a, b, zero, d.finite([3], dtype)]),
            Node("QLinearMatMul", [a, scale, zero, b, np.abs(d.finite([3])), d.finite([3], dtype), scale, zero]),
            Node(
                "ConvInteger",
                [d.finite([1, 2, 4], np.uint8), d.finite([3, 2, 2], np.uint8), np.uint8(3)],
                geometry(d, 1),
            ),
        ]
    )


def recurrent(d):
    op, direction = d.pick("RNN GRU LSTM"), d.pick("forward reverse bidirectional")
    count, rows = 1 + (direction == "bidirectional"), 3 * {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    shapes = [[4, 2, 5], [count, rows, 5], [count, rows, 3], [count, 2 * rows], None, [count, 2, 3]]
    shapes += [[count, 2, 3], [count, 9]] if op == "LSTM" else []
    attributes = {"direction": direction, "hidden_size": 3, **d.flags("linear_before_reset" * (op == "GRU"))}
    return Node(op, [shape and d.finite(shape) / 4 for shape in shapes], attributes, outputs=2 + (op == "LSTM"))


def fourier(d):
    signal = d.finite([2, d.int(2, 9), d.int(1, 2)])
    return Node("DFT", [signal, d.pick([None, int64(d.int(2, 9))])], d.flags("inverse onesided"))


def detection(d):
    boxes = [d.finite([2, 8, 4]), d.finite([2, 3, 8]), int64([d.int(0, 6)]), np.float32([0.2]), np.float32([-1])]
    corners = np.sort(d.finite([3, 2, 2]) * 2 + 3, axis=1).reshape(3, 4)
    attributes = {"output_height": d.int(1, 3), "output_width": 2, "sampling_ratio": d.int(0, 2), "spatial_scale": 0.7}
    return d.pick(
        [
            Node("NonMaxSuppression", boxes, d.flags("center_point_box")),
            Node("RoiAlign", [d.finite([2, 2, 4, 5]), corners, int64(d.ints(3, 0, 1))], attributes, d.pick([10, 16])),
        ]
    )


MAKERS = [
    unary, binary, cast, clip, where, transpose, slices, pad, movement, indexing, reduction, along_axis, ranges,
    product, einsum, convolution, pool, normalization, resize, grid_sample, quantization, recurrent, fourier,
    detection,
]  # fmt: skip
