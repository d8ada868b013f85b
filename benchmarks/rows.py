"""The rows of the benchmark, each with its targets. Every ratio is between times taken within the row."""

import filecmp
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pretrained_rows
import python_rows
import table_rows
from arena import Arena
from models import graph_shapes, llama, perceptrons, resnet, transposed
from results import Figure, Row
from table_rows import Layout, Selection
from workloads import Workload, cached, copy_models, files_in, generated, models_in, pretrained


@dataclass(frozen=True)
class Sizes:
    llama: llama.Sizes
    resnet: resnet.Sizes
    transposed: transposed.Sizes
    nodes: tuple[int, ...]
    models_in_parallel: int
    small_models: int
    downloads: bool
    """Otherwise the generated ResNet stands in for the pretrained models."""


FULL = Sizes(llama.Sizes(), resnet.Sizes(), transposed.Sizes(), (10_000, 100_000, 1_000_000), 200, 1000, True)
SMALL = Sizes(
    llama.Sizes(layers=2, width=128, inner_width=96, vocabulary=100),
    resnet.Sizes(width=4),
    transposed.Sizes(layers=4, width=256),
    nodes=(20, 200),
    models_in_parallel=8,
    small_models=3,
    downloads=False,
)

GRAPH_SHAPES = {
    "chain": "A deep chain",
    "fan": "A wide fan",
    "initializers": "Many initializers",
    "subgraphs": "Many subgraphs",
}


@dataclass
class Setting:
    arena: Arena
    zoo: Path
    sizes: Sizes
    cache: Path
    """Where downloaded and generated models are kept."""
    selection: Selection

    def copy_of_zoo(self, folder: str = "zoo") -> Workload:
        return copy_models(self.zoo, models_in(self.zoo), self.arena.scratch / folder)

    def graph(self, shape: str, nodes: int) -> Workload:
        return generated(self.cache / f"{shape}-{nodes}", graph_shapes.write, shape, nodes)

    def llama(self) -> Workload:
        return generated(self.cache / "llama", llama.write, self.sizes.llama)

    def resnet(self) -> Workload:
        return generated(self.cache / "resnet", resnet.write, self.sizes.resnet)

    def transposed(self) -> Workload:
        return generated(self.cache / "transposed", transposed.write, self.sizes.transposed)

    def tiny(self) -> Workload:
        return generated(self.cache / "tiny", perceptrons.write, 1)

    def many(self) -> Workload:
        return generated(self.cache / "many", perceptrons.write, self.sizes.small_models)

    def pretrained(self) -> Workload:
        if self.sizes.downloads:
            return pretrained(self.cache / "pretrained")
        return cached(
            self.cache / "stand-in", b"", lambda folder: resnet.write(folder / "bert.onnx", self.sizes.resnet)
        )

    def bert(self) -> Workload:
        return self.pretrained().part([Path("bert.onnx")], self.arena.scratch / "bert")

    def fill_cache(self) -> None:
        for make in self.pretrained, self.llama, self.resnet, self.transposed, self.tiny, self.many:
            make()
        for shape, nodes in itertools.product(GRAPH_SHAPES, self.sizes.nodes):
            self.graph(shape, nodes)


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
        figures.insert(0, Figure(f"Speed against the fastest peer, {fastest}", leads[fastest], at_least=10))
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


def against_copy(setting: Setting, title: str, model: Workload, with_peers: bool) -> Row:
    """For a model whose weights mostly stay as they are."""
    arena = setting.arena
    ours, copy = arena.ours(model), arena.copy(model)
    peers = arena.take_turns(ours, copy, peers_on=model if with_peers else None)
    nodes = arena.judge(model, [ours.entry, *peers])
    figures = [
        Figure("Time against cp", ours.entry.seconds / copy.entry.seconds, at_most=2),
        Figure("Peak memory", ours.entry.peak_megabytes or 0, " MB", at_most=200),
    ]
    return Row(f"{title}, {model.megabytes:,.0f} MB", 1, [copy.entry, ours.entry, *peers], figures, nodes)


