"""The pages of the manual, and the fenced blocks in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"^(?: *<!-- not run: (.+?) -->\n)? *```(\w*)\n((?s:.*?))^ *```$", re.MULTILINE)


@dataclass
class Block:
    place: str
    language: str
    text: str
    why_not_run: str | None

    @property
    def file_name(self):
        """A block that begins with `# NAME.EXT` is a file that the reader saves."""
        named = re.match(r"# ([\w-]+\.\w+)\n", self.text)
        return named and named[1]

    def commands(self):
        return self.text.replace("\\\n", " ").splitlines()


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        text = path.read_text()
        self.prose = FENCED.sub("", text)
        self.blocks = []
        for match in FENCED.finditer(text):
            line = text.count("\n", 0, match.start(3))
            self.blocks.append(Block(f"{self.name}:{line}", match[2], textwrap.dedent(match[3]), match[1]))

    def blocks_in(self, language):
        return [block for block in self.blocks if block.language == language]

    def commands(self):
        """Those in shell blocks, and all else that is set as code."""
        spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]
        return spans + [line for block in self.blocks_in("sh") for line in block.commands()]

    def anchors(self):
        """As GitHub derives them from the headings."""
        headings = re.findall(r"^#+ (.+)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


PAGES = [Page(path) for path in [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]]
GUIDES = [page for page in PAGES if page.path.name.startswith(("tutorial", "guide-"))]
