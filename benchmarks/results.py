"""What a run of the benchmarks found, and its JSON form."""

import json
import os
import platform
import re
import statistics
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path

from measurement import Measurement

FORMAT_VERSION = 1
OURS = "onnxmill"


@dataclass
class Entry:
    """One program's work on all the models of a row."""

    name: str
    version: str = ""
    wall_seconds: list[float] = field(default_factory=list)
    """One for each repetition. A peer's leave out the models that it did not finish."""
    cpu_seconds: list[float] = field(default_factory=list)
    peak_megabytes: float | None = None
    nodes: int | None = None
    """A model with a fault counts with the nodes of its original."""
    right: int | None = None
    """How many outputs ran in ONNX Runtime and gave the results of their originals."""
    faults: dict[str, str] = field(default_factory=dict)
    """By model."""
    quality: dict[str, float] = field(default_factory=dict)
    """The outputs' `size` and `latency` as shares of the originals', and their relative `error`."""
    quality_by_model: dict[str, dict[str, float]] = field(default_factory=dict)
    job: str = ""
    """With `interface`: its place in the wide table."""
    interface: str = ""

    def record(self, result: Measurement) -> None:
        self.wall_seconds.append(result.wall_seconds)
        self.cpu_seconds.append(result.cpu_seconds)
        self.peak_megabytes = max(self.peak_megabytes or 0, result.peak_megabytes)

    @property
    def seconds(self) -> float:
        return statistics.median(self.wall_seconds)


@dataclass
class Figure:
    what: str
    value: float
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or self.value)


@dataclass
class Row:
    title: str
    models: int
    entries: list[Entry]
    figures: list[Figure]
    nodes: int | None = None
    """Of the originals."""

    @property
    def is_sound(self) -> bool:
        """Whether our own outputs have no fault."""
        return not any(entry.faults for entry in self.entries if entry.name.startswith(OURS))


@dataclass
class Results:
    machine: str
    notes: list[str]
    rows: dict[str, Row]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"version": FORMAT_VERSION, **asdict(self)}, indent=1, ensure_ascii=False) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        stored = json.loads(path.read_text())
        if stored.pop("version", None) != FORMAT_VERSION:
            raise ValueError(f"{path} does not hold results of version {FORMAT_VERSION}")
        for name, row in stored["rows"].items():
            row["entries"] = [Entry(**entry) for entry in row["entries"]]
            row["figures"] = [Figure(**figure) for figure in row["figures"]]
            stored["rows"][name] = Row(**row)
        return Results(**stored)


def describe_machine(folder: Path) -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = subprocess.check_output(["df", "--output=fstype", folder], text=True).split()[-1]
    return f"{len(os.sched_getaffinity(0))} cores of {names[0]}, {memory:.0f} GiB, {file_system}"
