"""Reads and rewrites `.cases` files. docs/architecture.md describes the format."""

import re
from dataclasses import dataclass
from pathlib import Path

IR_VERSION_OF_OPSET = {9: 4, 10: 5, 11: 6, 12: 7, 15: 8, 19: 9, 21: 10, 23: 11, 24: 12, 25: 13}
SETTINGS = ("opset", "passes", "keep", "warning", "not run", "sizes")
OUTCOMES = ("expect", "unchanged", "error")


@dataclass
class Case:
    path: Path
    title: str
    settings: dict
    source: str
    outcome: str
    expectation: str

    @property
    def header(self):
        opset = int(self.settings.get("opset", 21))
        ir_version = max((ir for first, ir in IR_VERSION_OF_OPSET.items() if first <= opset), default=4)
        return f'<ir_version: {ir_version}, opset_import: ["" : {opset}]>\n'

    @property
    def model_text(self):
        has_header = re.match(r"(\s*#.*\n)*\s*<", self.source)
        return self.source if has_header else self.header + self.source

    @property
    def pipeline(self):
        keep = f"keep: {self.settings['keep']}\n" if "keep" in self.settings else ""
        return f"version: 1\npasses: {self.settings.get('passes', f'[{self.path.stem}]')}\n{keep}"

    def abridged(self, printed):
        """The printed model with its headers on one line each, less the header that the case implies."""
        text = re.sub(
            r"^<\n(.*?)\n>$", lambda m: f"<{' '.join(m[1].split())}>", printed, flags=re.DOTALL | re.MULTILINE
        )
        text = "\n".join(line.rstrip() for line in text.removeprefix(self.header).splitlines() if line.strip())
        return text.replace(" =  {", " = {")

    def store_outcome(self, text):
        blocks = re.split(r"^(?==== )", self.path.read_text(), flags=re.MULTILINE)
        for index, block in enumerate(blocks):
            if block.partition("\n")[0] == f"=== {self.title}":
                blocks[index] = f"{block.partition(f'--- {self.outcome}')[0]}--- {self.outcome}{text}\n\n"
        self.path.write_text("".join(blocks).rstrip() + "\n")


def parse_case(path, block):
    title, *lines = block.splitlines()
    settings, source, outcome, expectation = {}, [], None, []
    for line in lines:
        key, _, value = line.removeprefix("--- ").partition(":")
        if not line.startswith("--- "):
            (expectation if outcome else source).append(line)
        elif key.strip() in OUTCOMES:
            outcome, expectation = key.strip(), [value.strip()]
        else:
            assert key in SETTINGS, f"{path}: {title}: unknown setting {key!r}"
            settings[key] = value.strip()
    assert outcome, f"{path}: {title}: needs one of {OUTCOMES}"
    return Case(path, title, settings, "\n".join(source) + "\n", outcome, "\n".join(expectation).strip())


def read_cases(path):
    cases = [parse_case(path, block) for block in re.split(r"^=== ", path.read_text(), flags=re.MULTILINE)[1:]]
    assert len({case.title for case in cases}) == len(cases), f"{path}: two cases have the same title"
    return cases
