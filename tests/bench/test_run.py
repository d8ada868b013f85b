"""Running the benchmarks. Each runs once, and no time is asserted."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from consumers import ROOT, TWO_STAGES, rule_that_uses, write, write_model

ONCE = "--repetitions=1"
PASSES = re.findall(r"^ONNXMILL_PASS\(\w+, (\w+)\)", (ROOT / "toolkit/passes/passes.def").read_text(), re.MULTILINE)
PIPELINES = [path.stem for path in (ROOT / "pipelines").glob("*.yaml") if "calibrated" not in path.stem]


def by_name(path):
    return {f"{item['subject']}/{item['input']}": item for item in json.loads(path.read_text())["benchmarks"]}


@pytest.fixture
def results(bench, tmp_path):
    def call(*flags, tool=bench, status=0, **variables):
        done = tool(ONCE, *flags, "-o", tmp_path / "out.json", status=status, env=os.environ | variables)
        return by_name(tmp_path / "out.json"), done

    return call


@pytest.fixture(scope="module")
def generated(bench, tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "all.json"
    done = bench(ONCE, "-o", path)
    return json.loads(path.read_text()), done.stdout


def test_everything_has_a_benchmark_and_a_complexity(generated):
    document, table = generated
    subjects = {"load", "save", *(f"pass/{name}" for name in PASSES), *(f"pipeline/{name}" for name in PIPELINES)}
    assert (document["format"], document["version"]) == ("onnxmill-bench", 1)
    assert set(document["exponents"]) == subjects
    assert set(re.findall(r"^(\S+) .* n\^-?\d", table, re.MULTILINE)) == subjects
    for item in document["benchmarks"]:
        assert item["nodes_in"] >= int(item["input"])
        assert item["bytes_in"] > item["nodes_in"]
        assert item["nodes_per_second"] == pytest.approx(item["nodes_in"] / item["seconds"][0], rel=1e-3)
        assert item["bytes_per_second"] == pytest.approx(item["bytes_in"] / item["seconds"][0], rel=1e-3)


def test_the_exponent_is_the_slope_of_time_over_nodes(generated):
    document, _ = generated
    for subject, exponent in document["exponents"].items():
        items = [item for item in document["benchmarks"] if item["subject"] == subject]
        times = [item["seconds"][0] for item in items]
        slope = np.polyfit(np.log([item["nodes_in"] for item in items]), np.log(times), 1)[0]
        assert exponent == pytest.approx(slope, abs=1e-3)


def test_the_changes_grow_with_the_graph(generated):
    """A conversion may count one change for a whole model."""
    changes = {}
    for item in generated[0]["benchmarks"]:
        if "changes" in item:
            changes.setdefault(item["subject"], []).append(item["changes"])
    constant = {subject for subject, counts in changes.items() if counts[-1] < 4 * counts[0]}
    assert constant <= {f"pass/{name}" for name in PASSES[PASSES.index("convert_opset") :]}


def test_a_new_pass_needs_only_its_record(results, planted):
    found, _ = results("--filter=cancel_negations", "--sizes=40,4e2", tool=planted, PLANT_NEW="1")
    figures = {name: (item["nodes_in"], item["nodes_out"], item["changes"]) for name, item in found.items()}
    assert figures == {"pass/cancel_negations/40": (40, 20, 10), "pass/cancel_negations/400": (400, 200, 100)}


@pytest.mark.parametrize(("variable", "message"), [("PLANT_IDLE", "does not fire"), ("PLANT_CRASH", "died: Killed")])
def test_a_faulty_pass_fails_alone(results, planted, variable, message):
    flags = ["--filter=fuse_?ish", "--filter=fuse_pad", "--sizes=20"]
    found, done = results(*flags, tool=planted, status=1, **{variable: "fuse_pad"})
    assert re.search(f"pass/fuse_pad/20: .*{message}", done.stderr)
    assert {name: "error" in item for name, item in found.items()} == {
        "pass/fuse_pad/20": True,
        "pass/fuse_mish/20": False,
    }


def test_a_clock_that_stands_still_does_not_end_the_run(results, planted):
    found, _ = results("--filter=fuse_pad", "--sizes=20", tool=planted, PLANT_STALL="1")
    assert found["pass/fuse_pad/20"]["calibration"][0] > 0


def test_models_give_the_figures_of_a_real_run(results, onnxmill, tmp_path):
    models = ROOT / "examples/models"
    found, _ = results("--models", models)
    onnxmill("run", models, "-o", tmp_path / "out", "--report", tmp_path / "report.json")
    for model in json.loads((tmp_path / "report.json").read_text())["models"]:
        name = Path(model["input"]).name
        pipeline = found[f"pipeline/default/{name}"]
        for key in ("nodes_in", "nodes_out", "bytes_in"):
            assert pipeline[key] == model[key]
        assert found[f"load/{name}"]["bytes_in"] == model["bytes_in"]
        assert found[f"save/{name}"]["nodes_in"] == model["nodes_out"]
        if not (models / f"{name}.data").exists():  # A model holds its side file's name, which differs here.
            assert found[f"save/{name}"]["bytes_in"] == model["bytes_out"]
        for used in model["passes"]:
            assert found[f"pass/{used['name']}/{name}"]["changes"] == used["changes"]
            fired = {pattern: count for pattern, count in used.get("patterns", {}).items() if count}
            assert found[f"pass/{used['name']}/{name}"].get("patterns", {}) == fired
        untimed = {each for each in PASSES if f"pass/{each}/{name}" not in found}
        assert untimed == {"apply_rules", "convert_opset", "extract", "freeze_inputs", "rename", "set_input_shapes"}


def test_a_pipeline_with_stages_overrides_and_flags(results, tmp_path):
    write_model(tmp_path / "zoo/a.onnx")
    write_model(tmp_path / "zoo/special/a.onnx", external=True)
    write(tmp_path / "two.yaml", TWO_STAGES + "overrides: [{match: special/**, skip: [fold_constants]}]")
    flags = ["--models", tmp_path / "zoo", "--pipeline", tmp_path / "two.yaml", "--filter=pipeline"]
    nodes = {name: item["nodes_out"] for name, item in results(*flags)[0].items()}
    assert nodes == {"pipeline/two/a.onnx": 2 + 1, "pipeline/two/special/a.onnx": 2 + 2}
    assert results(*flags, "--skip=fold_constants")[0]["pipeline/two/a.onnx"]["nodes_out"] == 2 + 2


def test_a_bad_model_costs_only_itself(results, tmp_path):
    write_model(tmp_path / "zoo/good.onnx")
    shutil.copy(tmp_path / "zoo/good.onnx", os.fsencode(tmp_path / "zoo") + b"/odd \xff.onnx")
    write(tmp_path / "zoo/empty.onnx", "")
    found, done = results("--models", tmp_path / "zoo", status=1)
    assert done.stderr == "error: load/empty.onnx: the file is empty\n"
    assert {item["input"] for item in found.values() if "error" in item} == {"empty.onnx"}
    assert {"pass/fold_constants/good.onnx", "save/odd \\xff.onnx"} <= found.keys()


def test_repetitions_and_filters(bench, tmp_path):
    write_model(tmp_path / "a.onnx")
    flags = ["--models", tmp_path / "a.onnx", "--filter=fold_constants", "--filter=save"]
    names = ["pass/fold_constants/a.onnx", "save/a.onnx"]
    assert bench(*flags, "--list").stdout.split() == names
    bench(*flags, "--repetitions=3", "-o", tmp_path / "out.json")
    assert {name: len(item["seconds"]) for name, item in by_name(tmp_path / "out.json").items()} == dict.fromkeys(
        names, 3
    )


def test_a_baseline_is_recorded_checked_and_kept_from_failures(bench, tmp_path):
    write_model(tmp_path / "zoo/a.onnx")
    baseline = tmp_path / "new folder/baseline.json"
    flags = [ONCE, "--models", tmp_path / "zoo", "--baseline", baseline]
    assert "no baseline" in bench(*flags, status=2).stderr
    bench(*flags, "--update")
    recorded = baseline.read_text()
    assert "No regression" in bench(*flags).stdout
    assert "regression: pipeline/default: more nodes" in bench(*flags, "--skip=fold_constants", status=1).stdout
    assert "would replace the baseline" in bench(*flags, "-o", baseline, status=2).stderr
    write(tmp_path / "zoo/empty.onnx", "")
    assert "stays as it was" in bench(*flags, "--update", status=1).stderr
    assert baseline.read_text() == recorded


@pytest.mark.parametrize("describes_its_pipeline", [True, False])
def test_passes_are_not_compared_across_pipelines(bench, tmp_path, describes_its_pipeline):
    baseline = tmp_path / "base.json"
    flags = [ONCE, "--models", ROOT / "examples/models/distilbert_ts17.onnx", "--baseline", baseline]
    bench(*flags, "--update")
    assert "pipelines differ" not in bench(*flags).stdout
    if not describes_its_pipeline:
        baseline.write_text(json.dumps({k: v for k, v in json.loads(baseline.read_text()).items() if k != "pipelines"}))
    table = re.sub(" +", " ", bench(*flags, "--skip=fold_shapes", status=1).stdout)
    assert re.search(r"^The pipelines differ: .* has lost fold_shapes\.$", table, re.MULTILINE)
    assert "\npass/fold_shapes left the pipeline\n" in table
    assert "\npass/fold_constants in another pipeline\n" in table
    assert re.findall("^regression: (.*)", table, re.MULTILINE) == ["pipeline/default: more nodes"]


def test_rules_count_by_name(bench, tmp_path):
    write_model(tmp_path / "a.onnx")
    write(tmp_path / "p.yaml", "passes: [{apply_rules: {file: house.yaml}}]")
    write(tmp_path / "house.yaml", rule_that_uses("Sum"))
    flags = [ONCE, "--models", tmp_path / "a.onnx", "-p", tmp_path / "p.yaml", "--baseline", tmp_path / "base.json"]
    assert re.search(
        r"^pass/apply_rules .*\n  pattern spell_add +1$", bench(*flags, "--update", "-v").stdout, re.MULTILINE
    )
    assert by_name(tmp_path / "base.json")["pass/apply_rules/a.onnx"]["patterns"] == {"spell_add": 1}

    write(tmp_path / "house.yaml", rule_that_uses("Sum").replace("Add(", "Mul("))
    table = bench(*flags).stdout
    assert re.search("pattern spell_add +changes: 1 -> 0", table)
    assert "pipeline/p has the same passes, but another order, option, file or target" in table


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--modles x", 'did you mean "--models"'),
        ("comprae", 'did you mean "compare"'),
        ("--models nowhere", "cannot read nowhere"),
        ("--models a/m.onnx --models b/m.onnx", "would both be named m.onnx"),
        ("--models a --sizes 10", "does not go with --models"),
        ("--models a -o a/m.onnx", "not replaced"),
        ("-o a", "is a folder"),
        ("--sizes 10,0", "--sizes: expected a number from 1"),
        ("--repetitions 0", "--repetitions: expected a number from 1"),
        ("--threshold=-1", "expected a percentage"),
        ("--filter load --filter nothing", "--filter nothing matches no benchmark"),
        ("--pipeline defualt", '"default"'),
        ("--inference", "needs --models"),
        ("--update", "needs --baseline"),
    ],
)
def test_wrong_usage(bench, tmp_path, flags, message):
    write_model(tmp_path / "a/m.onnx")
    write_model(tmp_path / "b/m.onnx")
    assert message in bench(*flags.split(), cwd=tmp_path, status=2).stderr


def test_an_interrupted_run_leaves_nothing(bench, tmp_path):
    command = [bench.path, "--repetitions=1000", "-o", tmp_path / "out.json"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        while not any(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_the_manual_names_every_flag(bench):
    manual = (ROOT / "docs/benchmarks.md").read_text()
    help_text = "".join(bench("help", command).stdout for command in ("run", "compare", "chart"))
    assert [flag for flag in set(re.findall(r"--[a-z-]+", help_text)) if flag not in manual] == []
