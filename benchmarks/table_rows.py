"""The wide table: every job, through every interface, on one workload."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from arena import Arena
from environments import ROOT
from interfaces import Bazel, BazelDirectory, CMake, CommandLine, Interface, Job, JobError, Project, Python
from measurement import Measurement
from results import OURS, Entry, Figure, Row
from workloads import Workload, files_in, models_in

RULES = Path(__file__).parent / "house_rules.yaml"
DEFAULT = Job("default", "default")
JOBS = [
    DEFAULT,
    *(Job(path.stem, path.stem) for path in sorted((ROOT / "pipelines").glob("*.yaml")) if path.stem != "default"),
    Job("verify", "default", verify=True),
    Job("rules", "rules.yaml"),
]
IDLE, CONFIGURE, CHECK, DIFF, TEST_RULES = "nothing to do", "configure", "check", "diff", "testing rules"
JOB_NAMES = [*(job.name for job in JOBS), IDLE, CONFIGURE, CHECK, DIFF, TEST_RULES]
INTERFACE_NAMES = [kind.name for kind in (CommandLine, Python, CMake, Bazel, BazelDirectory)]

# A cell is measured again while it has taken less than this in all, and at most this often.
SECONDS_PER_CELL, MOST_ROUNDS = 1.0, 9

Reset = Callable[[], None] | None
"""Takes away what a run has written. Work that writes nothing has none, and needs no preparing."""


@dataclass(frozen=True)
class Selection:
    """Empty lists leave the choice to the row."""

    jobs: list[str]
    interfaces: list[str]


@dataclass(frozen=True)
class Layout:
    """Which cells a row has by default. All of them would take hours, and mostly repeat what the command line shows."""

    title: str
    shared_jobs: tuple[str, ...] = tuple(JOB_NAMES)
    """Those that go through every interface, and not only through the command line."""
    slow_jobs: tuple[str, ...] = ()
    """Those that are measured only if they are asked for."""
    impossible_jobs: tuple[str, ...] = ()

    def has(self, job: str, interface: str, selection: Selection) -> bool:
        if job in self.impossible_jobs or interface not in (selection.interfaces or INTERFACE_NAMES):
            return False
        if selection.jobs:
            return job in selection.jobs
        return job not in self.slow_jobs and (interface == CommandLine.name or job in self.shared_jobs)


def install(tool: Path, prefix: Path) -> Path:
    """Gives the prefix of `tool`, having made one if that lies in a build tree."""
    home = tool.parent.parent
    if not (home / "cmake_install.cmake").exists():
        return home
    subprocess.run(["cmake", "--install", home, "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
    return prefix


def make_project(arena: Arena, workload: Workload, jobs: list[Job]) -> Project:
    folder = arena.scratch / "project"
    workload.part(workload.models, folder / "models")
    for model in workload.models:
        for samples in workload.calibration_files(model):
            shutil.copyfile(samples, folder / "models" / samples.name)
    shutil.copyfile(RULES, folder / RULES.name)
    pipeline = {"passes": [{"include": "default"}, {"apply_rules": {"file": RULES.name}}]}
    (folder / "rules.yaml").write_text(json.dumps(pipeline))
    prefix = install(arena.tool, arena.scratch / "prefix")
    return Project(folder, prefix, Workload(folder / "models", inputs=folder / "models"), jobs)


class Table:
    def __init__(self, arena: Arena, project: Project, has: Callable[[str, str], bool]) -> None:
        self.arena, self.project, self.has = arena, project, has
        self.entries: list[Entry] = []

    def add(self, entry: Entry, run: Callable[[], Measurement], reset: Reset = None) -> None:
        self.entries.append(entry)
        end = time.monotonic() + SECONDS_PER_CELL
        for _ in range(1 if self.arena.measures_once else MOST_ROUNDS):
            if reset:
                reset()
                self.arena.prepare(entry, self.project.workload)
            try:
                entry.record(run())
            except JobError as error:
                entry.faults["the run"] = str(error)
                return
            if time.monotonic() > end:
                return

    def add_cell(self, job: str, interface: str, run: Callable[[], Measurement], reset: Reset = None) -> None:
        if self.has(job, interface):
            self.add(Entry(f"{OURS}: {job}, {interface}", job=job, interface=interface), run, reset)

    def run_checked(self, interface: Interface, job: Job) -> Measurement:
        result = interface.run(job)
        if len(models_in(interface.output_of(job))) < self.model_count:
            raise JobError("some outputs are missing")
        return result

    @property
    def model_count(self) -> int:
        return len(self.project.workload.models)

    def run_idle(self, interface: Interface) -> Measurement:
        def times() -> list[int]:
            return [file.stat().st_mtime_ns for file in files_in(interface.output_of(DEFAULT))]

        before, result = times(), interface.run(DEFAULT)
        if times() != before:
            raise JobError("it wrote outputs that were up to date")
        return result

    def add_column(self, interface: Interface) -> None:
        for job in self.project.jobs:
            forget = partial(interface.forget, job)
            self.add_cell(job.name, interface.name, partial(self.run_checked, interface, job), forget)
            if job == DEFAULT:
                self.add_sequels(interface)
            forget()
        if isinstance(interface, CMake):
            self.add_cell(
                CONFIGURE, CMake.name, partial(interface.configure, DEFAULT), partial(interface.forget, DEFAULT)
            )
        if isinstance(interface, CommandLine):
            project = self.project
            check = [project.tool, "check", str(project.workload.folder), "--target", "opencv"]
            self.add_cell(CHECK, interface.name, lambda: project.measure(*check, statuses=(0, 1)))
            self.add_cell(TEST_RULES, interface.name, lambda: project.measure(project.tool, "rules", RULES))

    def add_sequels(self, interface: Interface) -> None:
        """The jobs that need the outputs of `default`."""
        if not any(self.has(job, interface.name) for job in (IDLE, DIFF)):
            return
        with suppress(JobError):  # The cells that follow then report it.
            interface.run(DEFAULT)
        self.add_cell(IDLE, interface.name, partial(self.run_idle, interface))
        if isinstance(interface, CommandLine):
            command = [self.project.tool, "diff", str(self.project.workload.folder), str(interface.output_of(DEFAULT))]
            self.add_cell(DIFF, interface.name, lambda: self.project.measure(*command))

    def figures(self) -> Iterator[Figure]:
        times = {(each.job, each.interface): each.seconds for each in self.entries if each.wall_seconds}
        base = times.get((DEFAULT.name, CommandLine.name))
        for interface in INTERFACE_NAMES[1:]:
            if base and (seconds := times.get((DEFAULT.name, interface))):
                is_held_to_target = interface == CMake.name and self.model_count >= 1000
                yield Figure(
                    f"{interface} against the command line", seconds / base, at_most=3 if is_held_to_target else None
                )


def table_row(arena: Arena, layout: Layout, workload: Workload, selection: Selection) -> Row:
    table = Table(arena, make_project(arena, workload, JOBS), partial(layout.has, selection=selection))
    project, copy = table.project, arena.copy(workload)
    table.add(copy.entry, lambda: project.measure(*copy.command), lambda: arena.discard(copy.entry))
    arena.discard(copy.entry)

    kinds: dict[str, Callable[[Project], Interface]] = {
        kind.name: kind for kind in (CommandLine, CMake, Bazel, BazelDirectory)
    }
    kinds[Python.name] = partial(Python, interpreter=arena.python)
    for name in INTERFACE_NAMES:
        # With one model, the two rules of Bazel come to the same.
        if any(table.has(job, name) for job in JOB_NAMES) and (name != BazelDirectory.name or table.model_count > 1):
            with closing(kinds[name](project)) as interface:
                table.add_column(interface)
    return Row(f"{layout.title}, {workload.size}", table.model_count, table.entries, [*table.figures()])
