"""The Python package's calls, beside those of onnxsim and onnxslim and beside the command."""

import shutil
import statistics
from pathlib import Path

from arena import Arena
from results import OURS, Entry, Figure, Row
from worker import Message, run_jobs
from workloads import Workload

HERE = Path(__file__).parent
PEERS = ("onnxsim", "onnxslim")
ROUNDS_IN_MEMORY = 5
ROUNDS_BY_PATH = 21


def run_calls(arena: Arena, jobs: list[Message]) -> list[Message]:
    """With a copy of the package that starts the tool which is measured."""
    package = shutil.copytree(HERE.parent / "python/onnxmill", arena.scratch / "site/onnxmill")
    (package / "_prefix/bin").mkdir(parents=True)
    (package / "_prefix/bin/onnxmill").symlink_to(arena.tool)
    return run_jobs([arena.python, HERE / "python_worker.py", package.parent], jobs)


def in_memory_row(arena: Arena, zoo: Workload) -> Row:
    """An entry's time is the geometric mean over the models. A ratio leaves out those on which either side fails."""
    entries = [Entry(name) for name in (OURS, *PEERS) if name == OURS or name in arena.peers]
    turns = [(entry, model) for model in zoo.models for entry in entries]
    rounds = 1 if arena.measures_once else ROUNDS_IN_MEMORY
    jobs = [
        {
            "call": entry.name,
            "source": str(zoo.folder / model),
            "target": str(arena.output_of(entry) / model),
            "rounds": rounds,
        }
        for entry, model in turns
    ]
    answers: dict[str, dict[Path, Message]] = {entry.name: {} for entry in entries}
    for (entry, model), answer in zip(turns, run_calls(arena, jobs), strict=True):
        if "fault" in answer:
            entry.faults[str(model)] = answer["fault"]
        else:
            answers[entry.name][model] = answer

    figures = []
    for entry in entries:
        own = answers[entry.name]
        if own:
            entry.wall_seconds.append(statistics.geometric_mean(each["wall_seconds"] for each in own.values()))
            entry.cpu_seconds.append(statistics.fmean(each["cpu_seconds"] for each in own.values()))
        ratios = [
            each["wall_seconds"] / own[model]["wall_seconds"] for model, each in answers[OURS].items() if model in own
        ]
        if ratios and entry.name != OURS:
            figures.append(Figure(f"Time against {entry.name}", statistics.geometric_mean(ratios), at_most=0.5))
    count = len(zoo.models)
    return Row(f"Python calls on {count} ModelProtos", count, entries, figures, arena.judge(zoo, entries))


def by_path_row(arena: Arena, title: str, workload: Workload) -> Row:
    (model,) = workload.models
    ours, command = Entry(f"{OURS} from Python"), Entry(f"{OURS} command")
    rounds = 1 if arena.measures_once else ROUNDS_BY_PATH
    turns = [entry for index in range(rounds) for entry in (ours, command)[:: -1 if index % 2 else 1]]
    jobs = [
        {
            "call": "by path" if entry is ours else "command",
            "source": str(workload.folder / model),
            "target": str(arena.output_of(entry) / model),
        }
        for entry in turns
    ]
    arena.prepare(ours, workload)
    for entry, answer in zip(turns, run_calls(arena, jobs), strict=True):
        if "fault" in answer:
            raise RuntimeError(f"{entry.name} {answer['fault']}")
        entry.wall_seconds.append(answer["wall_seconds"])
        entry.cpu_seconds.append(answer["cpu_seconds"])
    figure = Figure("Time against the command", ours.seconds / command.seconds, at_most=1.1)
    return Row(f"{title} by path from Python", 1, [command, ours], [figure], arena.judge(workload, [command, ours]))
