"""`chart`, on made-up results."""

import re
from xml.etree import ElementTree

import pytest
from made_up import entry, failed, inference, write_results


@pytest.fixture
def series(tmp_path):
    runs = [
        [entry("pass/steady/1"), entry("pass/slowed/1"), entry("pass/gap/1")],
        [entry("pass/steady/1", machine=2), entry("pass/slowed/1", machine=2), failed("pass/gap/1")],
        [entry("pass/steady/1"), entry("pass/slowed/1", 2), entry("pass/gap/1"), entry("pass/<late>&/1")],
    ]
    return [write_results(tmp_path / f"run{index}.json", run) for index, run in enumerate(runs)]


def test_each_subject_has_a_chart(bench, series, tmp_path):
    bench("chart", *series, "-o", tmp_path / "chart.svg")
    panels = {
        group.find("*[@class='subject']").text: group
        for group in ElementTree.parse(tmp_path / "chart.svg").findall("{*}g")
    }
    assert list(panels) == ["pass/steady", "pass/slowed", "pass/gap", "pass/<late>&"]

    def line(subject):
        return re.findall(r"([ML])([\d.]+) ([\d.]+)", panels[subject].find("*[@class='line']").get("d"))

    def tips(subject, kind):
        return [mark[0].text for mark in panels[subject].findall(f"*[@class='{kind}']")]

    assert tips("pass/steady", "run") == [f"run{index}: 10.0 us per node" for index in range(3)]
    assert tips("pass/steady", "regression") == []
    assert tips("pass/slowed", "regression") == ["run2: 20.0 us per node"]
    first, second, third = (float(y) for _, _, y in line("pass/slowed"))
    assert first == second > third
    assert [command for command, _, _ in line("pass/gap")] == ["M", "M"]
    assert line("pass/<late>&")[0][1] == line("pass/steady")[2][1]


def test_inference_has_a_chart_for_each_figure(bench, tmp_path):
    runs = [inference("a", 1, 4096, y=0), inference("a", 0.5, 1024, machine=2, y=0.02)]
    files = [write_results(tmp_path / f"run{index}.json", [run]) for index, run in enumerate(runs)]
    bench("chart", *files, "-o", tmp_path / "chart.svg")
    marks = {
        group.find("*[@class='subject']").text: [(mark.get("class"), mark[0].text) for mark in group if len(mark)]
        for group in ElementTree.parse(tmp_path / "chart.svg").findall("{*}g")
    }
    assert marks == {
        "inference/main: latency": [("run", "run0: 1.00x the original's"), ("run", "run1: 0.50x the original's")],
        "inference/main: size": [("run", "run0: 4.0 KiB"), ("run", "run1: 1.0 KiB")],
        "inference/main: error": [("run", "run0: 0"), ("regression", "run1: 0.02")],
    }
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "chart.svg").read_text())


def test_the_page_stands_alone(bench, series, tmp_path):
    write_results(series[0], [entry("pass/steady/1")], label="<script>v1")
    bench("chart", *series, "-o", tmp_path / "chart.html")
    page = (tmp_path / "chart.html").read_text()
    assert page.count("<svg") == 4
    assert "&lt;script&gt;v1" in page
    assert not re.search("<script|src=|href=|url[(]", page)


def test_one_run_is_enough(bench, series, tmp_path):
    bench("chart", series[0], "-o", tmp_path / "chart.svg")
    text = (tmp_path / "chart.svg").read_text()
    assert text.count("<circle") == 3
    assert "nan" not in text


def test_mistakes_write_nothing(bench, series, tmp_path):
    assert "must end in .html or .svg" in bench("chart", series[0], "-o", series[1], status=2).stderr
    broken = write_results(tmp_path / "broken.json", [failed("load/a")])
    assert "nothing to draw" in bench("chart", broken, "-o", tmp_path / "chart.svg", status=2).stderr
    assert "cannot read" in bench("chart", tmp_path / "none.json", "-o", tmp_path / "chart.svg", status=2).stderr
    assert not (tmp_path / "chart.svg").exists()
