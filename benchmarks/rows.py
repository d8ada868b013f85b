"""The rows of the benchmark, each with its targets. Every ratio is between times taken within the row."""

import filecmp
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import python_rows
from arena import Arena, Contender
from models import bert, graph_shapes, llama, resnet, transposed
from results import Entry, Figure, Row
from workloads import Workload, copy_models, files_in, generated, models_in, size_with_side_files


@dataclass(frozen=True)
class Sizes:
    bert: bert.Sizes
    llama: llama.Sizes
    resnet: resnet.Sizes
    transposed: transposed.Sizes
    nodes: tuple[int, ...]
    models_in_parallel: int


FULL = Sizes(bert.Sizes(), llama.Sizes(), resnet.Sizes(), transposed.Sizes(), (10_000, 100_000, 1_000_000), 200)
SMALL = Sizes(
    bert.Sizes(layers=2, width=48, vocabulary=100),
    llama.Sizes(layers=2, width=128, inner_width=96, vocabulary=100),
    resnet.Sizes(width=4),
    transposed.Sizes(layers=4, width=256),
    nodes=(20, 200),
    models_in_parallel=8,
)


@dataclass
class Setting:
    arena: Arena
    zoo: Path
    sizes: Sizes
    cache: Path
    """Where generated models are kept."""
    libonnx_only: Path

    def copy_of_zoo(self, folder: str = "zoo") -> Workload:
        return copy_models(self.zoo, models_in(self.zoo), self.arena.scratch / folder)

    def graph(self, shape: str, nodes: int) -> Workload:
        return generated(self.cache / f"{shape}-{nodes}", graph_shapes.write, shape, nodes)

    def bert(self) -> Workload:
        return generated(self.cache / "bert", bert.write, self.sizes.bert)


def zoo_row(setting: Setting) -> Row:
    arena, zoo = setting.arena, setting.copy_of_zoo()
    ours, copy = arena.ours(zoo, "-j", "1"), arena.copy(zoo)
    peers = arena.take_turns(ours, copy, peers_on=zoo)
    nodes = arena.judge(zoo, [ours.entry, *peers])

    leads = {peer.name: peer.seconds / ours.entry.seconds for peer in peers if peer.wall_seconds}
    figures = [
        Figure(f"Speed against {peer}", leads[peer], at_least=100)
        for peer in ("onnxslim", "onnxscript")
        if peer in leads
    ]
    if leads:
        fastest = min(leads, key=lambda peer: leads[peer])
        figures.insert(0, Figure(f"Speed against the fastest peer, {fastest}", leads[fastest], at_least=8))
    count = len(zoo.models)
    return Row(f"A zoo of {count} models, one thread", count, [copy.entry, ours.entry, *peers], figures, nodes)


