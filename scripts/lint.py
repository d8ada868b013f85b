"""Runs every formatter and linter on the given files and folders, or on the whole checkout."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import tidy

ROOT = Path(__file__).resolve().parent.parent


def is_cpp(path: Path) -> bool:
    return path.suffix in (".cpp", ".h")


def is_python(path: Path) -> bool:
    return path.suffix == ".py"


def is_typed_python(path: Path) -> bool:
    return is_python(path) and not path.is_relative_to(ROOT / "tests")


def is_shell(path: Path) -> bool:
    if path.suffix:
        return path.suffix == ".sh"
    with path.open("rb") as file:
        first_line = file.readline(80).rstrip()
    return first_line.startswith(b"#!") and first_line.endswith(b"sh")


def is_starlark(path: Path) -> bool:
    return path.suffix in (".bazel", ".bzl") or path.name == "BUILD"


LINTERS: list[tuple[Callable[[Path], bool], list[str]]] = [
    (is_cpp, ["clang-format", "--dry-run", "--Werror"]),
    (is_python, ["ruff", "format", "--diff", "--quiet"]),
    (is_python, ["ruff", "check", "--quiet"]),
    (is_typed_python, ["mypy", "--no-error-summary"]),
    (is_shell, ["shellcheck", "--external-sources"]),
    (is_starlark, ["buildifier", "-mode=check", "-lint=warn"]),
]


def files_under(folder: Path) -> list[Path]:
    """Those that Git tracks or would track."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\0")
    return [folder / name for name in names if (folder / name).is_file()]


def chosen_files(parser: argparse.ArgumentParser) -> set[Path]:
    """Those that the command line names, or else all."""
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT], metavar="FILE")
    files: set[Path] = set()
    for path in parser.parse_args().paths:
        if not path.exists():
            parser.error(f"{path} does not exist")
        files.update(files_under(path.resolve()) if path.is_dir() else [path.resolve()])
    return files


def main() -> int:
    files = chosen_files(argparse.ArgumentParser(prog="./dev lint", description=__doc__))
    failed = []
    for accepts, command in LINTERS:
        chosen = sorted(filter(accepts, files))
        if chosen and subprocess.run([*command, *chosen], cwd=ROOT).returncode != 0:
            failed.append(command[0])
    if not tidy.check(sorted(filter(is_cpp, files)), ROOT):
        failed.append("clang-tidy")

    print(f"lint: {', '.join(dict.fromkeys(failed))} found faults" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
