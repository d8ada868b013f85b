import dataclasses
from pathlib import Path

import onnx
import pytest

from .campaign import Campaign
from .generate import OPSETS, generate
from .judge import judge
from .motifs import MOTIFS
from .reduce import reduce

SEEDS = range(500)


def faults(campaign, cases):
    findings = zip(cases, campaign.check(cases), strict=True)
    return [(case.seed, finding) for case, finding in findings if finding and not finding.unusable]


def pipeline(tmp_path, passes):
    path = tmp_path / "pipeline.yaml"
    path.write_text(f"version: 1\npasses: [{passes}]")
    return ["-p", path]


@pytest.fixture(scope="module")
def cases():
    return [generate(seed) for seed in SEEDS]


def test_default_pipeline(onnxmill, cases):
    findings = zip(cases, Campaign(onnxmill.path).check(cases), strict=True)
    assert [(case.seed, finding) for case, finding in findings if finding] == []


def test_every_pattern_fires(onnxmill):
    """Each motif has graphs of its own here, at an opset that has every operator to fuse into."""
    campaign = Campaign(onnxmill.path)
    names = [motif.build.__name__ for motif in MOTIFS for _ in range(10 * motif.weight)]
    models = [generate(seed, [name]).model.SerializeToString() for seed, name in enumerate(names)]
    campaign.optimize(models, "--check-each", count_patterns=True)
    assert len(campaign.patterns) > 50
    assert [pattern for pattern, count in campaign.patterns.items() if count == 0] == []


def test_seed_decides_the_graph(cases):
    assert [generate(seed).model for seed in SEEDS[:20]] == [case.model for case in cases[:20]]
    assert {case.model.opset_import[0].version for case in cases} == set(OPSETS)


def test_wrong_pass_is_found_and_reduced(onnxmill, tmp_path):
    tool = Path(onnxmill.path).with_name("onnxmill-with-wrong-pass")
    campaign = Campaign(tool, pipeline(tmp_path, "mistake_relu_for_abs"))
    cases = [generate(seed, ["clamps"]) for seed in range(20)]
    seed, finding = faults(campaign, cases)[0]
    assert finding.kind == "wrong"
    reduced, _ = reduce(campaign, cases[seed], finding)
    assert [node.op_type for node in reduced.model.graph.node if node.op_type != "Constant"] == ["Relu"]


def test_unsettled_pipeline_is_found(onnxmill, cases, tmp_path):
    campaign = Campaign(onnxmill.path, pipeline(tmp_path, "eliminate_common_subexpressions, merge_constants"))
    assert {finding.kind for _, finding in faults(campaign, cases[:100])} == {"not settled"}


def test_crash_of_the_runtime_costs_one_case(cases):
    crashing = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g () => (int32[1] y) <int32[1] a = {-2147483648}, int32[1] b = {-1}> { y = Div(a, b) }""")
    bad = dataclasses.replace(cases[0], model=crashing, feeds=[{}])
    findings = judge([(case, case.model.SerializeToString()) for case in (cases[1], bad, cases[2])])
    assert [finding and finding.detail for finding in findings] == [None, "the runtime crashed", None]
