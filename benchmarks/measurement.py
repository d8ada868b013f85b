"""Time and peak memory of commands.

A child's peak starts from its parent's, so callers keep themselves small: they generate models in another process.
"""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Measurement:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    statuses: list[int]


def measure(commands: list[list[str]], log: Path) -> Measurement:
    """Runs the commands at once. The peak is that of the largest."""
    start = time.perf_counter()
    with log.open("w") as errors:
        processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) for command in commands]
    endings = [os.wait4(process.pid, 0) for process in processes]
    return Measurement(
        wall_seconds=time.perf_counter() - start,
        cpu_seconds=sum(usage.ru_utime + usage.ru_stime for _, _, usage in endings),
        peak_megabytes=max(usage.ru_maxrss for _, _, usage in endings) * 1024 / 1e6,
        statuses=[os.waitstatus_to_exitcode(status) for _, status, _ in endings],
    )
