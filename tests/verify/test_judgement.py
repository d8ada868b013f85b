"""Errors are weighed against the signal and the original's noise, in the arithmetic that the model is used with."""

import numpy as np
import onnx
import pytest

from .models import parse

SIGNAL = np.random.default_rng(0).standard_normal((256, 64))
LOSSY = "--allow", "precision"


@pytest.fixture
def giving(tmp_path):
    """Saves a model that gives the array, computed in that type."""

    def save(array, kind=np.float32, name="y"):
        model = parse(f"g () => (float[] {name}) {{ {name} = Cast<to = 1>(c) }}")
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array, kind), "c"))
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.onnx"
        onnx.save(model, path)
        return path

    return save


def changed(where, factor):
    array = SIGNAL.copy()
    array[where] *= factor
    return array


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_error_is_weighed_against_the_signal(verify, giving, scale):
    verify(giving(scale * SIGNAL), giving(scale * (SIGNAL + 2e-5)))
    assert (
        "relative error of 0.0001"
        in verify(giving(scale * SIGNAL), giving(scale * SIGNAL * 1.0001), verdict="failed")["reason"]
    )


def test_one_wrong_element_is_not_lost_among_many(verify, giving):
    assert (
        "1 of 16384 elements, first at [0,6]"
        in verify(giving(SIGNAL), giving(changed((0, 6), 1.002)), verdict="failed")["reason"]
    )


def test_small_columns_are_not_hidden_by_large_ones(verify, giving):
    boxes_and_scores = changed(np.s_[:, :4], 1000)
    wrong = boxes_and_scores.copy()
    wrong[7, 9] += 0.01
    verify(giving(boxes_and_scores), giving(wrong), verdict="failed")


def test_float16_may_be_off_in_an_element_but_not_in_a_row(verify, giving):
    off = SIGNAL.copy()
    off[3, 3] += 0.2
    off[9, np.abs(SIGNAL[9]).argmin()] += 0.7
    verify(giving(SIGNAL), giving(off, np.float16), *LOSSY)
    off[9, 0] += 5
    verify(giving(SIGNAL), giving(off, np.float16), *LOSSY, verdict="failed")
    result = verify(giving(SIGNAL), giving(changed(200, 1.3), np.float16), *LOSSY, verdict="failed")
    assert "in the row that starts at [200,0]" in result["reason"]


# The angle is large, so regrouping the product changes the result by a thousandth, as any rounding of it does.
ANGLE = (
    "g (float[N,64] x) => (float[N,64] y) <float a = {%s}, float b = {%s}> { p = Mul(x, a)  q = Mul(p, b)  y = Sin(q) }"
)


def test_noise_of_the_original_excuses_as_much_and_no_more(verify):
    (output,) = verify(ANGLE % (70, 110), ANGLE % (7700, 1))["outputs"]
    assert 5e-5 < output["relative_error"] < 4 * output["noise"]
    verify(ANGLE % (70, 110), ANGLE % (7700.1, 1), verdict="failed")


def test_noise_is_found_without_floating_inputs(verify, tmp_path):
    paths = []
    for factors in [(70, 110), (7700, 1)]:
        model = parse(
            (ANGLE % factors).replace("float[N,64] x", "int64[N] i").replace("{ p =", "{ x = Gather(t, i)  p =")
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(SIGNAL.astype(np.float32), "t"))
        onnx.save(model, path := tmp_path / f"{factors[0]}.onnx")
        paths.append(path)
    assert verify(*paths)["outputs"][0]["noise"] > 1e-4


def test_chaotic_output_is_not_verified(verify):
    assert "is unstable" in verify(ANGLE % (7e4, 1.1e4), ANGLE % (7.7e8, 1), verdict="not verified")["reason"]


def test_stable_part_of_an_output_is_still_compared(verify):
    model = """g (float[N,64] x) => (float[N,128] y) <float a = {%s}, float b = {%s}, float c = {%s}> {
        p = Mul(x, a)  q = Mul(p, b)  wild = Sin(q)  tame = Mul(x, c)  y = Concat<axis = 1>(wild, tame) }"""
    verify(model % (7e4, 1.1e4, 1), model % (7.7e8, 1, 1))
    verify(model % (7e4, 1.1e4, 1), model % (7.7e8, 1, 1.01), verdict="failed")


