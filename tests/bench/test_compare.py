"""`compare`, on made-up results. Nothing here is timed."""

import json
import re

import numpy as np
import pytest
from made_up import STEADY, entry, failed, inference, noisy_suite, write_results

OTHERS = [entry(f"pass/other{index}/1") for index in range(8)]


@pytest.fixture
def compare(bench, tmp_path):
    def call(base, new, *flags, status):
        files = write_results(tmp_path / "base.json", base), write_results(tmp_path / "new.json", new)
        return bench("compare", *files, *flags, status=status)

    return call


def regressions(done):
    return re.findall(r"^regression: (.*)", done.stdout, re.MULTILINE)


def row(done, name):
    return next(" ".join(line.split()) for line in done.stdout.splitlines() if line.split()[:1] == [name])


def test_a_slowdown_is_named(compare):
    done = compare([entry("pass/a/1"), *OTHERS], [entry("pass/a/1", 1.3), *OTHERS], status=1)
    assert regressions(done) == ["pass/a: +30.0% time"]
    assert row(done, "pass/a") == "pass/a 1.00 ms 1.30 ms +30.0% <0.001 50 SLOWER"
    assert row(done, "pass/other0") == "pass/other0 1.00 ms 1.00 ms +0.0% 50"


def test_a_speedup_is_no_regression(compare):
    done = compare([entry("pass/a/1")], [entry("pass/a/1", 0.5)], status=0)
    assert row(done, "pass/a").endswith("faster")
    assert "No regression." in done.stdout


@pytest.mark.parametrize(
    ("factor", "flags", "status"),
    [
        (1.12, [], 0),
        (1.18, [], 1),
        (1.12, ["--threshold=10"], 1),
        (1.3, ["--threshold=40%"], 0),
        (1.04, ["--threshold=1"], 1),
    ],
)
def test_a_significant_slowdown_must_pass_the_threshold(compare, factor, flags, status):
    compare([entry("pass/a/1")], [entry("pass/a/1", factor)], *flags, status=status)


def test_a_large_slowdown_must_be_significant(compare):
    wild = [0.4, 0.5, 0.6, 0.8, 1, 1, 1.3, 1.6, 2, 2.5]
    done = compare([entry("pass/a/1", times=wild)], [entry("pass/a/1", 1.4, wild)], status=0)
    assert row(done, "pass/a").endswith("unclear")


