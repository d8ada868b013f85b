"""Pretrained models through onnxmill and its peers: optimized, and made smaller."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from arena import HERE, Arena
from results import Entry, Figure, Row
from worker import Message, run_jobs
from workloads import Workload, size_with_side_files


def judge_quality(arena: Arena, workload: Workload, entries: Sequence[Entry]) -> None:
    """Fills in size, error and latency: geometric means over the models on which no entry has a fault."""
    turns = [(model, entry) for model in workload.models for entry in entries if str(model) not in entry.faults]
    jobs = [
        {
            "original": str(workload.folder / model),
            "candidate": str(arena.output_of(entry) / model),
            "inputs": [*map(str, workload.input_files(model))],
        }
        for model, entry in turns
    ]
    answers: dict[tuple[Path, str], Message] = {}
    for (model, entry), answer in zip(turns, run_jobs([arena.python, HERE / "quality_worker.py"], jobs), strict=True):
        if "fault" in answer:
            entry.faults[str(model)] = f"running its output {answer['fault']}"
            continue
        size = size_with_side_files(arena.output_of(entry) / model) / size_with_side_files(workload.folder / model)
        answers[model, entry.name] = entry.quality_by_model[str(model)] = answer | {"size": size}

    shared = [model for model in workload.models if not any(str(model) in entry.faults for entry in entries)]
    for entry in entries if shared else []:
        entry.quality = {
            key: statistics.geometric_mean(max(answers[model, entry.name][key], 1e-9) for model in shared)
            for key in ("size", "error", "latency")
        }


def lead_over(peers: Sequence[Entry], ours: Entry, at_least: float | None) -> list[Figure]:
    if not (finished := [peer for peer in peers if peer.wall_seconds]):
        return []
    fastest = min(finished, key=lambda peer: peer.seconds)
    name = f"the fastest peer, {fastest.name}" if len(peers) > 1 else fastest.name
    return [Figure(f"Speed against {name}", fastest.seconds / ours.seconds, at_least=at_least)]


def title_of(work: str, corpus: Workload) -> str:
    return f"{len(corpus.models)} pretrained models{work}, {corpus.size}"


def optimizing_row(arena: Arena, corpus: Workload) -> Row:
    ours, copy = arena.ours(corpus), arena.copy(corpus)
    peers = arena.take_turns(ours, copy, peers_on=corpus)
    nodes = arena.judge(corpus, [ours.entry, *peers])
    judge_quality(arena, corpus, [ours.entry])
    figures = [
        Figure("Time against cp", ours.entry.seconds / copy.entry.seconds, at_most=1.35),
        *lead_over(peers, ours.entry, at_least=2),
    ]
    if fewest := min((peer.nodes for peer in peers if peer.nodes), default=0):
        figures.append(Figure("Nodes left, against the best peer", (ours.entry.nodes or 0) / fewest, at_most=1))
    if ours.entry.quality:
        figures.append(Figure("Latency against the originals", ours.entry.quality["latency"]))
    return Row(title_of("", corpus), len(corpus.models), [copy.entry, ours.entry, *peers], figures, nodes)


def lossy_row(arena: Arena, corpus: Workload, pipeline: str, peer: str) -> Row:
    """`peer` is one of ONNX Runtime's converters."""
    samples = [f"--set=quantize.samples={corpus.calibration_folder}"] if "calibrated" in pipeline else []
    ours, copy = arena.ours(corpus, "-p", pipeline, *samples), arena.copy(corpus)
    peers = arena.take_turns(ours, copy, peers_on=corpus, peer_names=[peer] * ("onnxruntime" in arena.peers))
    judge_quality(arena, corpus, [ours.entry, *peers])
    figures = lead_over(peers, ours.entry, at_least=2)
    if ours.entry.quality:
        figures.append(Figure("Size against the originals", ours.entry.quality["size"]))
        figures.append(Figure("Latency against the originals", ours.entry.quality["latency"]))
        for each in peers:
            figures += [
                Figure(f"{key.capitalize()} against {each.name}", value / each.quality[key])
                for key, value in ours.entry.quality.items()
            ]
    return Row(
        title_of(f" through `{pipeline}`", corpus), len(corpus.models), [copy.entry, ours.entry, *peers], figures
    )