PLAIN = "g (float[N,8] x) => (float[N,8] y) { y = Identity(x) }"


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        ("a = Mul(h, k)  b = Mul(a, k)  c = Div(b, k)  r = Div(c, k)", "failed"),  # Overflows.
        ("a = Add(h, k)  r = Sub(a, k)", "failed"),  # Rounds to halves.
        ("a = Mul(h, k)  r = Div(a, k)", "passed"),
    ],
)
@pytest.mark.parametrize("place", ["main", "branch", "function"])
def test_float16_is_really_rounded(verify, steps, verdict, place):
    steps = f"f = Constant<value_float = 1000.0>()  k = Cast<to = 10>(f)  {steps}"
    branch = f"b () => (float16[N,8] r) {{ {steps} }}"
    body = {
        "main": f"{steps}  s = Identity(r)",
        "branch": f"t = Constant<value = bool {{1}}>()  s = If(t) <then_branch = {branch}, else_branch = {branch}>",
        "function": "s = example.Steps(h)",
    }[place]
    model = f"g (float[N,8] x) => (float[N,8] y) {{ h = Cast<to = 10>(x)  {body}  y = Cast<to = 1>(s) }}"
    if place == "function":
        model += f'<domain: "example", opset_import: ["": 21]> Steps (h) => (r) {{ {steps} }}'
    verify(PLAIN, model, *LOSSY, verdict=verdict)


def test_fault_that_only_the_runtimes_optimizations_show(verify):
    """They believe the declared length of `kept`, which is stale."""
    model = """g (float[N] x) => (float[3] kept, int64[1] n) <float t = {0.5}> { m = Greater(x, t)  %s }"""
    original = model % "k = Compress(x, m)  kept = Identity(k)  n = Shape(k)"
    result = verify(original, model % "kept = Compress(x, m)  n = Shape(kept)", verdict="failed")
    assert result["reason"].endswith("with the runtime's optimizations on")


class TestRandomDraws:
    MODEL = "g (float[N,32] x) => (float[N,32] y) { %s }"

    @pytest.mark.parametrize(
        "draw",
        ["RandomNormalLike<mean = %s>(x)", "RandomUniformLike<low = %s>(x)", "RandomNormal<mean = %s, shape = [32]>()"],
    )
    def test_both_models_get_the_same(self, verify, draw):
        original = self.MODEL % f"r = {draw % 0.25}  y = Add(x, r)"
        verify(original, self.MODEL % f"noise = {draw % 0.25}  y = Add(noise, x)")
        verify(original, self.MODEL % f"r = {draw % 0.26}  y = Add(x, r)", verdict="failed")

    def test_two_operators_draw_differently(self, verify):
        two = self.MODEL % "a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Mul(a, b)"
        verify(two, self.MODEL % "b = RandomNormalLike(x)  a = RandomNormalLike(x)  y = Mul(a, b)")
        verify(two, self.MODEL % "a = RandomNormalLike(x)  y = Mul(a, a)", verdict="failed")


