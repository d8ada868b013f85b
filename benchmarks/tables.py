"""Results as Markdown."""

import statistics
from collections.abc import Iterable

from results import Entry, Figure, Results, Row

QUALITY_HEADS = ["Size", "Error", "Latency"]


def number(value: float) -> str:
    """Three digits, or all that come before the point."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    return f"{number(seconds * 1000)} ms" if seconds < 1 else f"{number(seconds)} s"


def table(heads: list[str], rows: Iterable[list[str]], alignment: str = "") -> str:
    """By default, all columns but the first hold numbers."""
    lines = [f"| {' | '.join(cells)} |" for cells in [heads, *rows]]
    return "\n".join([lines[0], alignment or "|---|" + "--:|" * (len(heads) - 1), *lines[1:]])


def figure_cells(figure: Figure) -> list[str]:
    if not figure.at_least and not figure.at_most:
        return [figure.what, number(figure.value) + figure.unit, "", ""]
    target = f"at least {figure.at_least:g}" if figure.at_least else f"at most {figure.at_most:g}"
    return [figure.what, number(figure.value) + figure.unit, target + figure.unit, "yes" if figure.is_met else "**no**"]


def quality_cells(quality: dict[str, float]) -> list[str]:
    if not quality:
        return [""] * len(QUALITY_HEADS)
    return [f"{quality['size']:.3f}×", f"{quality['error']:.2g}", f"{quality['latency']:.2f}×"]


def entry_cells(entry: Entry, models: int) -> list[str]:
    times = entry.wall_seconds
    return [
        f"{entry.name} {entry.version}".strip(),
        duration(entry.seconds) if times else "",
        f"{duration(min(times))} to {duration(max(times))}, {len(times)} runs" if len(times) > 1 else "",
        duration(statistics.median(entry.cpu_seconds)) if times else "",
        # That of `cp` is below what can be measured.
        "" if entry.peak_megabytes is None or entry.name.startswith("cp") else f"{entry.peak_megabytes:,.0f} MB",
        "" if entry.nodes is None else f"{entry.nodes:,}",
        "" if entry.right is None else f"{entry.right} of {models}",
    ]


def entries_table(row: Row) -> str:
    """Without the columns that would be empty."""
    heads = ["Program", "Median time", "Range", "CPU time", "Peak memory", "Nodes left", "Right"]
    lines = [[*entry_cells(entry, row.models), *quality_cells(entry.quality)] for entry in row.entries]
    columns = [column for column in zip(heads + QUALITY_HEADS, *lines, strict=True) if any(column[1:])]
    heads, *lines = map(list, zip(*columns, strict=True))
    return table(heads, lines)


def quality_table(row: Row) -> str:
    """For each model."""
    models = dict.fromkeys(model for entry in row.entries for model in entry.quality_by_model)
    lines = [
        [f"{model}, {entry.name}", *quality_cells(entry.quality_by_model[model])]
        for model in models
        for entry in row.entries
        if model in entry.quality_by_model
    ]
    return table(["Output", *QUALITY_HEADS], lines) if lines else ""


def grid(row: Row) -> str:
    """The wide table: a line for each job, and a column for each interface."""
    yardstick, *entries = row.entries
    cells = {(each.job, each.interface): "**fails**" if each.faults else duration(each.seconds) for each in entries}
    jobs, interfaces = (dict.fromkeys(names) for names in zip(*cells, strict=True))
    lines = [[job, *(cells.get((job, interface), "") for interface in interfaces)] for job in jobs]
    return f"`{yardstick.name}` takes {duration(yardstick.seconds)}.\n\n" + table(["Job", *interfaces], lines)


def details(name: str, row: Row) -> str:
    faults = [f"- {each.name} on {model}: {fault}" for each in row.entries for model, fault in each.faults.items()]
    parts = [
        f"## {row.title}",
        f"Row `{name}`." + ("" if row.nodes is None else f" {row.nodes:,} nodes to begin with."),
        grid(row) if row.entries[-1].job else entries_table(row),
        quality_table(row),
        "\n".join(faults),
    ]
    return "\n\n".join(filter(None, parts))


def markdown(results: Results) -> str:
    figures = (
        [row.title if index == 0 else "", *figure_cells(figure)]
        for row in results.rows.values()
        for index, figure in enumerate(row.figures)
    )
    parts = [
        "# Benchmark results",
        " ".join([f"On {results.machine}.", *results.notes]),
        table(["Work", "Measure", "Result", "Target", "Met"], figures, "|---|---|--:|--:|---|"),
        *(details(name, row) for name, row in results.rows.items()),
    ]
    return "\n\n".join(parts) + "\n"
