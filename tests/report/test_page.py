"""The HTML report, in a real browser."""

import shutil

import onnx
import pytest
from report.browser import Browser

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed; on Debian: apt-get install chromium")

NAMES = "tr.model td:first-child"
HEADER = '<ir_version: 10, opset_import: ["": 21, "acme": 1]> g (float[2] t0) => '
CUSTOM = HEADER + "(float[2] y) { y = acme.Frob(t0) }"


def chain(length):
    return HEADER + f"(float[2] t{length}) {{ {' '.join(f't{i + 1} = Sin(t{i})' for i in range(length))} }}"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(CHROMIUM, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, bench):
    """Runs a pipeline, by default `minimal`, and opens the page, which must raise no error and fetch nothing."""
    path = bench.root / "page.html"

    def run_and_open(*flags, status=0, pipeline=None):
        bench.run(pipeline, "--html", path, *flags, status=status)
        browser.open(path)
        return browser

    yield run_and_open
    browser.evaluate("0")
    assert browser.seen("Runtime.exceptionThrown") == []
    assert browser.seen("Log.entryAdded") == []
    assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [path.as_uri()]


@pytest.fixture
def page(bench, show):
    bench.add("folds.onnx")
    bench.add("long.onnx", chain(12))
    bench.add("short.onnx", chain(2))
    bench.add("z_broken.onnx", b"\xff" * 64)
    return show(status=1)


def test_totals_and_failures_come_first(page, bench):
    assert page.each("#totals .card", "e.innerText.split('\\n')")[:2] == [
        ["Models", "4", "1 failed, 3 ok"],
        ["Nodes of 3 outputs", "−21.1%", "19 → 15"],
    ]
    broken = bench.report["models"][-1]
    assert page.each("#failures li", "e.checkVisibility() && e.textContent") == [
        f"{broken['input']}: {broken['error']}"
    ]
    assert page.each(NAMES) == ["z_broken.onnx", "folds.onnx", "long.onnx", "short.onnx"]


def test_columns_sort_as_numbers_in_both_directions(page):
    page.click("th button", "Nodes in")
    assert page.each(NAMES) == ["short.onnx", "folds.onnx", "long.onnx", "z_broken.onnx"]
    page.click("th button", "Nodes in")
    assert page.each(NAMES) == ["long.onnx", "folds.onnx", "short.onnx", "z_broken.onnx"]
    assert page.each("th[aria-sort=descending]") == ["Nodes in"]


def test_filters(page):
    page.type("#search", "SIN")
    assert page.each(NAMES) == ["long.onnx", "short.onnx"]
    page.type("#search", "sin lon")
    assert (page.each(NAMES), page.each("#count")) == (["long.onnx"], ["1 of 4"])
    page.type("#search", " ")
    page.each("#show", "(e.value = 'Status: failed', e.dispatchEvent(new Event('change')))")
    assert page.each(NAMES) == ["z_broken.onnx"]


def test_a_row_opens_to_charts_of_operators_and_passes(page):
    page.click(NAMES, "folds.onnx")
    operators, passes = page.each(".details .chart", "[...e.querySelectorAll('span')].map((s) => s.textContent)")
    assert operators[:4] == ["Add", "1 → 1", "Constant", "1 → 0"]
    assert {"fold_constants", "lift_constants"} <= set(passes[::2])
    add_before, add_after, constant_before, constant_after = page.each(".details .bar", "e.offsetWidth")[:4]
    assert add_before == add_after == constant_before > 100
    assert constant_after == 0
    page.click(NAMES, "folds.onnx")
    assert page.each(".details") == []


