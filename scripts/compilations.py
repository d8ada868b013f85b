"""How the build compiles each file, for the checks that compile files by themselves."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

QUOTED_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Compilation:
    """The part of a GCC command that decides what the code means, and that Clang therefore needs too."""

    flags: tuple[str, ...]
    common_header: Path | None

    @staticmethod
    def parse(command: str) -> "Compilation":
        flags: list[str] = []
        common_header = None
        words = iter(shlex.split(command))
        for word in words:
            if word == "-include":
                common_header = Path(next(words))
            elif word == "-isystem":
                flags += [word, next(words)]
            elif word.startswith(("-D", "-I", "-std=")):
                flags.append(word)
        return Compilation(tuple(flags), common_header)


def digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def included_files(source: Path, compilation: Compilation) -> list[Path]:
    """The file and every header of the project that it reaches."""
    folders = [Path(flag[2:]) for flag in compilation.flags if flag.startswith("-I")]
    found = [source]
    for file in found:
        for name in QUOTED_INCLUDE.findall(file.read_bytes()):
            candidates = ((folder / name.decode()).resolve() for folder in [file.parent, *folders])
            header = next(filter(Path.is_file, candidates), None)
            if header and header not in found:
                found.append(header)
    return found


class Database:
    def __init__(self, root: Path) -> None:
        self.libraries = (root / "environment.yml").read_bytes()
        entries = json.loads((root / "build/compile_commands.json").read_text())
        self.by_file = {Path(entry["file"]).resolve(): Compilation.parse(entry["command"]) for entry in entries}
        # The build compiles a folder as one file that includes its sources.
        self.groups = {
            file: {path for path in included_files(file, compilation)[1:] if path.suffix == ".cpp"}
            for file, compilation in self.by_file.items()
            if file.parent.name == "Unity"
        }
        for group, members in self.groups.items():
            self.by_file.update(dict.fromkeys(members, self.by_file[group]))

    def compilation_of(self, file: Path) -> Compilation:
        """A header borrows that of its source file, or else of the nearest one."""
        own = self.by_file.get(file.with_suffix(".cpp"))
        return own or self.by_file[max(self.by_file, key=lambda other: len(os.path.commonpath([file, other])))]

    def reached_from(self, file: Path) -> list[Path]:
        return included_files(file, self.compilation_of(file))

    def fingerprint(self, file: Path, *settings: Path) -> str:
        """Of all that decides how the file compiles, and of the files that set up the check."""
        contents = [path.read_bytes() for path in [*settings, *self.reached_from(file)]]
        return digest([bytes(file), repr(self.compilation_of(file)).encode(), self.libraries, *contents])
