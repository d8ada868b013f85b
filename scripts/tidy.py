"""Runs clang-tidy with precompiled headers, and only on files that have changed since they last passed."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compilations import Compilation, Database, digest

START_OF_FINDING = re.compile(r"^(?=.+:\d+:\d+: (?:fatal )?error: )", re.MULTILINE)


class Tidy:
    def __init__(self, root: Path) -> None:
        self.config = root / ".clang-tidy"
        self.cache = root / "build/lint/tidy"
        self.cache.mkdir(parents=True, exist_ok=True)
        self.database = Database(root)
        # The environment's Clang knows where its headers are; clang-tidy by itself does not.
        prefix = Path(os.environ["CXX"]).parent.parent
        self.system_flags = [f"--config={prefix}/bin/x86_64-conda-linux-gnu-clang++.cfg", "-w"]

    def grouped(self, sources: list[Path]) -> list[Path]:
        """A whole folder is checked as the one unit that it is built as, which is several times quicker."""
        whole = [group for group, members in self.database.groups.items() if members <= set(sources)]
        covered = {member for group in whole for member in self.database.groups[group]}
        return whole + [source for source in sources if source not in covered]

    def pass_record(self, file: Path) -> Path:
        """A path that exists if the file has passed with all that it now depends on."""
        return self.cache / self.database.fingerprint(file, self.config)

    def precompile(self, compilation: Compilation) -> list[str]:
        """Returns the flags that load the compilation's common header."""
        header = compilation.common_header
        if not header:
            return []
        flags = [*self.system_flags, *(flag for flag in compilation.flags if flag.startswith("-std="))]
        key = digest([repr(flags).encode(), self.database.libraries, header.read_bytes()])
        output = self.cache / f"{key}.pch"
        if not output.exists():
            copy = self.cache / f"{key}.hxx"  # CMake may touch the original, and Clang would then refuse the result.
            copy.write_bytes(header.read_bytes())
            command = ["clang++", *flags, "-fpch-instantiate-templates", "-x", "c++-header", str(copy)]
            subprocess.run([*command, "-c", "-o", output], check=True)
        return ["-include-pch", str(output)]

    def run(self, file: Path, record: Path, precompiled: list[str]) -> list[str]:
        """Returns the findings in the file and its headers."""
        language = "c++-header" if file.suffix == ".h" else "c++"
        flags = [*self.system_flags, *self.database.compilation_of(file).flags, *precompiled, "-x", language]
        command = ["clang-tidy", "--quiet", f"--config-file={self.config}", str(file), "--", *flags]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == 0:
            record.touch()
            return []
        findings = START_OF_FINDING.split(result.stdout)[1:]
        return findings or [f"{file}: clang-tidy ended with status {result.returncode}\n{result.stdout}{result.stderr}"]


def check(files: list[Path], root: Path) -> bool:
    """Prints what clang-tidy finds, and returns whether every file is clean."""
    if not files:
        return True
    tidy = Tidy(root)
    sources = tidy.grouped([file for file in files if file.suffix == ".cpp"])
    reached = {file for source in sources for file in tidy.database.reached_from(source)}
    units = sources + [header for header in files if header not in reached]
    records = {file: tidy.pass_record(file) for file in units}
    changed = [file for file in units if not records[file].exists()]
    print(f"clang-tidy: {len(changed)} to check, {len(units) - len(changed)} unchanged since they passed", flush=True)

    precompiled = {file: tidy.precompile(tidy.database.compilation_of(file)) for file in changed}
    printed: set[str] = set()  # A fault in a header is found through every file that includes it.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(lambda file: tidy.run(file, records[file], precompiled[file]), changed):
            print(*(finding for finding in findings if finding not in printed), sep="", end="", flush=True)
            printed.update(findings)
    return not printed
