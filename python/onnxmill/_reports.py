"""The program's JSON as objects. docs/reports.md describes the fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

Json = Mapping[str, Any]
Status = Literal["ok", "up_to_date", "failed", "skipped", "cancelled", "planned"]


@dataclass(frozen=True)
class OutputFigures:
    """How one output of the new model compares with the original's."""

    name: str
    matches: bool
    max_absolute_error: float | None
    max_relative_error: float | None
    relative_error: float | None
    cosine_similarity: float | None
    noise: float | None
    top1_agreement: float | None
    kl_divergence: float | None


@dataclass(frozen=True)
class Verdict:
    """It is true only if the models were compared and agreed."""

    verdict: Literal["passed", "failed", "not verified"]
    reason: str | None
    faulty_pass: str | None
    """The first pass after which the results differ."""
    runtime: str | None
    """The version of ONNX Runtime."""
    lossy: bool
    samples: int
    edge_cases: int
    outputs: list[OutputFigures] = field(repr=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class PassResult:
    name: str
    runs: int
    changes: int
    seconds: float


@dataclass(frozen=True)
class ModelResult:
    """One output of one model."""

    input: Path
    output: Path
    name: str
    stage: str
    status: Status
    reason: str | None
    error: str | None
    warnings: list[str]
    verification: Verdict | None
    nodes_in: int | None
    nodes_out: int | None
    bytes_in: int | None
    bytes_out: int | None
    seconds: float
    operators_in: dict[str, int] | None = field(repr=False)
    operators_out: dict[str, int] | None = field(repr=False)
    json: Json = field(repr=False)
    """Its entry in the report."""

    @cached_property
    def passes(self) -> list[PassResult]:
        """Made when it is asked for: on a large zoo, these objects take half as long as the run."""
        return [record_from(PassResult, one) for one in self.json["passes"]]


@dataclass(frozen=True)
class Report:
    """What a run did. The counts are of outputs."""

    ok: int
    up_to_date: int
    failed: int
    nodes_in: int
    nodes_out: int
    bytes_in: int
    bytes_out: int
    seconds: float
    models: list[ModelResult] = field(repr=False)
    json: Json = field(repr=False)
    """The whole report, as `--report` writes it."""


@dataclass(frozen=True)
class Progress:
    """How far a run has come. Models that are up to date do not count."""

    done: int
    total: int
    failed: int
    model: str | None
    """The one that has just ended; None at the start."""


Record = TypeVar("Record", OutputFigures, Verdict, PassResult, ModelResult, Report, Progress)


def record_from(kind: type[Record], entries: Json, **converted: object) -> Record:
    """Leaves out the entries for which `kind` has no field."""
    values: Json = {**entries, **converted}
    return kind(**{member.name: values[member.name] for member in fields(kind)})


def verdict_from(entries: Json) -> Verdict:
    outputs = [record_from(OutputFigures, output) for output in entries["outputs"]]
    return record_from(Verdict, entries, faulty_pass=entries["pass"], outputs=outputs)


def result_from(entries: Json) -> ModelResult:
    return record_from(
        ModelResult,
        entries,
        input=Path(entries["input"]),
        output=Path(entries["output"]),
        verification=entries["verification"] and verdict_from(entries["verification"]),
        json=entries,
    )


def report_from(entries: Json) -> Report:
    return record_from(Report, entries["summary"], models=[*map(result_from, entries["models"])], json=entries)
