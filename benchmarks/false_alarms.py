"""Shows how far `onnxmill-bench compare` can be trusted on this machine, with every setting at its default.

It runs one build many times and compares each run with each other, of which 1% may raise an alarm. Then it runs a test
build in which one pass, or every pass, takes 30% longer. In 90% of its comparisons with those runs that must raise an
alarm, which names the one pass. The exit status is 0 if both hold.

    ./dev build onnxmill-bench onnxmill-bench-planted && ./dev exec python benchmarks/false_alarms.py
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_ALARMS, LEAST_CAUGHT = 0.01, 0.9


def record(program: Path, results: Path, slow: str = "") -> Path:
    start = time.perf_counter()
    subprocess.run(
        [program, "-o", results], check=True, stdout=subprocess.DEVNULL, env=os.environ | {"PLANT_SLOW": slow}
    )
    print(f"{results.stem}: {time.perf_counter() - start:.1f} s", file=sys.stderr, flush=True)
    return results


def regressions(program: Path, base: Path, new: Path) -> dict[str, str]:
    """What `compare` says of each subject that it blames."""
    done = subprocess.run([program, "compare", base, new], capture_output=True, text=True, check=False)
    blamed = dict(re.findall(r"^regression: (\S+): (.*)", done.stdout, re.MULTILINE))
    if done.returncode != (1 if blamed else 0):
        sys.exit(f"compare exited with {done.returncode}: {done.stderr}")
    return blamed


def show(program: Path, folder: Path, count: int, slow_passes: list[str]) -> bool:
    runs = [record(program, folder / f"same-{index:02}.json") for index in range(count)]
    planted = program.with_name("onnxmill-bench-planted")
    slowed = {name: record(planted, folder / f"slow-{name}.json", name) for name in [*slow_passes, "all"]}

    pairs = [*itertools.permutations(runs, 2)]
    alarms = 0
    for base, new in pairs:
        if blamed := regressions(program, base, new):
            alarms += 1
            print(f"False alarm, {base.stem} to {new.stem}: {blamed}")
    print(f"A build against itself: {alarms} of {len(pairs)} comparisons raised an alarm.")

    caught = []
    for name, results in slowed.items():
        verdicts = [regressions(program, base, results) for base in runs]
        caught.append(sum(bool(blamed) if name == "all" else f"pass/{name}" in blamed for blamed in verdicts))
        print(f"{name} 30% slower: caught against {caught[-1]} of the {count} runs.")
    return alarms <= MOST_ALARMS * len(pairs) and sum(caught) >= LEAST_CAUGHT * count * len(caught)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/onnxmill-bench")
    parser.add_argument("--runs", type=int, default=20, help="how often to run the build")
    parser.add_argument(
        "--slow-passes", default="merge_transposes,fold_constants,fuse_pad", help="each is slowed down in one run"
    )
    parser.add_argument("--keep", type=Path, help="a folder to leave the result files in")
    arguments = parser.parse_args()
    if arguments.runs < 2:
        parser.error("--runs must be 2 or more")
    for name in (arguments.program.name, "onnxmill-bench-planted"):
        if not arguments.program.with_name(name).exists():
            parser.error(f"{name} is not built; run ./dev build {name}")
    with tempfile.TemporaryDirectory() as scratch:
        holds = show(
            arguments.program, arguments.keep or Path(scratch), arguments.runs, arguments.slow_passes.split(",")
        )
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
