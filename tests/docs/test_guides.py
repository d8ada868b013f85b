"""Follows the tutorial and each guide in one shell, as a reader would in a fresh clone."""

import re
import shlex
import shutil
import sys

import pytest
from consumers import run, tool_environment, write
from docs.manual import GUIDES, ROOT

sys.path.append(str(ROOT / "benchmarks"))
from offline_bazel import OfflineBazel

pytest_plugins = ["consumers"]

FIGURE = re.compile(r"\d[\d.,]*( m?s\b)?")
BLOCK_BEGINS = "--- the next block of commands ---"


def without_figures(line):
    return " ".join(FIGURE.sub("0", line).split())


def make_clone(folder, onnxmill, prefix):
    """Its `./dev` links what the real one would build."""
    shutil.copytree(ROOT / "examples/models", folder / "examples/models")
    (folder / "dev").write_text(f"""#!/bin/sh -eu
        mkdir -p build/package
        ln -s '{sys.prefix}' .env
        ln -s '{onnxmill.path.parent}' build/bin
        [ "$1" = build ] || ln -s '{prefix}' build/package/prefix
    """)
    (folder / "dev").chmod(0o755)


def provide_bazel(folder):
    """Leaves a `bazel` in `folder` that needs no registry."""
    bazel = OfflineBazel(tool_environment("bazel-9"), "9", folder)
    write(folder / "bazelrc", bazel.rc)
    settings = [f"{name}={value}" for name, value in bazel.env.items()]
    command = shlex.join(["env", *settings, *bazel.command, "--batch", f"--bazelrc={folder}/bazelrc"])
    write(folder / "bazel", f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "bazel").chmod(0o755)


def script_of(block):
    if block.file_name:
        return f"cat > {block.file_name} <<'END'\n{block.text}END\n"
    return f"echo '{BLOCK_BEGINS}'\n{block.text}" if block.language == "sh" else ""


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_works_and_prints_what_it_shows(onnxmill, request, tmp_path, page):
    prefix = request.getfixturevalue("prefix") if "./dev package" in page.commands() else None
    make_clone(tmp_path, onnxmill, prefix)
    if any(command.startswith("bazel ") for command in page.commands()):
        provide_bazel(tmp_path / "tools")
    script = "".join(map(script_of, page.blocks))
    printed = run(
        "bash", "-euo", "pipefail", "-c", script, cwd=tmp_path, env={"PATH": f"{tmp_path}/tools:/usr/bin:/bin"}
    )

    outputs = iter(printed.split(BLOCK_BEGINS)[1:])
    for block in page.blocks:
        if block.language == "sh":
            output = next(outputs)
        elif block.language == "text":
            shown = set(map(without_figures, block.text.splitlines())) - {"..."}
            assert shown <= set(map(without_figures, output.splitlines())), f"{block.place}\n{output}"
