"""Runs one fuzzer until it finds something or is stopped. Its corpus and findings stay in build/fuzz/TARGET."""

import argparse
import hashlib
import os

from fuzz.seeds import ROOT, SEEDS

LONGEST_INPUT = {"model": 16384, "npz": 2048, "pipeline": 2048, "rules": 1024, "state": 1024, "target": 1024}


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__, allow_abbrev=False)
    parser.add_argument("target", choices=SEEDS)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="libFuzzer's options, or a finding to run again")
    arguments = parser.parse_args()

    folder = ROOT / "build/fuzz" / arguments.target
    longest = LONGEST_INPUT[arguments.target]
    command = [ROOT / f"build/sanitize/bin/onnxmill-fuzz-{arguments.target}", "-timeout=60", "-rss_limit_mb=3072"]
    if all(option.startswith("-") for option in arguments.options):
        (folder / "corpus").mkdir(parents=True, exist_ok=True)
        for seed in SEEDS[arguments.target]():
            if len(seed) <= longest:
                (folder / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        command += [f"-max_len={longest}", f"-artifact_prefix={folder}/", "-close_fd_mask=3", "-print_final_stats=1"]
        command.append(folder / "corpus")
    os.environ.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    os.execv(command[0], [*command, *arguments.options])


main()
