"""Three built-in fusions, written as rules, give the same nodes. ONNXMILL_ZOO names other models than the examples."""

import json
import os
import shutil
from pathlib import Path

import onnx

ROOT = Path(__file__).parents[2]
PIPELINE = """
stages:
  raised:
    passes:
      - convert_opset: {target: 23, or_lower: true}
      - repeat: [inline_functions, lift_constants, merge_constants, eliminate_no_ops, fold_constants, fold_shapes,
                 eliminate_common_subexpressions, merge_casts, eliminate_dead_code]
  built_in: {from: raised, passes: [fuse_gelu, fuse_layer_norm, fuse_rms_norm], output: "built_in/{dir}/{name}"}
  rules: {from: raised, passes: [{apply_rules: {file: RULES}}], output: "rules/{dir}/{name}"}
""".replace("RULES", json.dumps(str(ROOT / "examples/rules/fusions.yaml")))


def nodes_of(path):
    """Each node by its operator, its attributes and the places of the nodes that it reads."""
    nodes = onnx.load(path, load_external_data=False).graph.node
    places = {name: index for index, node in enumerate(nodes) for name in node.output}
    defaults = {("axis", "-1"), ("stash_type", "1")}
    return [
        (
            node.op_type,
            [places.get(name) for name in node.input],
            {(a.name, str(onnx.helper.get_attribute_value(a))) for a in node.attribute if not a.g.node} - defaults,
        )
        for node in nodes
    ]


def test_the_rules_give_the_nodes_of_the_built_in_fusions(bench, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from models import llama

    shutil.copy(Path(__file__).with_name("mixer_functions_ts16.onnx"), bench.models / "mixer.onnx")
    llama.write(bench.models / "llama.onnx", llama.Sizes(layers=2, width=128, inner_width=96, vocabulary=100))
    inputs = [bench.models, os.environ.get("ONNXMILL_ZOO", ROOT / "examples/models")]
    bench.onnxmill("run", *inputs, "-o", bench.out, "-p", bench.write(PIPELINE))

    seen = set()
    for path in (bench.out / "built_in").rglob("*.onnx"):
        nodes = nodes_of(path)
        assert nodes_of(bench.out / "rules" / path.relative_to(bench.out / "built_in")) == nodes, path.name
        seen |= {operator for operator, _, _ in nodes}
    assert seen >= {"Gelu", "LayerNormalization", "RMSNormalization"}
