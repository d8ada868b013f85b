"""What counts as the same results."""

import numpy as np
import onnx
import pytest

from .models import RELU, save


def constant(values, kind="float"):
    count = len(values.split(","))
    return f"g () => ({kind}[{count}] y) <{kind}[{count}] c = {{{values}}}> {{ y = Identity(c) }}"


def test_equivalent_spellings_pass(verify):
    result = verify(RELU, "g (float[N,4] x) => (float[N,4] y) <float zero = {0}> { y = Max(x, zero) }")
    assert result["samples"] == 3
    assert [(output["name"], output["max_absolute_error"]) for output in result["outputs"]] == [("y", 0)]


def test_changed_weight_is_caught(verify):
    layer = "g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, %s}> { y = MatMul(x, w) }"
    assert 'output "y" differs' in verify(layer % "4", layer % "4.05", verdict="failed")["reason"]


def test_swapped_outputs_are_caught(verify):
    model = "g (float[N] x) => (float[N] %s, float[N] %s) { %s = Sin(x)  %s = Cos(x) }"
    original = model % tuple("pqpq")
    swapped_values = verify(original, model % tuple("pqqp"), verdict="failed")
    assert [output["matches"] for output in swapped_values["outputs"]] == [False, False]
    assert verify(original, model % tuple("qppq"), verdict="failed")["reason"] == 'output 0 is "q" instead of "p"'


@pytest.mark.parametrize("size", [1, 2, 3])
def test_axis_frozen_inside_the_graph_is_caught(verify, size):
    model = "g (float[N,4] x) => (float[?,?] y) <int64[2] s = {%s}> { y = Reshape(x, s) }"
    verify(model % "-1, 4", model % f"{size}, -1", verdict="failed")


def test_axis_frozen_in_the_interface_is_caught(verify):
    result = verify(RELU, RELU.replace("N", "2"), verdict="failed")
    assert result["reason"] == 'input "x" is float[2,4] instead of float[N,4]'


def test_mix_up_of_two_axes_is_caught(verify):
    model = "g (float[N,A,B] x) => (int64[1] y) { y = Shape<start = %d, end = %d>(x) }"
    verify(model % (1, 2), model % (2, 3), verdict="failed")


def test_figures(verify):
    want, got = np.array([3, 4, 0]), np.array([3, 2, 1])
    (output,) = verify(constant("3, 4, 0"), constant("3, 2, 1"), verdict="failed")["outputs"]
    assert (output["max_absolute_error"], output["max_relative_error"]) == (2, 0.5)
    assert output["cosine_similarity"] == pytest.approx(want @ got / np.linalg.norm(want) / np.linalg.norm(got))


@pytest.mark.parametrize(
    ("want", "got", "verdict"),
    [
        ("1, nan, inf", "1, nan, inf", "passed"),
        ("1, 0.0", "1, -0.0", "passed"),
        ("1, nan", "nan, 1", "failed"),
        ("1, nan", "1, 0", "failed"),
        ("1, inf", "1, -inf", "failed"),
        ("1, inf", "1, 3.4e38", "failed"),
        ("1, -3e38, -3e38", "1.1, -3e38, -3e38", "failed"),
        ("nan, nan", "nan, nan", "not verified"),
    ],
)
def test_special_values(verify, want, got, verdict):
    verify(constant(want), constant(got), verdict=verdict)


def test_types_and_shapes_count(verify):
    assert (
        "is double[1] instead of float[1]" in verify(constant("1"), constant("1", "double"), verdict="failed")["reason"]
    )
    assert "is float[2] instead of float[1]" in verify(constant("1"), constant("1, 1"), verdict="failed")["reason"]


def test_integers_and_strings_are_exact(verify):
    verify(constant(str(2**60), "int64"), constant(str(2**60 + 1), "int64"), "--rtol", "1", verdict="failed")
    verify(constant('"a", "b"', "string"))
    verify(constant('"a", "b"', "string"), constant('"a", "c"', "string"), verdict="failed")


@pytest.mark.parametrize(
    ("kind", "within", "beyond"), [("double", 5e-7, 1e-5), ("float", 3e-5, 2e-4), ("float16", 5e-3, 5e-2)]
)
def test_tolerance_follows_the_type(verify, kind, within, beyond):
    model = f"g ({kind}[8] x) => ({kind}[8] y) <double c = {{%.9f}}> {{ f = CastLike(c, x)  y = Mul(x, f) }}"
    verify(model % 1, model % (1 + within))
    verify(model % 1, model % (1 + beyond), verdict="failed")


def test_tolerances_can_be_set(verify):
    pair = constant("100"), constant("101")
    verify(*pair, "--rtol", "0.011", "--atol", "0")
    verify(*pair, "--rtol", "0", "--atol", "1")
    verify(*pair, "--rtol", "0.004", "--atol", "0.5", verdict="failed")