@pytest.mark.parametrize("count", [5, 6, 10, 13])
def test_the_chance_is_that_of_yuens_test(compare, count):
    """The density of Student's t is integrated here, where the tool sums a series."""
    random = np.random.default_rng(count)
    base, new = random.lognormal(0, 0.1, count), random.lognormal(0, 0.2, count)

    def trimmed(times):
        logs = np.sort(np.log(times))
        middle = logs[count // 5 : count - count // 5]
        kept = len(middle)
        return middle.mean(), np.clip(logs, middle[0], middle[-1]).var() * count / (kept * (kept - 1)), kept - 1

    (mean_a, variance_a, freedom_a), (mean_b, variance_b, freedom_b) = trimmed(base), trimmed(new)
    freedom = int((variance_a + variance_b) ** 2 / (variance_a**2 / freedom_a + variance_b**2 / freedom_b))
    t = 2.2
    factor = 1.05 * np.exp(t * np.sqrt(variance_a + variance_b) + mean_a - mean_b)
    angles = np.linspace(-np.pi / 2, np.pi / 2, 200_001)
    density = np.cos(angles) ** (freedom - 1)
    tail = density[np.sqrt(freedom) * np.tan(angles) > t].sum() / density.sum()

    done = compare([entry("pass/a/1", times=base)], [entry("pass/a/1", factor, new)], "--threshold=5", status=0)
    tests = 3  # The benchmark, its subject and the whole.
    assert float(row(done, "pass/a").split()[6]) == pytest.approx(tests * tail, abs=0.001)


def test_more_benchmarks_need_more_evidence(compare):
    times = [0.85, 0.9, 0.93, 0.96, 1, 1, 1.04, 1.07, 1.1, 1.15]
    base, new = entry("pass/a/1", times=times), entry("pass/a/1", 1.4, times)
    compare([base], [new], status=1)
    many = [entry(f"pass/other{index}/1") for index in range(200)]
    compare([base, *many], [new, *many], status=0)


def test_a_benchmark_that_scatters_must_prove_more(compare):
    def verdict(scatter, factor):
        times = np.exp(scatter * np.linspace(-2, 2, 100))
        done = compare([entry("pass/a/1", times=times)], [entry("pass/a/1", factor, times)], status=None)
        return row(done, "pass/a").split()[-1]

    assert [verdict(0.02, 1.17), verdict(0.08, 1.17), verdict(0.08, 1.3)] == ["SLOWER", "unclear", "SLOWER"]


def test_outliers_neither_raise_an_alarm_nor_hide_one(compare):
    disturbed = [9, 7, *STEADY[2:]]
    compare([entry("pass/a/1")], [entry("pass/a/1", times=disturbed)], status=0)
    compare([entry("pass/a/1", times=disturbed)], [entry("pass/a/1", 1.3)], status=1)


def test_the_speed_of_the_machine_is_taken_out(compare):
    done = compare([entry("pass/a/1")], [entry("pass/a/1", machine=1.6)], status=0)
    assert "The machine itself took +60.0% time" in done.stdout
    compare([entry("pass/a/1", machine=1.6)], [entry("pass/a/1", 1.3)], status=1)


def test_a_large_change_of_the_machine_asks_for_a_larger_slowdown(compare):
    done = compare([entry("pass/a/1")], [entry("pass/a/1", 1.18, machine=1.6)], status=0)
    assert row(done, "pass/a").endswith("unclear")


def test_noise_in_single_calibrations_neither_raises_an_alarm_nor_hides_one(compare):
    random = np.random.default_rng(2)

    def suite(slow):
        entries = noisy_suite(random, 0.03, slow)
        for item in entries:
            item["calibration"] = list(item["calibration"] * random.lognormal(random.normal(0, 0.2), 0.3, 10))
        return entries

    assert [line.split(":")[0] for line in regressions(compare(suite(None), suite(7), status=1))] == ["pass/p7"]


def test_a_small_drift_of_all_subjects_is_not_held_against_one(compare):
    def suite(own, shared):
        return [entry("pass/a/1", own * shared), *(entry(f"pass/other{index}/1", shared) for index in range(8))]

    compare(suite(1, 1), suite(1.12, 1.04), status=0)
    assert regressions(compare(suite(1, 1), suite(1, 1.18), status=1)) == ["overall: +18.0% time"]
    assert len(regressions(compare(suite(1, 1), suite(1, 1.3), status=1))) == 10


def test_a_slowdown_at_one_size_is_seen(compare):
    def sizes(factor):
        return [entry("pass/a/small", factor), entry("pass/a/large", 100)]

    assert regressions(compare(sizes(1), sizes(2), status=1)) == ["pass/a: +100.0% time on small"]


def test_the_sizes_of_generated_graphs_count_alike(bench, tmp_path):
    def results(name, factor):
        entries = [entry("pass/a/10", factor), entry("pass/a/1000", 100)]
        return write_results(tmp_path / name, entries, inputs="generated")

    assert "pass/a: +100.0% time" in regressions(bench("compare", results("a", 1), results("b", 4), status=1))


def test_a_slowdown_below_the_resolution_counts_only_in_the_sum(compare):
    def models(count, factor):
        return [entry(f"pass/a/{index}", 0.01 * factor) for index in range(count)]

    compare(models(1, 1), models(1, 1.5), status=0)
    assert "pass/a: +50.0% time" in regressions(compare(models(20, 1), models(20, 1.5), status=1))


def test_noise_alone_raises_no_alarm_and_a_slow_pass_does(compare):
    random = np.random.default_rng(0)
    statuses = [
        compare(noisy_suite(random, 0.15), noisy_suite(random, 0.15), status=None).returncode for _ in range(20)
    ]
    assert statuses == [0] * 20
    done = compare(noisy_suite(random, 0.05), noisy_suite(random, 0.05, slow=7), status=1)
    assert [line.split(":")[0] for line in regressions(done)] == ["pass/p7"]


def test_a_slowdown_of_everything_is_seen_through_heavy_noise(compare):
    random = np.random.default_rng(1)
    done = compare(noisy_suite(random, 0.4), noisy_suite(random, 0.4, everything=1.25), status=1)
    assert regressions(done)[-1].startswith("overall: +2")


def test_few_repetitions_judge_nodes_but_no_time(compare):
    base = [entry("pass/a/1", times=[1] * 4)]
    assert "Times are not judged" in compare(base, [entry("pass/a/1", 9)], status=0).stdout
    compare(base, [entry("pass/a/1", times=[1], nodes_out=51)], status=1)


def test_more_nodes_on_one_model_are_not_made_up_for_by_another(compare):
    base = [entry("pipeline/p/a"), entry("pipeline/p/b")]
    done = compare(base, [entry("pipeline/p/a", nodes_out=51), entry("pipeline/p/b", nodes_out=10)], status=1)
    assert regressions(done) == ["pipeline/p: more nodes"]
    assert row(done, "pipeline/p/a").endswith("50 -> 51 MORE NODES")
    assert "fewer nodes" in compare(base, [entry("pipeline/p/a", nodes_out=49), base[1]], status=0).stdout


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({"machine": 3}, []),
        ({"latency": 1.3}, ["+30.0% time"]),
        ({"size": 1009}, []),
        ({"size": 1020}, ["larger"]),
        ({"size": 500, "scores": 0.02}, ["more error"]),
        ({"scores": 0.011, "boxes": 9e-6}, []),
        ({"scores": 0.001, "boxes": 1e-4}, ["more error"]),
    ],
)
def test_latency_size_and_the_error_of_each_output_are_judged(compare, change, faults):
    errors = {"scores": 0.01, "boxes": 0}
    done = compare([inference("a", **errors)], [inference("a", **errors | change)], status=len(faults))
    assert regressions(done) == [f"inference/main: {fault}" for fault in faults]
    assert "The machine itself" not in done.stdout


