import dataclasses
import itertools
from pathlib import Path

import onnx
import pytest

from .campaign import Campaign
from .generate import OPSETS, generate
from .judge import judge
from .motifs import MOTIFS
from .reduce import reduce
from .values import F32, F64

SEEDS = range(400)
# It acts on invalid graphs only, which the generator does not make.
MENDS_BROKEN = "hide_mismatches_in_subgraphs"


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
    findings = Campaign(onnxmill.path).check(cases)
    assert [(seed, finding) for seed, finding in enumerate(findings) if finding and not finding.unusable] == []
    assert findings.count(None) >= len(cases) - 2  # The runtime fails on about one original in 2,000.


def test_every_pattern_fires(onnxmill, tmp_path):
    """Each motif gets graphs of its own, in rounds, until no pattern is left that has not fired."""
    campaign = Campaign(onnxmill.path, pipeline(tmp_path, "{include: default}, fuse_rotary_embedding, fuse_attention"))
    recipes = [(motif, dtype) for motif in MOTIFS for dtype in motif.floats if dtype != F64] * 3
    seeds = itertools.count()
    for opset in [24, 13] * 10:
        cases = [generate(next(seeds), [motif.build.__name__], opset, dtype) for motif, dtype in recipes]
        campaign.optimize([case.model.SerializeToString() for case in cases], "--check-each", count_patterns=True)
        idle = [pattern for pattern, count in campaign.patterns.items() if count == 0 and pattern[0] != MENDS_BROKEN]
        if not idle:
            break
    assert len(campaign.patterns) > 50
    assert idle == [], "these patterns need a motif"


def test_fusions_of_onnxruntime(onnxmill, cases):
    """They come last, so a second run may find more to simplify."""
    names = [motif.build.__name__ for motif in MOTIFS if motif.build.__module__.endswith(("tuning", "attention"))]
    demanding = [generate(seed, names, 11 + seed % 12, F32) for seed in range(150)]
    campaign = Campaign(onnxmill.path, ["--target", "onnxruntime"])
    found = faults(campaign, demanding + cases[:50])
    assert [(seed, finding) for seed, finding in found if finding.kind != "not settled"] == []
    fired = {name for (name, _), count in campaign.patterns.items() if count > 0}
    assert fired >= {
        *("gather_early", "look_up_one_hot", "fuse_multi_head_attention", "share_repeated_heads"),
        *("avoid_skip_layer_norm", "absorb_affine_maps", "convolve_along_rows"),
    }


@pytest.mark.parametrize("passes", ["{convert_opset: {target: 11}}", "{include: opset13}", "{include: modern}"])
def test_conversion(onnxmill, cases, tmp_path, passes):
    findings = Campaign(onnxmill.path, pipeline(tmp_path, passes), converts=True).check(cases[:100])
    assert [(seed, finding) for seed, finding in enumerate(findings) if finding and not finding.unusable] == []
    assert findings.count(None) > 85


@pytest.mark.parametrize("passes", ["{include: float16}", "convert_float16"])
def test_float16(onnxmill, cases, tmp_path, passes):
    names = [motif.build.__name__ for motif in MOTIFS if motif.build.__module__.endswith("precision")]
    demanding = [generate(seed, names, 11 + seed % 14, F32) for seed in range(100)]
    findings = Campaign(onnxmill.path, pipeline(tmp_path, passes), float16=True).check(demanding + cases[:50])
    assert [(index, finding) for index, finding in enumerate(findings) if finding and not finding.unusable] == []
    assert findings.count(None) > 135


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


def test_unsettled_pipeline_is_found(onnxmill, tmp_path):
    """Inlining brings Constant nodes that only a second run lifts."""
    campaign = Campaign(onnxmill.path, pipeline(tmp_path, "lift_constants, inline_functions"))
    cases = [generate(seed, ["function"], 21, F32) for seed in range(10)]
    assert {finding.kind for _, finding in faults(campaign, cases)} == {"not settled"}


def test_crash_of_the_runtime_costs_one_case(cases):
    crashing = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g () => (int32[1] y) <int32[1] a = {-2147483648}, int32[1] b = {-1}> { y = Div(a, b) }""")
    bad = dataclasses.replace(cases[0], model=crashing, feeds=[{}])
    findings = judge([(case, case.model.SerializeToString()) for case in (cases[1], bad, cases[2])])
    assert [finding and finding.detail for finding in findings] == [None, "the runtime crashed", None]
