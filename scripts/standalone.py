"""Checks that each source file and header compiles by itself, which a unity build with precompiled headers hides."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compilations import QUOTED_INCLUDE, Database
from lint import ROOT, chosen_files, is_cpp

PASSED = ROOT / "build/lint/standalone"


def leading_header(source: Path, database: Database) -> Path | None:
    """The header that a source file includes before all else, and that compiling it therefore checks too."""
    text = source.read_bytes()
    first = QUOTED_INCLUDE.search(text)
    reached = database.reached_from(source)
    return reached[1] if first and b"#" not in text[: first.start()] and len(reached) > 1 else None


def errors_in(file: Path, database: Database) -> str:
    language = "c++-header" if file.suffix == ".h" else "c++"
    flags = [*database.compilation_of(file).flags, "-fsyntax-only", "-w", "-fmax-errors=5", "-x", language]
    result = subprocess.run([os.environ["CXX"], *flags, file], capture_output=True, text=True)
    return f"{file} does not compile by itself:\n{result.stderr}" if result.returncode != 0 else ""


def main() -> int:
    files = sorted(filter(is_cpp, chosen_files(argparse.ArgumentParser(prog="./dev standalone", description=__doc__))))
    database = Database(ROOT)
    covered = {leading_header(file, database) for file in files if file.suffix == ".cpp"}
    records = {file: PASSED / database.fingerprint(file) for file in files if file not in covered}
    changed = [file for file, record in records.items() if not record.exists()]
    print(f"standalone: {len(changed)} to check, {len(records) - len(changed)} unchanged since they passed", flush=True)

    PASSED.mkdir(parents=True, exist_ok=True)
    failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for file, errors in zip(changed, pool.map(lambda file: errors_in(file, database), changed), strict=True):
            if errors:
                failed += 1
                print(errors, flush=True)
            else:
                records[file].touch()
    print(f"standalone: {failed} failed" if failed else "standalone: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
