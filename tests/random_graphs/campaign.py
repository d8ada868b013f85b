"""Puts a batch of cases through onnxmill and through every check."""

import collections
import dataclasses
import json
import subprocess
import tempfile
from pathlib import Path

from .half_precision import check_in_float16
from .judge import Finding, check_results, judge


@dataclasses.dataclass
class Result:
    output: bytes | None = None
    error: str | None = None


@dataclasses.dataclass
class Campaign:
    tool: Path
    arguments: list = dataclasses.field(default_factory=list)  # For `onnxmill run`.
    # A conversion may refuse what its target cannot express, and the runtime has no kernels for some old operators.
    converts: bool = False
    # Results are then judged at that precision, and a second run may optimize the Casts that the first has added.
    float16: bool = False
    patterns: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    def optimize(self, models, *flags, count_patterns=False):
        """One Result for each model. If the tool crashes, the models are halved until the one at fault is alone."""
        if not models:
            return []
        with tempfile.TemporaryDirectory(prefix="random-graphs-") as name:
            source, target, report = (Path(name, part) for part in ("in", "out", "report.json"))
            source.mkdir()
            for index, model in enumerate(models):
                (source / f"{index:06}.onnx").write_bytes(model)
            command = [self.tool, "run", source, "-o", target, "--report", report, "--no-state", "-q"]
            done = subprocess.run([*command, *self.arguments, *flags], capture_output=True, text=True, check=False)
            if done.returncode in (0, 1):
                return [self._result(entry, count_patterns) for entry in json.loads(report.read_text())["models"]]
        if done.returncode == 2:
            raise RuntimeError(done.stderr)
        if len(models) == 1:
            return [Result(error=f"crashed with status {done.returncode}")]
        half = len(models) // 2
        parts = (self.optimize(part, *flags, count_patterns=count_patterns) for part in (models[:half], models[half:]))
        return [result for part in parts for result in part]

    def _result(self, entry, count_patterns):
        if entry["status"] != "ok":
            return Result(error=entry["error"])
        for record in entry["passes"] if count_patterns else ():
            self.patterns.update({(record["name"], name): count for name, count in record.get("patterns", {}).items()})
        return Result(output=Path(entry["output"]).read_bytes())

    def check(self, cases):
        """A Finding or None for each case."""
        originals = [case.model.SerializeToString() for case in cases]
        first = self.optimize(originals, "--check-each", "-j", "1", count_patterns=True)
        second = self.optimize(originals, "-j", "2")
        again = iter(self.optimize([result.output for result in first if result.output], "-j", "1"))
        findings = judge(
            [(case, result.output) for case, result in zip(cases, first, strict=True)],
            check_in_float16 if self.float16 else check_results,
        )
        return [
            self._conclude(finding, result, repeat, next(again) if result.output else None)
            for finding, result, repeat in zip(findings, first, second, strict=True)
        ]

    def _conclude(self, finding, result, repeat, again):
        if result.error and result.error.startswith("crashed"):
            return Finding("crash", result.error)
        if finding:
            lacks_kernel = self.converts and "NOT_IMPLEMENTED" in finding.detail
            return dataclasses.replace(finding, kind="no kernel", unusable=True) if lacks_kernel else finding
        if result.error:
            is_refusal = self.converts and "convert_opset" in result.error and "invariant" not in result.error
            return Finding("refused", result.error, unusable=is_refusal)
        if repeat.output != result.output:
            return Finding("not repeatable", repeat.error or "a second run gave other bytes")
        if again.output != result.output and not self.float16:
            return Finding("not settled", again.error or "optimizing the output changed it")
        return None
