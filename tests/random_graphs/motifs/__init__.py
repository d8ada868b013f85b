"""Motifs are the small pieces that graphs are made of: what a pattern looks for, or nearly that."""

import importlib
import pkgutil

from .registry import MOTIFS, add_some

__all__ = ["MOTIFS", "add_some"]

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f".{module.name}", __name__)
