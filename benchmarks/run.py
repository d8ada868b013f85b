"""Measures onnxmill beside `cp` and other optimizers, and holds the ratios against the project's targets.

It writes results.json, results.md and chart.svg. The status is 1 if an output of onnxmill has a fault; a missed target
is only reported.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chart
import tables
from arena import Arena
from peer_worker import PEERS
from results import Results, describe_machine
from rows import FULL, ROWS, SMALL, Setting
from table_rows import INTERFACE_NAMES, JOB_NAMES, Selection
from workloads import models_in

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples/models"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; by default all")
    add(
        "--zoo",
        type=Path,
        default=EXAMPLES,
        metavar="DIR",
        help="models, perhaps with inputs in NAME.inputs.N.npz; by default the examples",
    )
    add("--peers", default=",".join(PEERS), metavar="A,B", help="by default %(default)s; or none")
    add("--jobs", default="", metavar="A,B", help=f"for the table- rows, out of: {', '.join(JOB_NAMES)}; or all")
    add("--interfaces", default="", metavar="A,B", help=f"for the table- rows, out of: {', '.join(INTERFACE_NAMES)}")
    add(
        "--cache",
        type=Path,
        default=ROOT / ".tools/bench-models",
        metavar="DIR",
        help="for the models that are downloaded or generated; by default .tools/bench-models",
    )
    add("--prepare", action="store_true", help="measure nothing, and only fill that cache")
    add(
        "--output",
        type=Path,
        default=ROOT / "build/bench",
        metavar="DIR",
        help="for the results and for scratch files; by default build/bench",
    )
    add("--small", action="store_true", help="tiny models, measured once: this only shows that the benchmarks work")
    add(
        "--redraw",
        type=Path,
        metavar="FILE",
        help="measure nothing, and write the table and the chart of these results",
    )
    add(
        "--tool",
        type=Path,
        default=os.environ.get("ONNXMILL", ROOT / "build/bin/onnxmill"),
        metavar="FILE",
        help="the onnxmill to measure",
    )
    add(
        "--peers-python",
        type=Path,
        default=ROOT / ".tools/peers/bin/python",
        metavar="FILE",
        help="an interpreter that has the peers",
    )
    arguments = parser.parse_intermixed_args()
    arguments.peers = [] if arguments.peers == "none" else arguments.peers.split(",")
    arguments.jobs = JOB_NAMES if arguments.jobs == "all" else [*filter(None, arguments.jobs.split(","))]
    arguments.interfaces = [*filter(None, arguments.interfaces.split(","))]
    for kind, names, known in [
        ("row", arguments.rows, [*ROWS]),
        ("peer", arguments.peers, [*PEERS]),
        ("job", arguments.jobs, JOB_NAMES),
        ("interface", arguments.interfaces, INTERFACE_NAMES),
    ]:
        for name in set(names) - set(known):
            parser.error(f"there is no {kind} named {name}; choose from {', '.join(known)}")
    if not models_in(arguments.zoo):
        parser.error(f"there is no .onnx file in {arguments.zoo}")
    return arguments


def notes_on(arguments: argparse.Namespace) -> list[str]:
    notes = [subprocess.check_output([arguments.tool, "--version"], text=True).splitlines()[0] + "."]
    if arguments.zoo == EXAMPLES:
        notes.append("The zoo is the repository's example models, as no --zoo was given.")
    if arguments.small:
        notes.append("The models are not at full size, so the figures mean nothing.")
    if os.getloadavg()[0] > 1:
        notes.append(f"The machine was not idle: its load was {os.getloadavg()[0]:.1f} at the start.")
    return notes


def setting_for(arguments: argparse.Namespace, scratch: Path) -> Setting:
    python = arguments.peers_python if arguments.peers else Path(sys.executable)
    arena = Arena(arguments.tool.resolve(), scratch, arguments.peers, python, measures_once=arguments.small)
    return Setting(
        arena,
        arguments.zoo.resolve(),
        SMALL if arguments.small else FULL,
        arguments.output.resolve() / "small-models" if arguments.small else arguments.cache.resolve(),
        Selection(arguments.jobs, arguments.interfaces),
    )


def measure_rows(arguments: argparse.Namespace) -> Results:
    output = arguments.output.resolve()
    results = Results(describe_machine(output), notes_on(arguments), rows={})
    for name in arguments.rows or ROWS:
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=output) as scratch:
            results.rows[name] = ROWS[name](setting_for(arguments, Path(scratch)))
        print(f"Measured {name} in {time.monotonic() - start:.0f} s", file=sys.stderr)
        results.save(output / "results.json")  # After each row, so that an interruption loses one at most.
    return results


def main() -> int:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The peers' ONNX Runtime would report to its makers.
    arguments = parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    try:
        if arguments.prepare:
            setting_for(arguments, arguments.output).fill_cache()
            return 0
        results = Results.load(arguments.redraw) if arguments.redraw else measure_rows(arguments)
    except (OSError, RuntimeError, ValueError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    report = tables.markdown(results)
    print(report, end="")
    (arguments.output / "results.md").write_text(report)
    (arguments.output / "chart.svg").unlink(missing_ok=True)
    if picture := chart.svg(results):
        (arguments.output / "chart.svg").write_text(picture)
    return 0 if all(row.is_sound for row in results.rows.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