class TestLimits:
    NOISY = SIGNAL + 0.05 * np.random.default_rng(1).standard_normal(SIGNAL.shape)

    @pytest.fixture
    def pair(self, giving):
        return giving(SIGNAL, name="logits"), giving(self.NOISY, name="logits")

    def test_figures(self, verify, pair):
        result = verify(*pair, "--max-error", "0.1")
        p, q = (np.exp(x) / np.exp(x).sum(1, keepdims=True) for x in (SIGNAL, self.NOISY))
        (output,) = result["outputs"]
        assert result["lossy"]
        assert output["relative_error"] == pytest.approx(np.linalg.norm(self.NOISY - SIGNAL) / np.linalg.norm(SIGNAL))
        assert output["top1_agreement"] == pytest.approx((SIGNAL.argmax(1) == self.NOISY.argmax(1)).mean())
        assert output["kl_divergence"] == pytest.approx((p * np.log(p / q)).sum(1).mean(), rel=1e-4)

    @pytest.mark.parametrize(
        ("flag", "met", "broken", "words"),
        [
            ("--min-cosine", 0.99, 0.9999, "cosine similarity"),
            ("--min-top1", 0.8, 0.99, "top-1 agreement"),
            ("--max-kl", 0.01, 0.0001, "KL divergence"),
        ],
    )
    def test_each_limit(self, verify, pair, flag, met, broken, words):
        verify(*pair, "--max-error", "0.1", flag, met)
        assert words in verify(*pair, "--max-error", "0.1", flag, broken, verdict="failed")["reason"]

    def test_noise_does_not_excuse_a_limit_of_the_users(self, verify):
        assert (
            "`max_error`"
            in verify(ANGLE % (70, 110), ANGLE % (7700, 1), "--max-error", "1e-4", verdict="failed")["reason"]
        )

    def test_limit_that_applies_to_nothing_is_not_silent(self, verify, giving):
        assert "no output holds scores" in verify(giving([1]), None, "--max-kl", "1", verdict="not verified")["reason"]


def test_other_precision_is_pointed_out(verify):
    for half in (
        PLAIN.replace("float", "float16"),
        PLAIN.replace("y = Identity(x)", "h = Cast<to = 10>(x)  y = Cast<to = 1>(h)"),
    ):
        assert verify(PLAIN, half, verdict="failed")["reason"].endswith("which --allow precision accepts")
    assert "--allow" not in verify(PLAIN, PLAIN.replace("Identity", "Neg"), verdict="failed")["reason"]


def test_changed_fixed_axis_is_not_verified(verify):
    other = PLAIN.replace("8", "9")
    assert "no input fits both" in verify(PLAIN, other, "--allow", "shapes", verdict="not verified")["reason"]
    verify(PLAIN, other, verdict="failed")


def test_float16_constant_that_a_branch_gives_tells_the_precision(verify):
    branch = "b () => (%s[1] c) <%s[1] c = {%s}> {}"
    model = (
        "g (bool p) => (float[1] y) {{ d = If(p) <then_branch = {0}, else_branch = {0}>  y = Cast<to = 1>(d) }}".format
    )
    half = int(np.float16(0.1).view(np.uint16))
    verify(model(branch % ("float", "float", 0.1)), model(branch % ("float16", "float16", half)), *LOSSY)


def test_output_that_is_dwarfed_by_chaotic_ones_confirms_nothing(verify, tmp_path):
    model = """g (float[64] x) => (float[64] y) <float a = {%s}, float b = {%s}, float c = {%s}> {
        p = Mul(x, a)  q = Mul(p, b)  s = Sin(q)  y = Mul(s, c) }"""
    for number, scale in enumerate([1, 1, 1e-15]):
        np.savez(tmp_path / f"a.inputs.{number}.npz", x=scale * SIGNAL[number])
    verify(model % (7e4, 1.1e4, 1), model % (7.7e8, 1, 1.05), verdict="not verified")


def test_stable_part_is_weighed_against_its_own_size(verify):
    model = """g (float[N,64] x) => (float[N,128] y) <float a = {%s}, float b = {%s}, float c = {%s}> {
        p = Mul(x, a)  q = Mul(p, b)  wild = Sin(q)  quiet = Mul(x, c)  y = Concat<axis = 1>(wild, quiet) }"""
    verify(model % (7e4, 1.1e4, 1e-2), model % (7.7e8, 1, 1.0003e-2), verdict="failed")


def test_narrow_integer_weights_count_as_quantized(verify):
    original = "g (float[N,2] x) => (float[N,2] y) <float[2] w = {1.01, 1.98}> { y = Mul(x, w) }"
    quantized = "g (float[N,2] x) => (float[N,2] y) <int8[2] q = {1, 2}> { w = Cast<to = 1>(q)  y = Mul(x, w) }"
    assert "--allow precision" in verify(original, quantized, verdict="failed")["reason"]
    verify(original, quantized, *LOSSY)
