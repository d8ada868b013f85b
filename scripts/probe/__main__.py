"""Rewrites the lower part of each built-in target from what its runtime does with small models."""

from __future__ import annotations

import argparse
from collections.abc import Hashable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from probe.models import Job, Sample, build
from probe.runtimes import RUNTIMES, label, run_all
from probe.samples import GRAPHS, SAMPLES

MARKER = "# From here on, scripts/probe writes this file.\n"
OLDEST_OPSET, USUAL_OPSET = 7, 18
TYPES = ["float", "float16", "double", "int64", "int32", "int8", "uint8", "bool"]
#: Their results are random, or rounded to steps in a way that the standard leaves open.
UNCOMPARED = ("Random", "Bernoulli", "Multinomial", "QLinear", "QGemm", "Quantize")
Limits = dict[str, Any]


def succeeding(runtime: str, jobs: Mapping[Any, Job]) -> set[Any]:
    """The keys of the models that the runtime runs, with ONNX Runtime's result if that has one.

    Each key starts with the name of an operator.
    """
    results = run_all(runtime, [*jobs.values()])
    wanted = results if runtime == "onnxruntime" else run_all("onnxruntime", [*jobs.values()])

    def is_right(name: str, got: Any, want: Any) -> bool:
        if got is None or want is None or any(word in name for word in UNCOMPARED):
            return got is not None
        return bool(got.size == want.size and np.allclose(got.ravel(), want.ravel(), 2e-2, 2e-2, equal_nan=True))

    return {key for key, got, want in zip(jobs, results, wanted, strict=True) if is_right(key[0], got, want)}


def usual_type(sample: Sample, opset: int) -> str:
    return next((element for element in TYPES if sample.allows(opset, element)), "float")


def probe_versions(runtime: str) -> tuple[int, int]:
    """The newest opset and IR version."""
    relu = next(sample for sample in SAMPLES if sample.name == "Relu")
    jobs = {("opset", n): build(relu, n, "float") for n in range(OLDEST_OPSET, onnx.defs.onnx_opset_version() + 1)}
    jobs |= {("ir", n): build(relu, 13, "float", ir_version=n) for n in range(7, onnx.IR_VERSION + 1)}
    good = succeeding(runtime, jobs)
    return max(n for kind, n in good if kind == "opset"), max(n for kind, n in good if kind == "ir")


def probe_opsets(runtime: str, newest: int) -> dict[str, dict[int, bool]]:
    """For each operator and each opset that has it, whether it runs."""

    def stand_in(sample: Sample, opset: int) -> int:
        if not sample.is_standard:
            return USUAL_OPSET
        schema = sample.schema(opset)
        # ONNX Runtime expands some definitions only at the opset that they were written for.
        return opset if schema.has_function and runtime == "onnxruntime" else max(schema.since_version, OLDEST_OPSET)

    opsets = range(OLDEST_OPSET, newest + 1)
    tried = {s.name: {n: stand_in(s, n) for n in opsets if not s.is_standard or s.schema(n)} for s in SAMPLES}
    jobs = {(s.name, n): build(s, n, usual_type(s, n)) for s in SAMPLES for n in {*tried[s.name].values()}}
    for names, text in GRAPHS.items():
        header = f'<ir_version: 8, opset_import: ["" : {USUAL_OPSET}]> g (float[3,4] x) => (float[] y)'
        model = onnx.parser.parse_model(header + text).SerializeToString()
        for name in names.split():
            tried[name] = dict.fromkeys(opsets, USUAL_OPSET)
            jobs[name, USUAL_OPSET] = (model, {"x": np.ones((3, 4), np.float32)})
    good = succeeding(runtime, jobs)
    return {name: {n: (name, at) in good for n, at in stand_ins.items()} for name, stand_ins in tried.items()}


