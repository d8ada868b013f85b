"""Starts the program, and turns what it prints into warnings, progress and errors."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from onnxmill._errors import Error, ModelWarning
from onnxmill._reports import Progress, Report, record_from

PREFIX = Path(__file__).absolute().parent / "_prefix"

SHARED_MEMORY = "/dev/shm"
MOST_BYTES_IN_SHARED_MEMORY = 16 << 20
LEAST_FREE_SHARED_MEMORY = 1 << 30

StrPath = str | os.PathLike[str]


def prefix() -> Path:
    """The folder to give to CMake as `CMAKE_PREFIX_PATH`, or to Bazel's `onnxmill.prefix`."""
    return PREFIX


def executable() -> Path:
    return PREFIX / "bin/onnxmill"


def as_argument(path: StrPath) -> str:
    """A spelling that the program cannot take for a flag, a list or a standard stream."""
    text = os.fspath(path)
    if not text:
        raise Error("a path is empty")
    return f"./{text}" if text.startswith(("-", "@", "[")) else text


def suits_shared_memory(size: int) -> bool:
    """On a disk, making and removing a small model's files can take longer than optimizing it. The result and the
    copies for verification go beside the model, so there must be far more room than it needs itself."""
    if size > MOST_BYTES_IN_SHARED_MEMORY or "TMPDIR" in os.environ or not os.access(SHARED_MEMORY, os.W_OK):
        return False
    return shutil.disk_usage(SHARED_MEMORY).free >= LEAST_FREE_SHARED_MEMORY


@dataclass
class Outcome:
    status: int
    output: bytes
    warnings: list[str]
    errors: list[str]

    def warn(self) -> None:
        """Call this straight from a public function, so that each warning points at the user's line."""
        for text in self.warnings:
            warnings.warn(text, ModelWarning, stacklevel=3)

    def error(self, report: Report | None = None) -> Error:
        if self.status < 0 or self.status > 128:
            cause = signal.strsignal(abs(self.status) % 128)
            return Error("\n".join([*self.errors, f"onnxmill was stopped by a signal: {cause}"]), report)
        return Error("\n".join(self.errors), report)


class Call(contextlib.ExitStack):
    """One call of the program: its arguments, and its temporary files, which go when the `with` block ends."""

    def __init__(self, command: str) -> None:
        super().__init__()
        self.arguments = [command]
        self.standard_input = b""
        self._folders: dict[str | None, str] = {}

    def add(self, flag: str, *values: object) -> None:
        """Gives the flag once for each value that is not None."""
        self.arguments += [f"{flag}={value}" for value in values if value is not None]

    def temporary(self, name: str, size: int | None = None) -> Path:
        """A path for a file of that size, if that is known. Messages leave out its folder."""
        parent = SHARED_MEMORY if size is not None and suits_shared_memory(size) else None
        if parent not in self._folders:
            self._folders[parent] = self.enter_context(tempfile.TemporaryDirectory(prefix="onnxmill-", dir=parent))
        return Path(self._folders[parent], name)

    def finish(self, on_progress: Callable[[Progress], object] | None = None) -> Outcome:
        outcome = Outcome(0, b"", [], [])
        # With these two in files, the one pipe that is left cannot deadlock.
        folder = SHARED_MEMORY if suits_shared_memory(len(self.standard_input)) else None
        with tempfile.TemporaryFile(dir=folder) as given, tempfile.TemporaryFile(dir=folder) as printed:
            given.write(self.standard_input)
            given.seek(0)
            with started(self.arguments, given, printed) as process:
                for line in process.stderr or ():
                    if on_progress and line.startswith('{"version"'):
                        on_progress(record_from(Progress, json.loads(line)))
                    elif line.startswith("warning: "):
                        outcome.warnings.append(self._plain(line.removeprefix("warning: ")))
                    else:
                        outcome.errors.append(self._plain(line.removeprefix("error: ")))
                outcome.status = process.wait()
            printed.seek(0)
            outcome.output = printed.read()
        return outcome

    def _plain(self, line: str) -> str:
        for folder in self._folders.values():
            line = line.replace(f"{folder}/", "")
        return line.rstrip("\n")


@contextlib.contextmanager
def started(arguments: list[str], stdin: IO[bytes], stdout: IO[bytes]) -> Iterator["subprocess.Popen[str]"]:
    """An exception, such as KeyboardInterrupt, asks the program to clean up and stop. A second one kills it."""
    try:
        process = subprocess.Popen(
            [executable(), *arguments],
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise Error(f"cannot start {executable()}: {error.strerror}") from error
    with process:
        try:
            yield process
        except BaseException:
            process.terminate()
            process.communicate()
            raise
        finally:
            process.kill()