def test_verdicts(bench, show):
    bench.add("custom.onnx", CUSTOM)
    bench.add("plain.onnx")
    page = show("--verify")
    assert page.each("tr.model td:nth-child(3)") == ["not verified", "passed"]
    assert ["Verified", "1 of 2", "1 not verified, 1 passed"] in page.each("#totals .card", "e.innerText.split('\\n')")
    page.click(NAMES, "custom.onnx")
    assert bench.report["models"][0]["verification"]["reason"] in page.each(".details dd")
    page.click(NAMES, "plain.onnx")
    assert page.each(".details table td") == ["y", "matches", "0.00", "1.000000", "0.00", "0.00"]


def test_figures_of_a_lossy_conversion(bench, show):
    header = '<ir_version: 10, opset_import: ["": 21]>'
    bench.add(
        "m.onnx",
        header
        + "g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 5}> { p = MatMul(x, w)  y = Softmax(p) }",
    )
    page = show("--verify", pipeline="version: 1\npasses: [convert_float16]")
    verdict = bench.report["models"][0]["verification"]
    assert float(*page.each("tr.model td:nth-child(4)")) == pytest.approx(
        verdict["outputs"][0]["relative_error"], rel=0.01
    )
    page.click(NAMES, "m.onnx")
    assert {"Top-1 agreement", "KL divergence"} < set(page.each(".details table th"))
    assert "100.0%" in page.each(".details table td")
    assert f"in ONNX Runtime {verdict['runtime']}" in page.each(".details h3")[0]


def test_weights_that_were_not_quantized_are_listed(bench, show):
    bench.add("m.onnx", HEADER + "(float[2] y) <float[2,2] w = {1, 2, 3, 5}> { [layer] y = MatMul(t0, w) }")
    page = show(pipeline="passes: [quantize]")
    page.click(NAMES, "m.onnx")
    assert page.each(".details table td") == ["layer", "w", "float", "it is too small to gain"]


def test_rules_are_counted_by_name(bench, show):
    rules = bench.root / "rules.yaml"
    rules.write_text('rules: [{name: swap, match: "(x) => (y) { y = Sin(x) }", replace: "(x) => (y) { y = Cos(x) }"}]')
    bench.add("long.onnx", chain(12))
    bench.add("short.onnx", chain(2))
    page = show(pipeline=f"passes: [{{apply_rules: {{file: {rules}}}}}]")
    page.click(NAMES, "short.onnx")
    assert page.each(".charts .card:last-child span") == ["swap", "14 times", "swap", "2 times"]


def test_details_fit_a_narrow_window(page):
    page.evaluate("void (document.body.style.width = '360px')")
    page.click(NAMES, "z_broken.onnx")
    (table,), (window,) = page.each("#models", "e.offsetWidth"), page.each(".scroller", "e.clientWidth")
    assert table > window > max(page.each(".details dl", "e.offsetWidth"))


def test_names_stay_text(bench, show):
    markup = "</script><!--<script><b id=made>&amp;/* page.js */"
    model = onnx.parser.parse_model(CUSTOM)
    model.graph.node[0].op_type = markup
    bench.add("<b id=made>&lt;.onnx", model)
    bench.add("<i id=made>.onnx", b"\xff" * 64)
    page = show(status=1)
    page.click(NAMES, "<b id=made>&lt;.onnx")
    assert page.each(".details .chart .name")[0] == f"acme::{markup}"
    assert page.each("#made") == []


def test_a_large_zoo_is_shown_a_part_at_a_time(bench, show):
    model = bench.add("0.onnx").read_bytes()
    for index in range(1, 250):
        bench.add(f"{index}.onnx", model)
    page = show()
    assert len(page.each(NAMES)) == 200
    page.click("#more", "Show more (50 left)")
    assert len(set(page.each(NAMES))) == 250
    assert page.each("#more", "e.checkVisibility()") == page.each("#failures", "e.checkVisibility()") == [False]


def test_a_dry_run_has_a_page_too(bench, show):
    bench.add()
    page = show("--dry-run")
    page.click(NAMES, "m.onnx")
    assert page.each("tr.model td")[:2] == ["m.onnx", "planned"]
    assert str(bench.out / "m.onnx") in page.each(".details dd")