def parallel_row(setting: Setting) -> Row:
    arena = setting.arena
    zoo = Workload(arena.scratch / "zoos", inputs=setting.zoo)
    for index in range(-(-setting.sizes.models_in_parallel // len(models_in(setting.zoo)))):
        setting.copy_of_zoo(f"zoos/{index}")
    one, two = (arena.ours(zoo, "-j", jobs, label=f"-j {jobs}") for jobs in "12")
    copy = arena.copy(zoo)
    arena.take_turns(one, two, copy)

    # The zoo's own row runs these outputs.
    nodes = arena.judge(zoo, [one.entry, two.entry], run=False)
    first, second = arena.output_of(one.entry), arena.output_of(two.entry)
    names = [str(file.relative_to(first)) for file in files_in(first)]
    _, different, missing = filecmp.cmpfiles(first, second, names, shallow=False)
    two.entry.faults |= dict.fromkeys(different + missing, "its output differs from that of one thread")

    figure = Figure("Speed of two threads against one", one.entry.seconds / two.entry.seconds, at_least=1.8)
    count = len(zoo.models)
    return Row(f"Copies of the zoo, {count} models", count, [copy.entry, one.entry, two.entry], [figure], nodes)


def against_copy(setting: Setting, title: str, model: Workload) -> Row:
    """For a model whose weights mostly stay as they are."""
    arena = setting.arena
    ours, copy = arena.ours(model), arena.copy(model)
    peers = arena.take_turns(ours, copy, peers_on=model)
    nodes = arena.judge(model, [ours.entry, *peers])
    figures = [
        Figure("Time against cp", ours.entry.seconds / copy.entry.seconds, at_most=2),
        Figure("Peak memory", ours.entry.peak_megabytes or 0, " MB", at_most=200),
    ]
    return Row(f"{title}, {model.megabytes:,.0f} MB", 1, [copy.entry, ours.entry, *peers], figures, nodes)


def rewriting(
    setting: Setting, title: str, model: Workload, pipeline: str = "default", with_peers: bool = False
) -> Row:
    """For a model whose weights are all rewritten. Start-up is the time for a graph of a dozen nodes."""
    arena = setting.arena
    ours, copy = arena.ours(model, "-p", pipeline), arena.copy(model)
    start_up = arena.ours(setting.graph("chain", 10), "-p", pipeline, label="start-up")
    peers = arena.take_turns(ours, copy, start_up, peers_on=model if with_peers else None)
    nodes = arena.judge(model, [ours.entry, *peers], is_float16=pipeline == "float16")
    ratio = (ours.entry.seconds - start_up.entry.seconds) / copy.entry.seconds
    figures = [Figure("Time after start-up against cp", ratio, at_most=3)]
    return Row(
        f"{title}, {model.megabytes:,.0f} MB", 1, [copy.entry, start_up.entry, ours.entry, *peers], figures, nodes
    )


def bert_row(setting: Setting) -> Row:
    return against_copy(setting, "BERT-base", setting.bert())


def llama_row(setting: Setting) -> Row:
    return against_copy(setting, "Llama", generated(setting.cache / "llama", llama.write, setting.sizes.llama))


def resnet_row(setting: Setting) -> Row:
    model = generated(setting.cache / "resnet", resnet.write, setting.sizes.resnet)
    return rewriting(setting, "ResNet-50 with BatchNormalization", model, with_peers=True)


def float16_row(setting: Setting) -> Row:
    return rewriting(setting, "BERT-base to float16", setting.bert(), pipeline="float16")


def transposed_row(setting: Setting) -> Row:
    model = generated(setting.cache / "transposed", transposed.write, setting.sizes.transposed)
    return rewriting(setting, "A Transpose on every weight", model)


def scaling_row(shape: str, title: str, setting: Setting) -> Row:
    arena, sizes = setting.arena, setting.sizes.nodes
    graphs = [setting.graph(shape, nodes) for nodes in sizes]
    runs = [arena.ours(graph, label=f"on {nodes:,} nodes") for graph, nodes in zip(graphs, sizes, strict=True)]
    arena.take_turns(*runs)
    for graph, run in zip(graphs, runs, strict=True):
        arena.judge(graph, [run.entry], run=graph is graphs[0])  # The others take ONNX Runtime too long to load.

    figures = []
    for (few, before), (many, after) in itertools.pairwise(zip(sizes, (run.entry for run in runs), strict=True)):
        step = f"from {few:,} to {many:,} nodes"
        figures.append(Figure(f"Time {step}", after.seconds / before.seconds, at_most=15))
        figures.append(Figure(f"Memory {step}", (after.peak_megabytes or 0) / (before.peak_megabytes or 1), at_most=12))
    return Row(title, 1, [run.entry for run in runs], figures)


def start_up_row(setting: Setting) -> Row:
    arena = setting.arena
    smallest = min(models_in(setting.zoo), key=lambda model: size_with_side_files(setting.zoo / model))
    model = copy_models(setting.zoo, [smallest], arena.scratch / "small")
    ours, yardstick = arena.ours(model), Contender(Entry("libonnx alone"), [str(setting.libonnx_only)])
    arena.take_turns(ours, yardstick)
    nodes = arena.judge(model, [ours.entry])
    figure = Figure("Time against loading libonnx", ours.entry.seconds / yardstick.entry.seconds, at_most=1.5)
    return Row(f"One small model, {smallest.name}", 1, [yardstick.entry, ours.entry], [figure], nodes)


ROWS: dict[str, Callable[[Setting], Row]] = {
    "zoo": zoo_row,
    "parallel": parallel_row,
    "bert": bert_row,
    "llama": llama_row,
    "resnet": resnet_row,
    "float16": float16_row,
    "transposed": transposed_row,
    "chain": partial(scaling_row, "chain", "A deep chain"),
    "fan": partial(scaling_row, "fan", "A wide fan"),
    "initializers": partial(scaling_row, "initializers", "Many initializers"),
    "subgraphs": partial(scaling_row, "subgraphs", "Many subgraphs"),
    "start-up": start_up_row,
    "python": lambda setting: python_rows.in_memory_row(setting.arena, setting.copy_of_zoo()),
    "python-bert": lambda setting: python_rows.by_path_row(setting.arena, "BERT-base", setting.bert()),
}
