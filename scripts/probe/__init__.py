"""Finds out what the installed runtimes run, and writes it into targets/. See docs/targets.md."""
