"""The summary, the JSON report, merging, the trace, and progress."""

import fcntl
import itertools
import json
import os
import pty
import re
import struct
import subprocess
import termios

import onnx
import pytest
from workbench import FOLDABLE

BROKEN = b"\xff" * 64
TWO_OUTPUTS = """
stages:
  clean: {passes: [eliminate_dead_code], output: "{name}"}
  folded: {from: clean, passes: [{include: minimal}], output: "folded/{name}"}
"""
CUSTOM = '<ir_version: 10, opset_import: ["": 21, "acme": 1]> g (float[2] x) => (float[2] y) { y = acme.Frob(x) }'


def rows(text):
    return [re.split(r"  +", line) for line in text.split("\n\n")[0].splitlines()]


def test_the_summary_is_a_table_and_totals(bench):
    source = bench.add()
    bench.add("bad.onnx", BROKEN)
    result = bench.run(None, status=1)
    heading, bad, good = rows(result.stdout)
    assert heading == ["Model", "Status", "Nodes in", "Nodes out", "Change", "Size in", "Size out", "Time"]
    assert bad[:2] == ["bad.onnx", "failed"]
    sizes = [f"{path.stat().st_size} B" for path in (source, bench.out / "m.onnx")]
    assert good[:7] == ["m.onnx", "ok", "5", "1", "-80.0%", *sizes]
    assert re.search(r"^2 models in .*: 1 ok, 1 failed\nNodes 5 -> 1 \(-80.0%\)", result.stdout, re.MULTILINE)


def test_a_broken_model_gets_one_line_however_many_outputs_it_has(bench):
    path = bench.add("bad.onnx", BROKEN)
    result = bench.run(TWO_OUTPUTS, status=1)
    error = bench.report["models"][0]["error"]
    assert [line for line in result.stderr.splitlines() if "bad.onnx" in line] == [f"error: {path}: {error}"]
    assert [row[:3] for row in rows(result.stdout)[1:]] == [
        ["bad.onnx", name, "failed"] for name in ("clean", "folded")
    ]


def test_quiet_prints_only_failures(bench):
    bench.add()
    result = bench.run("passes: []\nkeep: {nodes: [gone]}", "-q")
    assert (result.stdout, result.stderr) == ("", "")
    bench.add("bad.onnx", BROKEN)
    result = bench.run(None, "-q", status=1)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1


def test_what_is_up_to_date_is_listed_only_on_request(bench):
    bench.add()
    bench.run(None)
    assert re.match(r"1 model in .*: 1 up to date\n", bench.run(None).stdout)
    assert rows(bench.run(None, "-v").stdout)[1][:4] == ["m.onnx", "up to date", "5", "1"]


def test_a_dry_run_lists_the_outputs(bench):
    bench.add()
    row = rows(bench.run(None, "--dry-run").stdout)[1]
    assert (row[:2], row[-1]) == (["m.onnx", "planned"], str(bench.out / "m.onnx"))


def test_a_warning_that_many_models_share_is_cut_short(bench):
    for index in range(6):
        bench.add(f"{index}.onnx")
    yaml = "passes: []\nkeep: {nodes: [gone]}"
    errors = bench.run(yaml).stderr
    assert errors.count('"gone"') == 4
    assert "3 more models" in errors
    assert bench.run(yaml, "-v").stderr.count('"gone"') == 6


def test_the_json_report(bench, onnxmill):
    source = bench.add()
    bench.add("bad.onnx", BROKEN)
    bench.run(TWO_OUTPUTS, status=1)
    report = bench.report
    assert (report["version"], report["tool_version"]) == (1, onnxmill("--version").stdout.split()[1])
    assert [(entry["name"], entry["stage"], entry["status"]) for entry in report["models"]] == [
        ("bad.onnx", "clean", "failed"),
        ("bad.onnx", "folded", "failed"),
        ("m.onnx", "clean", "ok"),
        ("m.onnx", "folded", "ok"),
    ]
    bad, _, clean, folded = report["models"]
    assert bad.keys() == folded.keys()
    assert (bad["nodes_in"], bad["nodes_out"], bad["operators_out"], bad["passes"]) == (None, None, None, [])

    output = bench.out / "folded/m.onnx"
    expected = {
        "input": str(source),
        "output": str(output),
        "error": None,
        "warnings": [],
        "verification": None,
        "nodes_in": 5,
        "nodes_out": 1,
        "bytes_in": source.stat().st_size,
        "bytes_out": output.stat().st_size,
        "operators_in": {"Add": 1, "Constant": 1, "Neg": 1, "Relu": 1, "Tanh": 1},
        "operators_out": {"Add": 1},
    }
    assert {key: folded[key] for key in expected} == expected
    passes = {each["name"]: each for each in folded["passes"]}
    assert list(passes) == ["eliminate_dead_code", "hide_mismatches_in_subgraphs", "lift_constants", "fold_constants"]
    assert passes["eliminate_dead_code"]["runs"] == 2
    assert passes["lift_constants"]["changes"] == 1
    assert 0 < sum(each["seconds"] for each in folded["passes"]) <= folded["seconds"]

    expected = {"models": 2, "outputs": 4, "ok": 2, "failed": 2, "nodes_in": 10, "nodes_out": clean["nodes_out"] + 1}
    assert {key: report["summary"][key] for key in expected} == expected


