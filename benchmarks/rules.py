"""Times users' rules: many against few, and three fusions as rules against the built-in passes.

The exit status is 0 if 1,000 rules take at most three times as long as 10, and the fusions at most twice as long.

    ./dev build && ./dev exec python benchmarks/rules.py [--zoo FOLDER]
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parent.parent
NODES = 100_000
UNARY = ["Sin", "Cos", "Tanh", "Erf", "Atan", "Sigmoid", "Softsign", "Elu", "Selu", "Sinh"]
ROWS_OF_OPERATORS = list(itertools.product(UNARY, repeat=4))
RAISE = """passes:
  - convert_opset: {target: 23, or_lower: true}
  - repeat: [inline_functions, lift_constants, merge_constants, eliminate_no_ops, fold_constants, fold_shapes,
             eliminate_common_subexpressions, merge_casts, eliminate_dead_code]
"""


def row_of_operators(number: int) -> str:
    first, second, third, fourth = ROWS_OF_OPERATORS[number]
    return f"a = {first}(x)  b = {second}(a)  c = {third}(b)  d = {fourth}(c)  y = Neg(d)"


def scaling(number: int) -> str:
    return f"c = Constant <value = float {{{number + 2}}}> ()  a = Mul(x, c)  y = Neg(a)"


# For each kind of difference between rules: the nodes from x to y that rule number N matches.
KINDS: dict[str, Callable[[int], str]] = {
    "operators": row_of_operators,
    "constants": scaling,
    "conditions": scaling,
    "attributes": lambda number: f"a = LeakyRelu <alpha = {number}.5> (x)  y = Neg(a)",
    "custom operators": lambda number: f"a = acme.Op{number}(x)  y = Neg(a)",
}


def rule(kind: str, number: int) -> dict[str, str]:
    keys = {"name": f"r{number}", "match": f"(x) => (y) {{ {KINDS[kind](number)} }}"}
    if kind == "conditions":
        keys |= {"match": "(x, c) => (y) { a = Mul(x, c)  y = Neg(a) }", "where": f"value(c) == {number + 2}"}
    return keys | {"replace": "(x) => (y) { y = acme.Fused(x) }"}


def write_graph(path: Path, kind: str) -> None:
    """One piece in ten fits one of the first ten rules. The others come close to all 1,000, and fit none."""
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21, "acme": 1]> g (float[N,4] x0) => (float[N,4] y) {}'
    )
    choice, nodes = random.Random(0), model.graph.node
    for index in itertools.takewhile(lambda _: len(nodes) < NODES, itertools.count()):
        number = choice.randrange(10) if index % 10 == 0 else choice.randrange(1000, 10_000)
        for node in onnx.parser.parse_graph(f"g () => () {{ {KINDS[kind](number)} }}").node:
            for names in (node.input, node.output):
                names[:] = [f"x{index + 1}" if name == "y" else f"{name}{index}" for name in names]
            nodes.append(node)
    model.graph.output[0].name = nodes[-1].output[0]
    onnx.save(model, path)


def best_times(tool: Path, inputs: Path, pipelines: list[str], folder: Path) -> list[tuple[float, float]]:
    """For each pipeline, the least of five times: of the whole command, and of its passes. The pipelines take turns."""
    times: list[list[tuple[float, float]]] = [[] for _ in pipelines]
    for turn, (index, pipeline) in itertools.product(range(5), enumerate(pipelines)):
        (folder / "pipeline.yaml").write_text(pipeline)
        command = [
            tool,
            "run",
            inputs,
            "-o",
            f"{inputs.name}-{index}-{turn}",
            "-p",
            "pipeline.yaml",
            "-j1",
            "--report",
            "r.json",
        ]
        start = time.perf_counter()
        subprocess.run([str(word) for word in command], cwd=folder, check=True, capture_output=True)
        whole = time.perf_counter() - start
        models = json.loads((folder / "r.json").read_text())["models"]
        records = [record for model in models for record in model["passes"]]
        if not any(record["changes"] for record in records):
            sys.exit(f"nothing changed under {pipeline}")
        times[index].append((whole, sum(record["seconds"] for record in records)))
    return [(min(whole for whole, _ in each), min(passes for _, passes in each)) for each in times]


def compare(label: str, times: list[tuple[float, float]], limit: float) -> bool:
    (base, base_passes), (other, other_passes) = times
    print(
        f"{label:42} {base * 1e3:5.0f} ms {other * 1e3:5.0f} ms  {other / base:.2f}x (limit {limit:g}); "
        f"in passes {other_passes / base_passes:.2f}x"
    )
    return other / base <= limit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", type=Path, default=ROOT / "build/bin/onnxmill")
    parser.add_argument("--zoo", type=Path, default=ROOT / "examples/models")
    arguments = parser.parse_args()
    tool = arguments.tool.resolve()
    held = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind in KINDS:
            write_graph(folder / kind, kind)
            for count in (10, 1000):
                rules = {"version": 1, "rules": [rule(kind, number) for number in range(count)]}
                (folder / f"{count}.yaml").write_text(json.dumps(rules, indent=1))
            pipelines = [f"passes: [{{apply_rules: {{file: {count}.yaml}}}}]" for count in (10, 1000)]
            held.append(
                compare(f"10 and 1,000 rules, by {kind}", best_times(tool, folder / kind, pipelines, folder), 3)
            )

        (folder / "raise.yaml").write_text(RAISE)
        subprocess.run(
            [tool, "run", arguments.zoo, "-o", folder / "zoo", "-p", folder / "raise.yaml", "-q"], check=True
        )
        as_rules = json.dumps({"passes": [{"apply_rules": {"file": str(ROOT / "examples/rules/fusions.yaml")}}]})
        pipelines = ["passes: [fuse_gelu, fuse_layer_norm, fuse_rms_norm]", as_rules]
        held.append(
            compare("Three fusions, built in and as rules", best_times(tool, folder / "zoo", pipelines, folder), 2)
        )
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