def rewriting(setting: Setting, title: str, model: Workload) -> Row:
    """For a model whose weights are all rewritten. Start-up is the time for a graph of a dozen nodes."""
    arena = setting.arena
    ours, copy = arena.ours(model), arena.copy(model)
    start_up = arena.ours(setting.graph("chain", 10), label="start-up")
    arena.take_turns(ours, copy, start_up)
    nodes = arena.judge(model, [ours.entry])
    ratio = (ours.entry.seconds - start_up.entry.seconds) / copy.entry.seconds
    figures = [Figure("Time after start-up against cp", ratio, at_most=2)]
    return Row(f"{title}, {model.megabytes:,.0f} MB", 1, [copy.entry, start_up.entry, ours.entry], figures, nodes)


def bert_row(setting: Setting) -> Row:
    return against_copy(setting, "BERT-base", setting.bert(), with_peers=False)


def llama_row(setting: Setting) -> Row:
    return against_copy(setting, "Llama", setting.llama(), with_peers=True)


def resnet_row(setting: Setting) -> Row:
    return rewriting(setting, "ResNet-50 with BatchNormalization", setting.resnet())


def lossy_row(pipeline: str, peer: str, names: tuple[str, ...], setting: Setting) -> Row:
    corpus = setting.pretrained()
    models = [model for model in corpus.models if model.stem in names] or corpus.models
    return pretrained_rows.lossy_row(setting.arena, corpus.part(models, setting.arena.scratch / "part"), pipeline, peer)


def table_row(layout: Layout, workload_of: Callable[[Setting], Workload], setting: Setting) -> Row:
    return table_rows.table_row(setting.arena, layout, workload_of(setting), setting.selection)


def transposed_row(setting: Setting) -> Row:
    return rewriting(setting, "A Transpose on every weight", setting.transposed())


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
    arena, model = setting.arena, setting.tiny()
    ours, copy = arena.ours(model), arena.copy(model)
    arena.take_turns(ours, copy)
    nodes = arena.judge(model, [ours.entry])
    figure = Figure("Time to a tiny model written", ours.entry.seconds * 1000, " ms", at_most=4)
    return Row("One tiny model", 1, [copy.entry, ours.entry], [figure], nodes)


TRANSFORMERS = ("bert", "dinov2", "distilgpt2", "minilm")
SHARED_JOBS = ("default", table_rows.IDLE, table_rows.CONFIGURE)
CALIBRATED_JOBS = ("int8_calibrated", "int4_calibrated")
TABLES: dict[str, tuple[Layout, Callable[[Setting], Workload]]] = {
    "tiny": (Layout("Every job on one tiny model"), Setting.tiny),
    "pretrained": (Layout("Every job on the pretrained models", (*SHARED_JOBS, "int8")), Setting.pretrained),
    # transformers.js takes no side files, so its models must be under 2 GiB.
    "large": (Layout("Every job on Llama", SHARED_JOBS, CALIBRATED_JOBS, ("transformers_js",)), Setting.llama),
    "many": (
        Layout("Every job on many small models", SHARED_JOBS),
        Setting.many,
    ),
}

ROWS: dict[str, Callable[[Setting], Row]] = {
    "pretrained": lambda setting: pretrained_rows.optimizing_row(setting.arena, setting.pretrained()),
    "float16": partial(lossy_row, "float16", "onnxruntime float16", (*TRANSFORMERS, "resnet50")),
    # These two peers leave convolutions alone.
    "int8": partial(lossy_row, "int8", "onnxruntime quantize_dynamic", TRANSFORMERS),
    "int4": partial(lossy_row, "int4", "onnxruntime MatMulNBits", TRANSFORMERS),
    # Two small models, since calibration runs each of them many times.
    "int8-calibrated": partial(lossy_row, "int8_calibrated", "onnxruntime quantize_static", ("minilm", "resnet50")),
    **{f"table-{name}": partial(table_row, *table) for name, table in TABLES.items()},
    "zoo": zoo_row,
    "parallel": parallel_row,
    "bert": bert_row,
    "llama": llama_row,
    "resnet": resnet_row,
    "transposed": transposed_row,
    **{shape: partial(scaling_row, shape, title) for shape, title in GRAPH_SHAPES.items()},
    "start-up": start_up_row,
    "python": lambda setting: python_rows.in_memory_row(setting.arena, setting.copy_of_zoo()),
    "python-bert": lambda setting: python_rows.by_path_row(setting.arena, "BERT-base", setting.bert()),
}
