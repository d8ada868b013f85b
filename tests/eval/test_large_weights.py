"""Weights that are derived in many pieces have NumPy's bits, at any job count."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

RANDOM = np.random.default_rng(0)


def weight(*dims, dtype=np.float32):
    """Any bits at all, so NaNs, infinities and subnormals too."""
    return np.frombuffer(RANDOM.bytes(int(np.prod(dims)) * np.dtype(dtype).itemsize), dtype).reshape(dims)


def moderate(*dims, dtype=np.float32):
    return RANDOM.uniform(-2, 2, dims).astype(dtype)


def ints(*numbers):
    return np.array(numbers, np.int64)


def half(array):
    """Cast gives one NaN of each sign."""
    with np.errstate(all="ignore"):
        return np.where(
            np.isnan(array),
            np.copysign(np.float16("nan"), np.signbit(array) * np.float16(-2) + 1),
            array.astype(np.float16),
        )


def int4(codes):
    return codes.astype(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4))


# The nodes, their operands, and what NumPy makes of those. Odd sizes put the cuts in the middle of rows.
CASES = {
    "transpose": ("y = Transpose(a)", lambda: [weight(1031, 517)], lambda a: a.T),
    "transpose by runs": ("y = Transpose(a)", lambda: [weight(67, 9001)], lambda a: a.T),
    "transpose tall": ("y = Transpose(a)", lambda: [weight(100_003, 3)], lambda a: a.T),
    "transpose wide": ("y = Transpose(a)", lambda: [weight(3, 100_003)], lambda a: a.T),
    "transpose bytes": ("y = Transpose(a)", lambda: [weight(131, 9001, dtype=np.uint8)], lambda a: a.T),
    "transpose halves": ("y = Transpose(a)", lambda: [weight(131, 5003, dtype=np.float16)], lambda a: a.T),
    "transpose doubles": ("y = Transpose(a)", lambda: [weight(131, 1201, dtype=np.float64)], lambda a: a.T),
    "transpose merged axes": ("y = Transpose <perm = [1, 2, 0]> (a)", lambda: [weight(67, 53, 41)], lambda a: a.transpose(1, 2, 0)),
    "transpose inner axes": ("y = Transpose <perm = [0, 2, 1]> (a)", lambda: [weight(5, 253, 141)], lambda a: a.transpose(0, 2, 1)),
    "slice narrow": ("y = Slice(a, b, c)", lambda: [weight(701, 2003), ints(3, 5), ints(700, 406)], lambda a, *_: a[3:700, 5:406]),
    "slice wide": ("y = Slice(a, b, c)", lambda: [weight(701, 503), ints(3, 5), ints(700, 406)], lambda a, *_: a[3:700, 5:406]),
    "concat rows": ("y = Concat <axis = 0> (a, b, c)", lambda: [weight(301, 333), weight(0, 333), weight(211, 333)], lambda *parts: np.concatenate(parts)),
    "concat columns": ("y = Concat <axis = 1> (a, b, c)", lambda: [weight(701, 333), weight(701, 1), weight(701, 70)], lambda *parts: np.concatenate(parts, 1)),
    "scale rows": ("y = Mul(a, b)", lambda: [weight(701, 7, 47), moderate(701, 1, 1)], np.multiply),
    "scale middle": ("y = Mul(b, a)", lambda: [weight(101, 7, 347), moderate(7, 1)], np.multiply),
    "add two weights": ("y = Add(a, b)", lambda: [moderate(701, 333), moderate(701, 333)], np.add),
    "scale halves": ("y = Mul(a, b)", lambda: [moderate(701, 533, dtype=np.float16), moderate(533, dtype=np.float16)], np.multiply),
    "compare": ("y = Less(a, b)", lambda: [weight(1201, 533), moderate(533)], np.less),
    "narrow": ("y = Cast <to = 10> (a)", lambda: [weight(400_003)], half),
    "pack": ("y = Cast <to = 22> (a)", lambda: [RANDOM.integers(-8, 8, 1_100_001, np.int8)], int4),
    "everything": (
        "s = Transpose(a)  t = Mul(s, c)  u = Neg(b)  v = Transpose(u)  w = Concat <axis = 1> (t, v)  y = Cast <to = 10> (w)",
        lambda: [moderate(131, 3001), moderate(77, 3001), moderate(131)],
        lambda a, b, c: half(np.concatenate([a.T * c, -b.T], 1)),
    ),
}  # fmt: skip


def save(path, nodes, operands, signature="() => ()", outputs=()):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {signature} {{ {nodes} }}')
    model.graph.initializer.extend(
        numpy_helper.from_array(each, name) for name, each in zip("abcd", operands, strict=False)
    )
    model.graph.output.extend(outputs)
    onnx.save(model, path)


def run(onnxmill, folder, passes, jobs=2):
    (folder / "pipeline.yaml").write_text(f"version: 1\npasses: {passes}\n")
    done = onnxmill("run", folder / "in.onnx", "-o", folder / "out.onnx", "-p", folder / "pipeline.yaml", "-j", jobs)
    return onnx.load(folder / "out.onnx").graph, done.stdout + done.stderr


@pytest.mark.parametrize("case", CASES)
def test_a_derived_weight_has_the_bits_of_numpy(onnxmill, tmp_path, case):
    nodes, make_operands, compute = CASES[case]
    operands = make_operands()
    with np.errstate(all="ignore"):
        expected = numpy_helper.from_array(compute(*operands))
    output = onnx.helper.make_tensor_value_info("y", expected.data_type, expected.dims)
    save(tmp_path / "in.onnx", nodes, operands, outputs=[output])
    for jobs in (1, 5):
        graph, _ = run(onnxmill, tmp_path, "[fold_constants]", jobs)
        [result] = graph.initializer
        assert (len(graph.node), result.dims) == (0, expected.dims)
        assert np.array_equal(np.frombuffer(result.raw_data, np.uint8), np.frombuffer(expected.raw_data, np.uint8))


@pytest.mark.parametrize("place", [None, 0, 200_000, 400_002])
def test_float16_finds_an_overflow_in_any_piece(onnxmill, tmp_path, place):
    numbers = moderate(400_003)
    numbers[[1, 2]] = np.inf, np.nan
    expected = half(numbers)
    if place is not None:
        numbers[place] = -65520
        expected = numbers
    save(tmp_path / "in.onnx", "y = Add(x, a)", [numbers], "(float[400003] x) => (float[400003] y)")
    graph, _ = run(onnxmill, tmp_path, "[convert_float16]")
    assert numpy_helper.to_array(graph.initializer[0]).tobytes() == expected.tobytes()


def test_weights_that_differ_in_their_last_piece_are_not_merged(onnxmill, tmp_path):
    first = moderate(200_003)
    other = first.copy()
    other[-1] += 1
    save(
        tmp_path / "in.onnx",
        "y = Sum(x, a, b, c, d)",
        [first, other, first, other],
        "(float[200003] x) => (float[200003] y)",
    )
    graph, _ = run(onnxmill, tmp_path, "[merge_constants]")
    assert graph.node[0].input == ["x", "a", "b", "a", "b"]
