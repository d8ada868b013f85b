"""A pipeline that stands for too much is refused in one line, under a cap on memory and time. Large real ones pass."""

import os

import pytest
from caps import capped


def listed(item, count):
    return f"[{', '.join(item.replace('#', str(index)) for index in range(count))}]"


def chained(first, link, count):
    """Anchors `a0` to `aCOUNT`, each made from the one before."""
    return f"a0: &a0 {first}\n" + "".join(f"a{i + 1}: &a{i + 1} {link.replace('@', f'*a{i}')}\n" for i in range(count))


def including(steps, count, last="passes: [fold_constants]"):
    """Files in which `@` includes the next."""
    files = {f"{i}.yaml": "passes: " + steps.replace("@", f"{{include: {i + 1}.yaml}}") for i in range(count)}
    return {**files, f"{count}.yaml": last}


def stages(count, keys=""):
    return "stages:\n" + "".join(f"  s{i}: {{output: {i}.onnx, {keys}}}\n" for i in range(count))


EXPANDED = "larger than 20.0 MiB"
TOO_MUCH = {
    "file": ("passes: []\n" + "#" * (1 << 20), "larger than the 1.0 MiB"),
    "brackets": ("[" * 1_000_000, "nested more than 64 deep"),
    "dashes": ("- " * 500_000, "nested more than 64 deep"),
    "values": ("[" + "1," * 500_000 + "]", EXPANDED),
    "aliases of aliases": (chained("x", listed("@", 9), 20), EXPANDED),
    "aliases of a long text": (chained("x" * 500_000, listed("@", 50_000), 1), EXPANDED),
    "merge keys": (chained("{a: 1}", "{<<: [@, @, @, @], b: [@, @]}", 30), EXPANDED),
    "anchors within anchors": ("".join(f"&a{i} [" for i in range(60)) + "1," * 100_000 + "]" * 60, EXPANDED),
    "depth through aliases": (chained("x", "[" * 40 + "@" + "]" * 40, 100), "nested more than 64 deep"),
    "includes that double": (including("[@, @]", 40), EXPANDED),
    "includes in a row": (including("[@]", 500), "nested more than 64 deep"),
    "includes of a long file": (including(listed("@", 900), 1, "passes: []\n#" + "x" * 10**6), EXPANDED),
    "includes of a built-in pipeline": ("passes: " + listed("{include: default}", 40_000), EXPANDED),
    "stages in a row": (
        "stages:\n  s0: {}\n" + "".join(f"  s{i + 1}: {{from: s{i}, output: {i}.onnx}}\n" for i in range(100)),
        "more than 64 stages",
    ),
    "names in every stage": (stages(1000) + "keep: {values: " + listed("v#", 50_000) + "}", EXPANDED),
    "a long name": ("passes: [" + "x" * 1_000_000 + "]", "unknown pass"),
}
LARGE = {
    "names": "passes: []\nkeep: {values: " + listed("encoder/layer.#/out", 30_000) + "}",
    "stages": stages(1000, "passes: [{include: default}]"),
    "overrides": "passes: [{include: default}]\noverrides: " + listed("{match: m#.onnx, skip: [fuse_pad]}", 3000),
    "patterns": "passes: [{include: default}]\noverrides: {skip: fuse_pad, match: " + listed("m#.onnx", 50_000) + "}",
    "rounds": "passes: [{repeat: {max_rounds: 1000, passes: [{include: default}]}}]",
}


def check(onnxmill, folder, files, status):
    for name, text in (files if isinstance(files, dict) else {"0.yaml": files}).items():
        (folder / name).write_text(text)
    return onnxmill("pipelines", "0.yaml", status=status, cwd=folder, preexec_fn=capped(onnxmill.path))


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused(onnxmill, tmp_path, case):
    files, message = TOO_MUCH[case]
    (line,) = check(onnxmill, tmp_path, files, status=2).stderr.splitlines()
    assert message in line and len(line) < 300


@pytest.mark.parametrize("case", LARGE)
def test_far_more_than_real_use_is_accepted(onnxmill, tmp_path, case):
    assert check(onnxmill, tmp_path, LARGE[case], status=0).stdout


def test_an_endless_file_is_refused(onnxmill):
    error = onnxmill("pipelines", "/dev/zero", status=2, preexec_fn=capped(onnxmill.path)).stderr
    assert "larger than the 1.0 MiB" in error


def test_a_pipeline_may_come_from_a_pipe_but_not_include_one(onnxmill, tmp_path):
    assert "fold_constants" in onnxmill("pipelines", "/dev/stdin", input="passes: [fold_constants]").stdout
    os.mkfifo(tmp_path / "pipe.yaml")
    assert "not a regular file" in check(onnxmill, tmp_path, "passes: [{include: pipe.yaml}]", status=2).stderr