def test_coarse_arithmetic_excuses_only_what_comes_after_it(verify):
    model = """g (float[8] x) => (float[8] coarse, float[8] fine) <float c = {%s}> {
        fine = Mul(x, c)  half = Cast<to = 10>(fine)  coarse = Cast<to = 1>(half) }"""
    outputs = verify(model % "1", model % "1.005", verdict="failed")["outputs"]
    assert [output["matches"] for output in outputs] == [True, False]


@pytest.mark.parametrize(("widened_first", "verdict"), [(False, "passed"), (True, "failed")])
def test_weights_tell_the_precision(verify, widened_first, verdict):
    steps = "w = Cast<to = 1>(t)  y = Gather(w, i)" if widened_first else "h = Gather(t, i)  y = Cast<to = 1>(h)"
    model = "g (int64[4] i) => (float[4] y) <float16[1] t = {%d}> { %s }"
    one = int(np.float16(1).view(np.uint16))
    verify(model % (one, steps), model % (one + 4, steps), verdict=verdict)
    verify(model % (one, steps), model % (one + 4, steps), "--allow", "precision")


def test_sequences_and_maps(verify):
    items = "g (seq(float[2]) s, float[2] x) => (seq(float[2]) y) { t = %s(x)  y = SequenceInsert(s, t) }"
    verify(items % "Abs")
    assert "(item 3) differs" in verify(items % "Abs", items % "Neg", verdict="failed")["reason"]
    maps = """<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>
        g (map(int64, float) m) => (seq(map(int64, float)) y) {
            row = ai.onnx.ml.DictVectorizer<int64_vocabulary = [0, 1]>(m)
            y = ai.onnx.ml.ZipMap<classlabels_int64s = [%s]>(row) }"""
    verify(maps % "7, 8")
    assert "(values) differs" in verify(maps % "7, 8", maps % "8, 7", verdict="failed")["reason"]


def test_model_that_the_runtime_rejects_fails(verify):
    broken = "g (float[N,4] x) => (float[N,4] y) <int64 c = {1}> { y = Add(x, c) }"
    assert "cannot load the new model" in verify(RELU, broken, verdict="failed")["reason"]


def test_missing_output_fails(verify):
    both = "g (float[N,4] x) => (float[N,4] y, float[N,4] z) { y = Relu(x)  z = Neg(x) }"
    assert verify(both, RELU, verdict="failed")["reason"] == 'output "z" is missing'


def test_text_for_people(onnxmill, tmp_path):
    a, b = save(tmp_path / "a.onnx", constant("1, 2")), save(tmp_path / "b.onnx", constant("1, 4"))
    assert onnxmill("verify", a, a).stdout.endswith("passed on 3 sets of inputs\n")
    lines = onnxmill("verify", a, b, status=1).stdout.splitlines()
    assert lines[1].split() == ["y", "2", "0.89", "0.976187", "0", "differs"]
    assert lines[-1].startswith('failed: output "y" differs in 1 of 2 elements, first at [1] with 4 instead of 2')


def test_text_models(verify, tmp_path):
    path = tmp_path / "model.onnxtxt"
    path.write_text(onnx.printer.to_text(onnx.load(save(tmp_path / "model.onnx", RELU))))
    verify(path, RELU)


class TestIntendedChanges:
    def test_shapes(self, verify):
        assert verify(RELU, RELU.replace("N", "7"), "--allow", "shapes")["samples"] == 3
        verify(RELU.replace("N", "7"), RELU)
        wrong = RELU.replace("N", "7").replace("Relu", "Abs")
        assert "x float[7,4]" in verify(RELU, wrong, "--allow", "shapes", verdict="failed")["reason"]

    def test_names(self, verify):
        model = "g (float[2] {0}, float[2] {1}) => (float[2] {2}) {{ {2} = Sub({3}, {4}) }}".format
        verify(model(*"abyab"), model(*"bazba"), verdict="failed")
        verify(model(*"abyab"), model(*"bazba"), "--allow", "names")
        verify(model(*"abyab"), model(*"bazab"), "--allow", "names", verdict="failed")

    def test_precision(self, verify):
        verify(RELU, RELU.replace("float", "float16"), verdict="failed")
        verify(RELU, RELU.replace("float", "float16"), "--allow", "precision")
        pair = (
            constant("1"),
            "g () => (float[1] y) <float[1] c = {1.005}> { h = Cast<to = 10>(c)  y = Cast<to = 1>(h) }",
        )
        verify(*pair, verdict="failed")
        verify(*pair, "--allow", "precision")

    def test_extent(self, verify):
        whole = "g (float[N] x) => (float[N] y) { a = Sin(x)  b = Neg(a)  y = Abs(b) }"
        part = "g (float[N] a) => (float[N] %s) { %s = %s(a) }"
        verify(whole, part % ("b", "b", "Neg"), "--allow", "extent")
        verify(whole, part % ("b", "b", "Abs"), "--allow", "extent", verdict="failed")
        verify(whole, part % ("c", "c", "Neg"), "--allow", "extent", verdict="not verified")