def test_not_verified_is_never_shown_as_passed(bench):
    bench.add()
    custom = bench.add("custom.onnx", CUSTOM)
    result = bench.run(None, "--verify")
    assert [row[-1] for row in rows(result.stdout)] == ["Verification", "not verified", "passed"]
    assert "Verification: 1 passed, 1 not verified" in result.stdout

    unverified, passed = (entry["verification"] for entry in bench.report["models"])
    assert f"warning: {custom}: not verified: {unverified['reason']}" in result.stderr
    assert passed["outputs"] == [
        {
            "name": "y",
            "matches": True,
            "max_absolute_error": 0,
            "max_relative_error": 0,
            "cosine_similarity": pytest.approx(1),
            "relative_error": 0,
            "noise": None,
            "top1_agreement": None,
            "kl_divergence": None,
        }
    ]
    assert bench.report["summary"]["verification"] == {"passed": 1, "failed": 0, "not_verified": 1}


def test_odd_names_stay_text(bench, onnxmill):
    odd = '\x1b[31m"\\\n\u202e</script>é'
    model = onnx.parser.parse_model(CUSTOM)
    model.graph.node[0].op_type = odd
    model.graph.input[0].name = model.graph.node[0].input[0] = odd
    name = odd.replace("/", "") + ".onnx"
    path = bench.add(name, model)
    bench.add(os.fsdecode(b"latin\xe9.onnx"), BROKEN)
    trace = bench.root / "trace.json"
    result = bench.run("passes: []\nkeep: {nodes: [gone]}", "-v", "--trace", trace, status=1)

    for text in (result.stdout, result.stderr, onnxmill("inspect", path).stdout):
        assert all(line.isprintable() for line in text.split("\n"))
        assert r'\x1b[31m"\\x0a\u202e' in text
    assert r"latin\xe9.onnx" in result.stderr
    entry, broken = bench.report["models"]
    assert (entry["name"], entry["operators_in"]) == (name, {f"acme::{odd}": 1})
    assert broken["name"] == "latin\ufffd.onnx"
    assert str(path) in [event["args"].get("model") for event in json.loads(trace.read_text())["traceEvents"]]


@pytest.mark.parametrize(
    ("flag", "name", "message"),
    [
        ("--trace", "models", "not a folder"),
        ("--html", "models/m.onnx", "the name of a model"),
        ("--html", "pipeline.yaml/page.html", "pipeline.yaml is not a folder"),
        ("--trace", "report.json", "another report has the same path"),
    ],
)
def test_a_report_that_has_nowhere_to_go_is_refused_before_the_work(bench, flag, name, message):
    bench.add()
    assert message in bench.run("passes: []", flag, bench.root / name, status=2).stderr
    assert not bench.out.exists()


@pytest.mark.parametrize("flag", ["--html", "--trace"])
def test_a_report_that_fails_late_costs_only_itself(bench, flag):
    bench.add()
    result = bench.run(None, flag, "/dev/full", status=1)
    assert "No space left" in result.stderr
    assert "1 ok" in result.stdout
    assert bench.report["summary"]["ok"] == 1


def test_merging_one_report_gives_it_back(bench, onnxmill):
    bench.add()
    bench.add("bad.onnx", BROKEN)
    bench.add("custom.onnx", CUSTOM)
    (bench.models / "config.json").write_text("{}")
    run = bench.run(TWO_OUTPUTS + "keep: {nodes: [gone]}", "--verify", "--copy-extra", status=1)
    merged = bench.root / "merged.json"
    result = onnxmill("report", bench.report_path, "-o", merged, status=1)
    assert merged.read_text() == bench.report_path.read_text()
    assert [row[:5] for row in rows(result.stdout)] == [row[:5] for row in rows(run.stdout)]


