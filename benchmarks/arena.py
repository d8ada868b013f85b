"""Runs onnxmill, `cp` and the peers under the same conditions, and has their outputs judged.

Before every run the inputs are in the page cache, the last output is gone and nothing waits to be written back. No
run waits for its own output to reach the disk.
"""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measurement import measure
from results import OURS, Entry
from worker import Message, describe_ending, run_jobs
from workloads import Workload, files_in, side_files

HERE = Path(__file__).parent

# Commands take turns in each of several stretches, for this long and at most this often.
STRETCHES = 7
SECONDS_PER_STRETCH = 1
MOST_ROUNDS_PER_STRETCH = 7
# Slow commands stop early: after this many rounds, once they have run for this long.
LEAST_ROUNDS, ENOUGH_SECONDS = 2, 8
# A peer's work is repeated only if it takes less than this.
SHORT_SECONDS = 3


@dataclass
class Contender:
    entry: Entry
    command: list[str]
    workload: Workload | None = None


def read_through(workload: Workload) -> None:
    buffer = bytearray(1 << 20)
    for path in files_in(workload.folder):
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def touch_free_memory(workload: Workload) -> None:
    """A virtual machine may have given it back to its host, and fetching it can take longer than the copy itself."""
    np.ones(int(workload.megabytes * 1e6), np.uint8)


@dataclass
class Arena:
    tool: Path
    scratch: Path
    peers: Sequence[str]
    python: Path
    """That of the peers. It runs the judge too, so that no peer's output is too new for the runtime."""
    measures_once: bool = False

    def output_of(self, entry: Entry) -> Path:
        return self.scratch / "out" / entry.name

    def ours(self, workload: Workload, *flags: str, label: str = "") -> Contender:
        entry = Entry(f"{OURS} {label}".strip())
        command = [str(self.tool), "run", str(workload.folder), "-o", str(self.output_of(entry)), *flags]
        return Contender(entry, command, workload)

    def copy(self, workload: Workload) -> Contender:
        entry = Entry("cp -r")
        return Contender(entry, ["cp", "-r", str(workload.folder), str(self.output_of(entry))], workload)

    def prepare(self, entry: Entry, workload: Workload | None) -> None:
        self.output_of(entry).parent.mkdir(parents=True, exist_ok=True)
        if workload:
            read_through(workload)
        os.sync()
        if workload:
            touch_free_memory(workload)

    def discard(self, entry: Entry) -> None:
        shutil.rmtree(self.output_of(entry), ignore_errors=True)

    def run_once(self, contender: Contender) -> None:
        entry, log = contender.entry, self.scratch / "log"
        self.prepare(entry, contender.workload)
        result = measure([contender.command], log)
        entry.record(result)
        if result.statuses != [0]:
            entry.faults["the run"] = describe_ending(result.statuses[0])
            print(log.read_text(errors="replace"), file=sys.stderr)

    def run_stretch(self, contenders: Sequence[Contender]) -> None:
        """The order alternates, so that none always follows the same other."""
        end = time.monotonic() + SECONDS_PER_STRETCH
        for _ in range(1 if self.measures_once else MOST_ROUNDS_PER_STRETCH):
            for contender in contenders[:: -1 if len(contenders[0].entry.wall_seconds) % 2 else 1]:
                self.run_once(contender)
                self.discard(contender.entry)
            if time.monotonic() > end:
                return

    def take_turns(
        self, *contenders: Contender, peers_on: Workload | None = None, peer_names: Sequence[str] | None = None
    ) -> list[Entry]:
        """Leaves outputs to judge. The peers run between the stretches, since the machine's speed drifts."""
        peers = [Entry(peer) for peer in (self.peers if peer_names is None else peer_names)] if peers_on else []
        for stretch in range(1 if self.measures_once else STRETCHES):
            times = [each.entry.wall_seconds for each in contenders]
            if len(times[0]) >= LEAST_ROUNDS and sum(map(sum, times)) > ENOUGH_SECONDS:
                break
            self.run_stretch(contenders)
            for peer in peers:
                if peers_on and (stretch == 0 or (peer.wall_seconds and peer.seconds < SHORT_SECONDS)):
                    self.run_peer(peer, peers_on)
        for contender in contenders:
            if contender.entry.name.startswith(OURS):
                measure([contender.command], self.scratch / "log")
        return peers

    def run_peer(self, entry: Entry, workload: Workload) -> None:
        """One process does all the models, unless it dies."""
        models = workload.models
        targets = [self.output_of(entry) / model for model in models]
        jobs = [
            {
                "source": str(workload.folder / model),
                "target": str(target),
                "external": bool(side_files(workload.folder / model)),
                "samples": [*map(str, workload.calibration_files(model))],
            }
            for model, target in zip(models, targets, strict=True)
        ]
        self.discard(entry)
        self.prepare(entry, workload)
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
        answers = run_jobs([self.python, HERE / "peer_worker.py", entry.name], jobs)
        entry.faults = {
            str(model): each["fault"] for model, each in zip(models, answers, strict=True) if "fault" in each
        }
        if finished := [answer for answer in answers if "fault" not in answer]:
            entry.version = finished[0]["version"]
            entry.wall_seconds.append(sum(answer["wall_seconds"] for answer in finished))
            entry.cpu_seconds.append(sum(answer["cpu_seconds"] for answer in finished))
            entry.peak_megabytes = max(answer["peak_megabytes"] for answer in finished)

    def judge(self, workload: Workload, entries: Sequence[Entry], *, run: bool = True) -> int:
        """Fills in the entries' nodes and, with `run`, what ONNX Runtime says. Gives the originals' nodes."""
        jobs: dict[tuple[Path, str], Message] = {}
        for model in workload.models:
            original = str(workload.folder / model)
            comparison = {
                "original": original,
                "inputs": [*map(str, workload.input_files(model))],
            }
            jobs[model, ""] = {"candidate": original}
            for entry in entries:
                if str(model) not in entry.faults:
                    jobs[model, entry.name] = {
                        "candidate": str(self.output_of(entry) / model),
                        **(comparison if run else {}),
                    }
        answers = dict(zip(jobs, run_jobs([self.python, HERE / "judge_worker.py"], [*jobs.values()]), strict=True))

        originals = {model: answers[model, ""].get("nodes", 0) for model in workload.models}
        for entry in entries:
            own = {model: answers.get((model, entry.name), {}) for model in originals}
            entry.faults |= {str(model): answer["fault"] for model, answer in own.items() if "fault" in answer}
            entry.nodes = sum(originals[model] if str(model) in entry.faults else own[model]["nodes"] for model in own)
            entry.right = sum("is_right" in answer for answer in own.values()) if run else None
        return sum(originals.values())
