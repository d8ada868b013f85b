"""Runs every `.cases` file: the output must be the expected text, be valid, and give the input's results."""

import json
from pathlib import Path

import onnx
import pytest
import yaml
from passes.case_file import read_cases
from runtime import assert_as_valid, assert_same_results, random_feeds

FOLDER = Path(__file__).parent
CASES = [case for path in sorted(FOLDER.rglob("*.cases")) for case in read_cases(path)]

NO_MATCH = "nothing matches"

# The stages give each case as it was read, as it was rewritten, and the latter in binary for the runtime.
PIPELINE = """version: 1
stages:
  read: {passes: [], output: "read/{stem}.onnxtxt"}
  once: {passes: PASSES, keep: KEEP, output: "once/{stem}.onnxtxt"}
  binary: {from: once, passes: [], output: "binary/{stem}.onnx"}
"""


@pytest.fixture(scope="session")
def outcome_of(onnxmill, tmp_path_factory):
    """Gives a case's folder of outputs and its report entry. Cases of one file and pipeline share a run of the tool."""
    outcomes = {}

    def run_group(case):
        folder = tmp_path_factory.mktemp(case.path.stem)
        group = {f"case{i}": c for i, c in enumerate(CASES) if (c.path, c.pipeline) == (case.path, case.pipeline)}
        for stem, member in group.items():
            (folder / f"{stem}.onnxtxt").write_text(member.model_text)
        passes, keep = case.settings.get("passes", f"[{case.path.stem}]"), case.settings.get("keep", "{}")
        (folder / "pipeline.yaml").write_text(PIPELINE.replace("PASSES", passes).replace("KEEP", keep))
        inputs = [f"{stem}.onnxtxt" for stem in group]
        options = ["-o", "out", "-p", "pipeline.yaml", "--no-state", "--report", "report.json"]
        done = onnxmill("run", *inputs, *options, status=None, cwd=folder)
        assert done.returncode in (0, 1, 2), done.stderr
        entries = json.loads((folder / "report.json").read_text())["models"] if done.returncode < 2 else []
        found = {Path(entry["input"]).stem: entry for entry in entries if entry["stage"] == "once"}
        for stem, member in group.items():
            outcomes[member.path, member.title] = folder / "out", stem, found.get(stem, {"error": done.stderr})

    def get(case):
        if (case.path, case.title) not in outcomes:
            run_group(case)
        return outcomes[case.path, case.title]

    return get


def assert_reasons(case, entry, regenerate):
    """A case that stays for another reason than its author's, such as a typo, would test nothing."""
    given = [reason for record in entry["passes"] for reason in record.get("declined", {})] or [NO_MATCH]
    pinned = case.expectation.split("; ")
    if regenerate and not set(pinned) <= set(given):
        case.store_outcome(f": {'; '.join(dict.fromkeys(given))}")
    else:
        assert set(pinned) <= set(given), f"the reasons are {given}"


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.path.stem}: {case.title}")
def test_case(case, outcome_of, request):
    out, stem, entry = outcome_of(case)
    if case.outcome == "error":
        assert case.expectation in (entry["error"] or "no error")
        return
    assert not entry["error"]
    if "warning" in case.settings:
        assert case.settings["warning"] in "\n".join(entry["warnings"])

    before, after = (case.abridged((out / stage / f"{stem}.onnxtxt").read_text()) for stage in ("read", "once"))
    if case.outcome == "unchanged":
        assert after == before
        assert_reasons(case, entry, request.config.getoption("--regenerate"))
        return
    assert after != before, "nothing changed; if that is right, end the case with `--- unchanged`"
    if request.config.getoption("--regenerate"):
        case.store_outcome(f"\n{after}")
    else:
        assert after == case.expectation

    original, result = onnx.parser.parse_model(case.model_text), onnx.load(out / "binary" / f"{stem}.onnx")
    assert_as_valid(original, result)
    if "not run" not in case.settings:
        assert_same_results(
            original, result, random_feeds(original, yaml.safe_load(case.settings.get("sizes", "null")))
        )
