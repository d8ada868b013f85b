"""Generated inputs, and the user's own."""

import zipfile

import numpy as np
import onnx
import pytest

from .models import RELU, save

# The two agree unless an element is above 50 and below 56, as the user's data or ranges make it.
OPEN = "g (float[N,4] x) => (float[N,4] y) { y = Identity(x) }"
CAPPED = """g (float[N,4] x) => (float[N,4] y) <float cap = {50}, float top = {56}> {
    most = ReduceMax(x)  is_low = Less(most, top)  capped = Min(x, cap)  y = Where(is_low, capped, x) }"""
LARGE = np.arange(48, 56, dtype=np.float32).reshape(2, 4)


def decoder(past, new, total, mask="mask", cache="cache", tail="Identity"):
    return f"""g (float[batch,{new}] x, float[batch,{past}] {cache}, float[batch,{total}] {mask}) => (float[?,?] y) {{
        all = Concat<axis = 1>({cache}, x)  masked = Mul(all, {mask})  y = {tail}(masked) }}"""


@pytest.mark.parametrize(
    "model",
    [
        decoder("past_sequence", "sequence", "total_sequence"),
        decoder("p", "n", '"p + n"', mask="u", cache="v"),
        decoder("a", "b", "c", mask="u", cache="v"),
        "g (float[?,?] a, float[?,?] b) => (float[?,?] y) { y = Add(a, b) }",
        "g (float[A,B] a) => (float[?,?] y) { y = MatMul(a, a) }",
        "g (float[N,1,H,W] x) => (float[?,?,?,?] y) { y = SpaceToDepth<blocksize = 16>(x) }",
        "g (int64[N] i, float[1] t) => (float[N] y) { y = GatherElements(t, i) }",
        "g (int64[N] a, int64[N] b) => (int64[N] y) { y = Div(a, b) }",
        "g (float[N] x) => (float y) { l = Log(x)  y = ReduceSum<keepdims = 0>(l) }",
        "g (string[N] s, bool[N] c, uint8[N] u) => (string[N] y, uint8[N] v) { y = Where(c, s, s)  v = Identity(u) }",
        "g (optional(float[2]) x) => (float[2] y) { y = OptionalGetElement(x) }",
        "g (float[99] x, float[1] t) => (float[99] y) { f = Floor(x)  i = Cast<to = 7>(f)  y = Gather(t, i) }",
        "g (float[] x) => (float[] y) { y = Relu(x) }",
    ],
)
def test_inputs_are_found_without_configuration(verify, model):
    assert verify(model)["samples"] >= 3


def test_empty_cache_is_tried(verify):
    model = """g (float[1,new] x, float[1,past] cache, float[1,total] mask) => (int64[1] y) <int64[1] least = {%d}> {
        length = Shape<start = 1>(cache)  y = Max(length, least) }"""
    assert "cache float[1,0]" in verify(model % 0, model % 1, verdict="failed")["reason"]


def test_indices_reach_the_whole_table(verify):
    model = "g (int64[N,99] ids) => (float[N,99] y) <float[9] t = {0,0,0,0,0,0,0,0,%d}> { y = Gather(t, ids) }"
    verify(model % 1)
    verify(model % 1, model % 2, verdict="failed")


def test_ordinary_masks_have_padding_but_no_empty_row(verify):
    model = "g (int64[N,S] attention_mask) => (int64[N,1] y) <int64[1] a = {1}, int64 one = {1}> { %s }"
    ones = model % "s = ReduceSum(attention_mask, a)  y = Clip(s, one, one)"
    assert verify(ones, model % "y = ReduceMax(attention_mask, a)", verdict="failed")["reason"].endswith(
        "wholly masked"
    )
    assert verify(ones, model % "y = ReduceMin(attention_mask, a)", verdict="failed")["reason"].endswith("int64[2,5]")


@pytest.mark.parametrize("branches", [("Abs", "Neg"), ("Neg", "Abs")])
def test_both_branches_are_taken(verify, branches):
    model = """g (bool c, float[8] x) => (float[8] y) { y = If(c) <
        then_branch = t () => (float[8] a) { a = %s(x) }, else_branch = e () => (float[8] b) { b = %s(x) }> }"""
    verify(model % ("Abs", "Abs"), model % branches, verdict="failed")


def test_the_seed_decides_the_inputs(verify):
    wrong = RELU.replace("Relu", "Abs")
    results = [verify(RELU, wrong, "--seed", seed, verdict="failed") for seed in ("1", "1", "2")]
    assert results[0] == results[1] != results[2]