def probe_limits(runtime: str, runs: dict[str, dict[int, bool]]) -> dict[str, Limits]:
    """The types that each operator lacks, and the operands that it cannot take from the model's data."""
    jobs: dict[tuple[str, str, Hashable], Job] = {}
    for sample in SAMPLES:
        working = [opset for opset, works in runs[sample.name].items() if works]
        if not working or not sample.is_standard:
            continue
        opset = min(working, key=lambda n: abs(n - USUAL_OPSET))
        usual = usual_type(sample, opset)
        for element in TYPES:
            if element != usual and sample.allows(opset, element):
                jobs[sample.name, "not_types", element] = build(sample, opset, element)
        for operand in sample.schema(opset).inputs:
            if operand.name.lower() in sample.named and operand.name != "roi":
                jobs[sample.name, "from_shapes", operand.name] = build(sample, opset, usual, fed=operand.name.lower())
    good = succeeding(runtime, jobs)
    limits: dict[str, Limits] = {}
    for name, limit, item in (key for key in jobs if key not in good):
        limits.setdefault(name, {}).setdefault(limit, []).append(item)
    return limits


def entry(runs: dict[int, bool], limits: Limits) -> str:
    """What a target file says of one operator."""
    forms = []
    for works, group in groupby(runs, runs.__getitem__):
        opsets = [*group]
        ends = {"first_opset": (opsets[0], min(runs)), "last_opset": (opsets[-1], max(runs))}
        fields = [f"{key}: {end}" for key, (end, outermost) in ends.items() if end != outermost]
        fields += [f"{key}: [{', '.join(items)}]" for key, items in limits.items()]
        forms += [f"{{{', '.join(fields)}}}" if fields else "true"] * works
    return "false" if not forms else forms[0] if len(forms) == 1 else f"[{', '.join(forms)}]"


def operator_lines(entries: dict[str, str]) -> list[str]:
    """A standard operator that runs without limits needs no line, and neither does another one that does not run."""
    standard = {sample.name for sample in SAMPLES if sample.is_standard} | {*" ".join(GRAPHS).split()}
    implied = {name: "true" if name in standard else "false" for name in entries}
    return ["probed:", *(f"  {name}: {text}" for name, text in sorted(entries.items()) if text != implied[name])]


def registered_operators() -> set[str]:
    """Those outside the standard for which ONNX Runtime's CPU provider says that it has kernels."""
    from onnxruntime.capi._pybind_state import get_all_opkernel_def

    kernels = [kernel for kernel in get_all_opkernel_def() if kernel.provider == "CPUExecutionProvider"]
    return {
        f"{k.domain}::{k.op_name}" if k.domain else k.op_name
        for k in kernels
        if k.domain or not onnx.defs.has(k.op_name)
    }


def write(path: Path, lines: list[str]) -> None:
    path.write_text(path.read_text().partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n")
    print(f"wrote {path}")


def probe(runtime: str, title: str, folder: Path) -> None:
    opset, ir_version = probe_versions(runtime)
    runs = probe_opsets(runtime, opset)
    limits = probe_limits(runtime, runs)
    entries = {name: entry(runs[name], limits.get(name, {})) for name in runs if runs[name]}
    if runtime == "onnxruntime":
        entries = dict.fromkeys(registered_operators(), "true") | entries
        # Raising the opset must not lose an operator, and no pass may write one that never ran.
        gaps = {name: entry(r, {}) for name, r in runs.items() if r and "::" not in name and not r[max(r)]}
        write(folder / "portable.yaml", [f"runtime: {title}", *operator_lines(gaps)])
    versions = [f"runtime: {title}", f"last_opset: {opset}", f"last_ir_version: {ir_version}"]
    write(folder / f"{runtime}.yaml", versions + operator_lines(entries))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m probe", description=__doc__)
    parser.add_argument("runtimes", nargs="*", help=f"of {', '.join(RUNTIMES)}; by default all that are installed")
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[2] / "targets")
    args = parser.parse_args()
    for runtime in args.runtimes or filter(label, RUNTIMES):
        title = label(runtime) if runtime in RUNTIMES else None
        if not title:
            parser.error(f"{runtime} is unknown, or not installed")
        probe(runtime, title, args.folder)


main()
