"""Runs as many random graphs as asked for: `PYTHONPATH=tests python -m random_graphs --count 5000`."""

import argparse
import collections
import os
import sys
from pathlib import Path

import numpy as np
import onnx

from .campaign import Campaign
from .generate import generate
from .reduce import reduce

BATCH = 1000


def parse_arguments():
    built = Path(__file__).parents[2] / "build/bin/onnxmill"
    parser = argparse.ArgumentParser(prog="random_graphs", description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="how many graphs")
    parser.add_argument("--seed", type=int, default=0, help="that of the first graph; the others count up from it")
    parser.add_argument("--tool", type=Path, default=os.environ.get("ONNXMILL", built))
    parser.add_argument("-p", "--pipeline", default="default", help="a name or a file, with one output per model")
    parser.add_argument("--converts", action="store_true", help="the pipeline changes the opset, and may refuse to")
    parser.add_argument("--float16", action="store_true", help="the pipeline converts to float16")
    parser.add_argument("--motif", action="append", default=[], help="use only these motifs")
    parser.add_argument("--reduce", type=int, default=3, metavar="N", help="reduce and print the first N faults")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save the reduced models there, with their feeds")
    parser.add_argument("-v", "--verbose", action="store_true", help="list unusable graphs and pattern counts")
    return parser.parse_args()


def show_reduced(campaign, case, finding, folder):
    case, finding = reduce(campaign, case, finding)
    print(f"\nseed {case.seed}, reduced: {finding.kind}: {finding.detail}\n{onnx.printer.to_text(case.model)}")
    model = case.model.SerializeToString()
    for heading in ("becomes", "and then")[: 2 if finding.kind == "not settled" else 1]:
        if model := model and campaign.optimize([model])[0].output:
            print(heading, onnx.printer.to_text(onnx.load_from_string(model).graph))
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(case.model, folder / f"{case.seed}.onnx")
        for index, feed in enumerate(case.feeds):
            np.savez(folder / f"{case.seed}.inputs.{index}.npz", **feed)


def main():
    options = parse_arguments()
    campaign = Campaign(options.tool, ["-p", options.pipeline], options.converts, options.float16)
    tally = collections.Counter(clean=0)
    faults = []
    seeds = range(options.seed, options.seed + options.count)
    for start in range(0, len(seeds), BATCH):
        cases = [generate(seed, options.motif) for seed in seeds[start : start + BATCH]]
        for case, finding in zip(cases, campaign.check(cases), strict=True):
            tally[f"{'unusable' if finding.unusable else 'faulty'} ({finding.kind})" if finding else "clean"] += 1
            if finding and (options.verbose or not finding.unusable):
                print(f"seed {case.seed}: {finding.kind}: {' '.join(finding.detail.split())[:300]}", flush=True)
            if finding and not finding.unusable:
                faults.append((case, finding))

    patterns = dict(sorted(campaign.patterns.items()))
    for case, finding in faults[: options.reduce]:
        show_reduced(campaign, case, finding, options.keep)
    for (pass_name, pattern), count in patterns.items():
        if options.verbose or count == 0:
            print(f"{pass_name}: {pattern} fired {count} times")
    print(", ".join(f"{count} {label}" for label, count in tally.items()))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