def test_sizes_and_ranges(verify):
    verify(OPEN, CAPPED)
    assert verify(OPEN, CAPPED, "--size", "N=0,1,2,3,4")["samples"] == 5
    assert "x float[11,4]" in verify(OPEN, CAPPED, "--range", "x=51,55", "--size", "x:0=11", verdict="failed")["reason"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--size", "M=3"], 'no dynamic axis "M"'),
        (["--size", "N=-1"], "whole numbers"),
        (["--size", "N"], "has no ="),
        (["--range", "z=0,1"], 'no input "z"'),
        (["--range", "x=2,1"], "lowest and its highest"),
        (["--samples", "0"], "samples"),
        (["--rtol", "loose"], "rtol"),
        (["--allow", "anything"], "is not shapes"),
    ],
)
def test_wrong_usage(onnxmill, tmp_path, flags, message):
    model = save(tmp_path / "a.onnx", RELU)
    assert message in onnxmill("verify", model, model, *flags, status=2).stderr


@pytest.mark.parametrize("name", ["a.npz", "a.inputs.npz", "a.inputs.0.npz", "a.inputs.1.npz"])
def test_archive_beside_the_model(verify, tmp_path, name):
    np.savez(tmp_path / name, x=LARGE)
    assert verify(OPEN, CAPPED, verdict="failed")["reason"].endswith(f"on {name}")


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savez_compressed(path, x=LARGE),
        lambda path: np.savez(path, LARGE),
        lambda path: np.savez(path, x=np.asfortranarray(LARGE)),
        lambda path: np.savez(path, x=LARGE.astype(">f4")),
        lambda path: np.savez(path, x=LARGE.astype(np.float64), unrelated=np.array([None])),
    ],
)
def test_forms_of_archive(verify, tmp_path, write):
    write(tmp_path / "data.npz")
    result = verify(OPEN, CAPPED, "--data", tmp_path / "data.npz", verdict="failed")
    assert "5 of 8 elements, first at [0,3] with 50 instead of 51" in result["reason"]


def test_text_in_an_archive(verify, tmp_path):
    np.savez(tmp_path / "a.inputs.npz", s=np.array(["a", "é€😀"]))
    model = 'g (string[2] s) => (string[2] y) <string[2] c = {"a", "é€😀"}> { y = Identity(%s) }'
    assert verify(model % "s", model % "c")["samples"] == 1


@pytest.mark.parametrize("name", ["x", ""])
def test_test_data_sets(verify, tmp_path, name):
    for index, array in enumerate([LARGE / 100, LARGE]):
        (folder := tmp_path / f"test_data_set_{index}").mkdir()
        onnx.save_tensor(onnx.numpy_helper.from_array(array, name), folder / "input_0.pb")
    assert verify(OPEN, CAPPED, verdict="failed")["reason"].endswith("on test_data_set_1")
    assert verify(OPEN, CAPPED, "--data", tmp_path / "test_data_set_0")["samples"] == 1
    # They do not fit this model, so they are taken to be a neighbour's.
    assert verify(RELU.replace("4", "5"))["samples"] == 3


def test_data_may_override_a_default(verify, tmp_path):
    model = "g (float x, float k) => (float y) <float k = {1}, float one = {1}> { y = Mul(x, %s) }"
    verify(model % "k", model % "one")
    np.savez(tmp_path / "a.inputs.npz", x=1.0, k=2.0)
    verify(model % "k", model % "one", verdict="failed")


@pytest.mark.parametrize(
    ("arrays", "reason"),
    [
        ({"z": LARGE}, 'has nothing for input "x"'),
        ({"x": LARGE.T}, 'has float[4,2] for input "x", which is float[N,4]'),
    ],
)
def test_data_that_does_not_fit(verify, tmp_path, arrays, reason):
    np.savez(tmp_path / "a.inputs.npz", **arrays)
    assert reason in verify(OPEN, verdict="not verified")["reason"]


def test_unreadable_data_is_an_error(onnxmill, tmp_path):
    model, data = save(tmp_path / "a.onnx", OPEN), tmp_path / "data.npz"

    def error():
        message = onnxmill("verify", model, model, "--data", data, status=1).stderr
        assert f"cannot read the verification data in {data}" in message
        return message

    assert "No such file" in error()
    data.write_text("not an archive")
    assert "Not a zip archive" in error()
    np.savez(data, x=np.array([None]))
    assert "pickled" in error()
    np.save(tmp_path / "x.npy", LARGE)
    for length, cause in [(5, "not a NumPy array"), (30, "cut short"), (-4, "do not fit its shape")]:
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr("x.npy", (tmp_path / "x.npy").read_bytes()[:length])
        assert cause in error()
    for stated_size, cause in [(2**31 + 1, "the limit is 2 GiB"), (16, 'array "x"')]:
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(tmp_path / "x.npy", "x.npy")
            archive.getinfo("x.npy").file_size = stated_size
        assert cause in error()
