"""Generated inputs that find faults, and sizes that the graph demands."""

import numpy as np
import onnx
import pytest

from .models import RELU, parse

ROWS = "g (float[N,8] x) => (float[?,?] y) <int64[1] a = {1}, float tiny = {1e-9}, float cap = {50}> { %s }"
SPREAD = "h = ReduceMax(x, a)  l = ReduceMin(x, a)  d = Sub(h, l)"
MASKED = (
    "g (float[N,S] x, %s[N,S] %s) => (float[N,S] y) <float low = {-1e30}, float none = {-inf}> { %s  y = Softmax(m) }"
)


@pytest.mark.parametrize(
    ("original", "wrong", "case"),
    [
        (ROWS % "m = Abs(x)  f = Max(m, tiny)  y = Log(f)", ROWS % "m = Abs(x)  y = Log(m)", "all zeros"),
        (ROWS % "y = Identity(x)", ROWS % "y = Min(x, cap)", "with large values"),
        (
            ROWS % f"{SPREAD}  s = Add(d, tiny)  y = Div(d, s)",
            ROWS % f"{SPREAD}  o = Sub(h, h)  e = Equal(h, o)  s = Where(e, tiny, d)  y = Div(d, s)",
            "with flat rows",
        ),
        (
            MASKED % ("bool", "keep", "m = Where(keep, x, low)"),
            MASKED % ("bool", "keep", "m = Where(keep, x, none)"),
            "with a row wholly masked",
        ),
        (
            MASKED % ("float", "mask", "m = Add(x, mask)"),
            MASKED % ("float", "mask", "two = Add(mask, mask)  m = Add(x, two)"),
            "with a row wholly masked",
        ),
        (
            "g (int64[N,S] mask) => (int64[N] y) <int64 first = {0}> { y = Gather<axis = 1>(mask, first) }",
            "g (int64[N,S] mask) => (int64[N] y) <int64[1] a = {1}> { y = ReduceMax<keepdims = 0>(mask, a) }",
            "padded on the left",
        ),
        (
            "g (float[N,W,W] x) => (int64[1] y) { y = Shape<start = 1, end = 2>(x) }",
            "g (float[N,W,W] x) => (int64[1] y) { y = Shape<start = 2>(x) }",
            "where axes of one name differ",
        ),
    ],
)
def test_fault_shows_in_an_edge_case_alone(verify, original, wrong, case):
    assert verify(original)["edge_cases"] > 0
    assert verify(original, wrong, verdict="failed")["reason"].endswith(case)


def test_given_ranges_hold_in_edge_cases(verify):
    verify(ROWS % "y = Identity(x)", ROWS % "y = Min(x, cap)", "--range", "x=-40,40")


def test_users_tolerances_are_not_applied_to_large_values(verify):
    model = "g (float[N,8] x) => (float[N,8] y) <float c = {%s}> { y = Mul(x, c) }"
    verify(model % 1, model % 1.00001, "--rtol", "0", "--atol", "1e-4")


def test_what_the_original_makes_nan_in_an_edge_case_is_left_out(verify):
    verify(ROWS % "m = Abs(x)  y = Div(x, m)", ROWS % "y = Sign(x)")


def test_digits_that_the_original_loses_on_its_way_to_infinity_are_left_out(verify):
    model = "g (float[4,2,4,4] x) => (float[4,2,4,4] y) { %s }"
    verify(model % "p = Softmax(x)  y = Log(p)", model % "y = LogSoftmax(x)")


def test_crash_in_an_edge_case_costs_only_that_case(verify):
    model = """g (int32[2,4] mask, float[N] x) => (int32[2,1] y, float[N] z) <int32 least = {-2147483648}, int32 one = {1},
        int32 two = {2}, int64[1] a = {1}> {
        any = ReduceMax(mask, a)  twice = Mul(any, two)  sign = Sub(twice, one)  y = Div(least, sign)  z = %s }"""
    verify(model % "Identity(x)")
    capped = model.replace("z = %s", "c = Constant<value_float = 50.0>()  z = Min(x, c)")
    assert verify(model % "Identity(x)", capped, verdict="failed")["reason"].endswith("with large values")


def test_decoder_fills_its_own_cache(verify):
    """Its keys are never negative, so the two differ only on a cache that it could not have made."""
    model = """g (float[B,new] x, float[B,past] cache, float[B,total] mask) => (float[B,total] y, float[B,total] present) {
        key = Abs(x)  present = Concat<axis = 1>(cache, key)  seen = %s(present)  y = Mul(seen, mask) }"""
    assert verify(model % "Identity", model % "Abs", verdict="failed")["reason"].endswith("with large values")


@pytest.mark.parametrize(
    ("layers", "weights", "shape"),
    [
        ("y = Conv(x, w)", {"w": (2, 7, 3, 3)}, "float[2,7,93,125]"),
        (
            "c = Conv<strides = [12, 12]>(x, w)  r = Reshape(c, s)  y = Add(r, p)",
            {"w": (4, 3, 12, 12), "p": (1, 4, 169)},
            "float[2,3,156,156]",
        ),
        (
            "c = Conv<strides = [2, 2]>(x, w)  f = Flatten(c)  y = Gemm<transB = 1>(f, d)",
            {"w": (4, 5, 2, 2), "d": (3, 4 * 19 * 19)},
            "float[2,5,38,38]",
        ),
    ],
)
def test_sizes_that_the_weights_demand(verify, tmp_path, layers, weights, shape):
    for name, factor in [("a", 1), ("b", 2)]:
        model = parse(
            f"g (float[batch,channels,height,width] x) => (float[] y) <int64[3] s = {{0, 4, -1}}> {{ {layers} }}"
        )
        for key, dims in weights.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.full(dims, factor, np.float32), key))
        onnx.save(model, tmp_path / f"{name}.onnx")
    assert verify(tmp_path / "a.onnx")["samples"] == 3
    assert verify(tmp_path / "a.onnx", tmp_path / "b.onnx", verdict="failed")["reason"].endswith(shape)


def test_own_data_comes_without_edge_cases(verify, tmp_path):
    np.savez(tmp_path / "a.inputs.npz", x=np.ones((1, 4)))
    assert verify(RELU)["edge_cases"] == 0
