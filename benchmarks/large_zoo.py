"""Times `onnxmill run` on a generated zoo of many small models, some of them broken, with `ulimit -n 256`.

It also checks that every good model is written, that every broken one is named, and that four shards at once give the
same files as one run. `cp -r` of the zoo is the yardstick.
"""

import argparse
import hashlib
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measurement import measure

BROKEN_EVERY = 100
EXTERNAL_EVERY = 7
SHARDS = 4
OPEN_FILES = 256


def name_of(index: int) -> str:
    return f"team{index // 1000}/project{index // 50}/model{index}.onnx"


def is_broken(index: int) -> bool:
    return index % BROKEN_EVERY == BROKEN_EVERY - 1


def generate(zoo: Path, count: int) -> None:
    # Imported here, in a process of its own: a child's peak memory starts from that of its parent.
    import onnx
    from models.perceptrons import perceptron

    for index in range(count):
        model = perceptron(index)
        path = zoo / name_of(index)
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, path, save_as_external_data=index % EXTERNAL_EVERY == 0, location=f"{path.name}.data")
        if is_broken(index):
            os.truncate(path, path.stat().st_size // 2)


def digests(out: Path) -> dict[str, bytes]:
    files = (path for path in out.rglob("*") if path.is_file() and ".onnxmill" not in path.parts)
    return {str(path.relative_to(out)): hashlib.sha256(path.read_bytes()).digest() for path in files}


def find_faults(work: Path, count: int) -> list[str]:
    whole = digests(work / "whole")
    log = (work / "first run.log").read_text()
    faults = []
    if {name for name in whole if name.endswith(".onnx")} != {name_of(i) for i in range(count) if not is_broken(i)}:
        faults.append("the outputs are not those of the good models")
    faults += [f"{name_of(i)} is not named" for i in range(count) if is_broken(i) and name_of(i) not in log]
    if digests(work / "sharded") != whole:
        faults.append("the shards gave other files than one run")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default=os.environ.get("ONNXMILL", "build/bin/onnxmill"))
    parser.add_argument("--models", type=int, default=10_000)
    parser.add_argument("--pipeline", default="default")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(generate, work / "zoo", arguments.models).result()
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))

        def run(out: str, *flags: str) -> list[str]:
            return [arguments.tool, "run", f"{work}/zoo", "-o", f"{work}/{out}", "-p", arguments.pipeline, *flags]

        steps = {
            "cp -r": [["cp", "-r", f"{work}/zoo", f"{work}/copy"]],
            "first run": [run("whole", "--report", f"{work}/report.json")],
            "rerun": [run("whole")],
            f"{SHARDS} shards": [run("sharded", "--shard", f"{i + 1}/{SHARDS}") for i in range(SHARDS)],
        }
        results = {label: measure(commands, work / f"{label}.log") for label, commands in steps.items()}
        faults = find_faults(work, arguments.models)

    print(f"{arguments.models:,} models, {len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    print(f"{'':10} {'wall s':>8} {'CPU s':>8} {'CPU / cp':>9} {'peak MB':>8}")
    for label, result in results.items():
        ratio = result.cpu_seconds / results["cp -r"].cpu_seconds
        print(
            f"{label:10} {result.wall_seconds:8.2f} {result.cpu_seconds:8.2f} {ratio:9.2f} {result.peak_megabytes:8.0f}"
        )
        faults += [f"{label} ended with status {status}" for status in result.statuses if status not in (0, 1)]
    for fault in faults:
        print(f"fault: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