def test_shards_merge_into_the_report_of_one_run(bench, onnxmill):
    def without_times(report):
        return [{**entry, "seconds": None, "passes": len(entry["passes"])} for entry in report["models"]]

    for index in range(12):
        bench.add(f"{index}.onnx")
    parts = []
    for shard in (3, 1, 2):
        bench.run(TWO_OUTPUTS, "--shard", f"{shard}/3", "--no-state")
        parts.append(bench.report_path.rename(bench.root / f"{shard}.json"))
    merged = bench.root / "merged.json"
    assert "12 models, 24 outputs" in onnxmill("report", *parts, "-o", merged).stdout
    bench.run(TWO_OUTPUTS, "--no-state")
    assert without_times(json.loads(merged.read_text())) == without_times(bench.report)


def test_a_later_report_replaces_an_earlier_failure(bench, onnxmill):
    bench.add(model=BROKEN)
    bench.run(None, status=1)
    first = bench.report_path.rename(bench.root / "first.json")
    bench.add(model=FOLDABLE)
    bench.run(None)
    assert ": 1 ok\n" in onnxmill("report", first, bench.report_path).stdout
    assert ": 1 failed\n" in onnxmill("report", bench.report_path, first, status=1).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 1, "models": [', "unexpected end of input"),
        ("[1]", "it needs `version`"),
        ('{"version": 2, "summary": {}, "models": []}', "its version is 2"),
        ('{"version": 1, "summary": {}, "models": [{"path": "a"}]}', "'input' not found"),
        ('{"version": 1, "summary": {}, "models": [{"input": "a", "status": "fine"}]}', 'unknown status "fine"'),
    ],
)
def test_what_is_not_a_report_is_named(onnxmill, tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    error = onnxmill("report", tmp_path / "r.json", status=2).stderr
    assert "r.json is not a report" in error
    assert message in error


def test_the_trace_has_every_stage_and_pass_nested_by_thread(bench):
    paths = [str(bench.add(f"{index}.onnx")) for index in range(4)]
    trace = bench.root / "new/trace.json"
    bench.run(TWO_OUTPUTS, "--trace", trace, "-j", "2")
    events = json.loads(trace.read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {span["tid"] for span in spans} == {event["tid"] for event in events if event["name"] == "thread_name"}
    for path in paths:
        own = [span for span in spans if span["args"]["model"] == path]
        assert {span["name"] for span in own if span["cat"] == "stage"} == {"clean", "folded"}
        assert sum(span["cat"] == "pass" for span in own) == 6
    for a, b in itertools.permutations(spans, 2):
        if a["tid"] == b["tid"] and a["ts"] < b["ts"] < a["ts"] + a["dur"]:
            assert b["ts"] + b["dur"] <= a["ts"] + a["dur"]


def run_on_terminal(bench, columns=80, **environment):
    primary, secondary = pty.openpty()
    fcntl.ioctl(secondary, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    command = [bench.onnxmill.path, "run", bench.models, "-o", bench.out, "-p", "minimal"]
    subprocess.run(command, stdout=secondary, stderr=secondary, env=environment, check=True, timeout=60)
    os.close(secondary)
    chunks = []
    with pytest.raises(OSError):  # How the end of a terminal shows.
        while True:
            chunks.append(os.read(primary, 65536))
    os.close(primary)
    return b"".join(chunks).decode()


@pytest.mark.parametrize("columns", [20, 80])
def test_a_terminal_gets_colour_and_a_bar_that_fits_and_goes_away(bench, columns):
    bench.add()
    _, *bars, summary = run_on_terminal(bench, columns).split("\r\x1b[K")
    assert re.match(r"\[ +\] 0/1 model", bars[0])
    assert all(len(re.sub(r"\x1b\[\d+m", "", bar)) < columns for bar in bars)
    assert summary.startswith("\x1b[1mModel")
    assert "\x1b[32mok" in summary


@pytest.mark.parametrize("environment", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_a_terminal_can_ask_for_plain_text(bench, environment):
    bench.add()
    screen = run_on_terminal(bench, **environment)
    assert "\x1b" not in screen
    assert screen.startswith("[  0%] 0/1 model")


def test_elsewhere_progress_is_plain_lines_on_standard_error(bench):
    bench.add()
    result = bench.run(None)
    assert result.stderr.startswith("[  0%] 0/1 model")
    assert not re.search("[\x1b\r]", result.stdout + result.stderr)
