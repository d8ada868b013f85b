"""Motifs are the small pieces that graphs are made of: what a pattern looks for, or nearly that."""

from . import arithmetic, composites, control_flow, idioms, layers, movement, operators, sequences, shapes
from .registry import MOTIFS, add_some

__all__ = [
    "MOTIFS",
    "add_some",
    "arithmetic",
    "composites",
    "control_flow",
    "idioms",
    "layers",
    "movement",
    "operators",
    "sequences",
    "shapes",
]
