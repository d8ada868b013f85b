"""Results as an SVG bar chart. It has no background, and its colours can be read on white and on black."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from xml.sax.saxutils import escape

from results import OURS, Entry, Results, Row
from tables import duration

GREY, ACCENT = "#737d88", "#2f81f7"
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH = 420, 108, 200
HEAD_HEIGHT, LINE_HEIGHT, BAR_HEIGHT, GAP = 28, 22, 14, 16


@dataclass(frozen=True)
class Measure:
    title: str
    value_of: Callable[[Entry], float | None]
    text_of: Callable[[float], str]


TIME = Measure("time", lambda entry: entry.seconds, duration)
NODES = Measure("nodes left", lambda entry: entry.nodes, "{:,.0f}".format)
MEMORY = Measure("peak memory", lambda entry: entry.peak_megabytes if entry.nodes else None, "{:,.0f} MB".format)
PANELS = {"pretrained": (TIME, MEMORY), "zoo": (TIME, NODES)}


def text(x: float, y: float, content: str, colour: str = GREY, anchor: str = "start", bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" text-anchor="{anchor}"{weight}>{escape(content)}</text>'


def panel(row: Row, entries: list[Entry], measure: Measure, left: int, top: int) -> Iterator[str]:
    yield text(left, top + 14, f"{row.title}: {measure.title}", bold=True)
    values = [measure.value_of(entry) for entry in entries]
    largest = max(value or 0 for value in values)
    for index, (entry, value) in enumerate(zip(entries, values, strict=True)):
        if value is None:
            continue
        is_ours = entry.name == OURS
        colour = ACCENT if is_ours else GREY
        x, y = left + LABEL_WIDTH, top + HEAD_HEIGHT + index * LINE_HEIGHT
        width = max(1.5, BAR_WIDTH * value / (largest or 1))
        yield text(x - 8, y + 12, entry.name + "*" * bool(entry.faults), colour, "end", is_ours)
        yield f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>'
        yield text(x + width + 6, y + 12, measure.text_of(value), colour, bold=is_ours)


def svg(results: Results) -> str | None:
    """Nothing, unless the results have one of the rows in PANELS."""
    shapes: list[str] = []
    top, has_faults = 4, False
    for name, measures in PANELS.items():
        if row := results.rows.get(name):
            entries = sorted((entry for entry in row.entries if entry.wall_seconds), key=lambda entry: entry.seconds)
            for column, measure in enumerate(measures):
                shapes += panel(row, entries, measure, 4 + column * PANEL_WIDTH, top)
            top += HEAD_HEIGHT + len(entries) * LINE_HEIGHT + GAP
            has_faults |= any(entry.faults for entry in entries)
    if not shapes:
        return None
    footnote = f"Shorter is better. On {results.machine}." + " * Failed or was wrong on some model." * has_faults
    width, height = 2 * PANEL_WIDTH, top + LINE_HEIGHT
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13" role="img">'
    )
    title = "<title>onnxmill beside cp and other optimizers</title>"
    return "\n".join([opening, title, *shapes, text(4, top + 12, footnote), "</svg>\n"])
