"""A copy of the example workspace, and a Bazel that needs no network to build it."""

import contextlib
import json
import os
import shutil
import sys

import pytest
from consumers import ROOT, run, tool_environment, write

sys.path.append(str(ROOT / "benchmarks"))
from offline_bazel import OfflineBazel


class Workspace:
    def __init__(self, folder, prefix, version):
        self.folder = folder
        self.root = folder / "examples/bazel"
        self.bin = self.root / "bazel-bin"
        shutil.copytree(ROOT / "examples/bazel", self.root, ignore=shutil.ignore_patterns("bazel-*", "*.lock"))
        self.prefix = shutil.copytree(prefix, folder / "build/package/prefix")

        bazel = OfflineBazel(tool_environment(f"bazel-{version}"), version, folder)
        self.env = bazel.env
        self.command = [*bazel.command, "--host_jvm_args=-XX:TieredStopAtLevel=1"]
        write(self.root / ".bazelrc", bazel.rc)

    def bazel(self, *arguments, succeeds=True):
        return run(*self.command, *arguments, cwd=self.root, env=self.env, succeeds=succeeds)

    def spawns(self, *arguments):
        """Runs Bazel, and returns its record of each command that was not up to date."""
        log = self.folder / "execution.json"
        self.bazel(*arguments, f"--execution_log_json_file={log}")
        return json.loads("[" + log.read_text().replace("\n}{\n", "\n},{\n").replace("\n}\n{\n", "\n},{\n") + "]")

    def build(self, *arguments):
        """Returns the file names of the models that onnx_optimize targets optimized."""
        commands = [spawn["commandArgs"] for spawn in self.spawns("build", *arguments)]
        models = [words[words.index("--base-dir") - 1] for words in commands if "--base-dir" in words]
        return sorted(map(os.path.basename, models))

    def package(self, name, body):
        rules = '"onnx_benchmark_test", "onnx_optimize", "onnx_optimize_directory", "onnx_verify_test"'
        lines = [f'load("@onnxmill//bazel:defs.bzl", {rules})', *(line.strip() for line in body.splitlines())]
        write(self.root / name / "BUILD.bazel", "\n".join(lines))
        return self.root / name

    @contextlib.contextmanager
    def module_file(self, text):
        path = self.root / "MODULE.bazel"
        original = path.read_text()
        write(path, text)
        try:
            yield
        finally:
            write(path, original)


@pytest.fixture(scope="module", params=["7", "9"])
def workspace(request, tmp_path_factory, prefix):
    """Shared by a file's tests, as starting Bazel takes longer than any of them. Each works in a package of its own."""
    workspace = Workspace(tmp_path_factory.mktemp("bazel"), prefix, request.param)
    yield workspace
    workspace.bazel("shutdown")