def test_the_output_whose_error_grew_is_named(compare):
    done = compare([inference("a", scores=0.01, boxes=0.01)], [inference("a", scores=0.01, boxes=0.03)], status=1)
    assert row(done, "inference/main/a").endswith("MORE ERROR")
    assert row(done, "output") == "output boxes 0.01 -> 0.03"


def test_what_cannot_be_compared_is_listed_and_is_no_regression(compare):
    base = [entry("pass/gone/1"), entry("load/a"), entry("load/b"), failed("load/bad"), failed("load/mended")]
    new = [entry("pass/new/1"), entry("load/a"), entry("load/b", 9, nodes_in=900, nodes_out=450), entry("load/c", 9)]
    done = compare(base, [*new, failed("load/bad"), entry("load/mended")], status=0)
    assert row(done, "load") == "load 1.00 ms 1.00 ms +0.0% 50"
    for name, remark in {
        "pass/gone": "missing",
        "pass/new": "added",
        "load/b": "another input: 900 nodes, not 100",
        "load/c": "added",
        "load/bad": "still fails: it broke",
        "load/mended": "no longer fails",
    }.items():
        assert row(done, name) == f"{name} {remark}"
    assert "Compared 1 benchmark, and left out 6" in done.stdout


def test_a_new_failure_is_a_regression(compare):
    done = compare([entry("load/a")], [failed("load/a")], status=1)
    assert regressions(done) == ["load: fails"]
    assert row(done, "load/a") == "load/a fails: it broke"


def test_runs_with_nothing_in_common_are_an_error(compare):
    assert "in common" in compare([entry("load/a")], [entry("load/b")], status=2).stderr
    assert "in common" in compare([], [], status=2).stderr


def test_another_processor_gets_a_warning(bench, tmp_path):
    files = [write_results(tmp_path / f"{name}.json", [entry("load/a")], processor=name) for name in ("old", "new")]
    assert 'different processors, "old" and "new"' in bench("compare", *files).stderr


def changed(**fields):
    return json.dumps({"format": "onnxmill-bench", "version": 1, "repetitions": 10, "benchmarks": []} | fields)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read"),
        ("", "the file is empty"),
        (changed()[:40], "it is not JSON: parse error at line 1"),
        ("[" * 100_000, "it is not JSON"),
        ("[1]", "not a result file"),
        ('{"version": 1, "models": []}', "not a result file"),
        (changed(version=2), "format version 2"),
        (changed(repetitions=0), "`repetitions` must be 1 or more"),
        (changed(benchmarks={}), "`benchmarks` must be a list"),
        (changed(benchmarks=[3]), "`subject` is missing"),
        (changed(benchmarks=[entry("load/a")] * 2), "load/a stands twice"),
        (changed(benchmarks=[entry("load/a", nodes_in=-1)]), "load/a: `nodes_in` must be a count"),
        (changed(benchmarks=[entry("load/a", errors={"y": "big"})]), "load/a: `errors` must give each name a number"),
        (changed(pipelines=[{"passes": 3}]), "`passes` must be a list of names"),
        (changed(benchmarks=[entry("load/a", seconds=[1])]), "load/a: `seconds` must hold a positive time for each"),
        (changed(benchmarks=[entry("load/a", calibration=[0] * 10)]), "`calibration` must hold a positive time"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_fault(bench, tmp_path, text, message):
    if text is not None:
        (tmp_path / "bad.json").write_text(text)
    done = bench("compare", write_results(tmp_path / "good.json", [entry("load/a")]), tmp_path / "bad.json", status=2)
    assert "bad.json" in done.stderr
    assert message in done.stderr
    assert done.stdout == ""
