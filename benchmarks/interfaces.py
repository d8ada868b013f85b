"""The ways to ask onnxmill for a job: the command line, Python, CMake and Bazel.

All work in one project folder, which holds the models in `models`, with their samples beside them.
"""

import json
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import onnx
from environments import ROOT, environment_for
from measurement import Measurement, measure
from models.perceptrons import perceptron
from offline_bazel import OfflineBazel
from worker import describe_ending, run_jobs
from workloads import Workload, side_files

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Job:
    """A run of a pipeline, which every interface offers."""

    name: str
    pipeline: str
    """A built-in name, or a file of the project."""
    verify: bool = False

    @property
    def is_built_in(self) -> bool:
        return "." not in self.pipeline


@dataclass(frozen=True)
class Project:
    folder: Path
    prefix: Path
    """Where onnxmill is installed."""
    workload: Workload
    jobs: list[Job]

    @property
    def tool(self) -> str:
        return str(self.prefix / "bin/onnxmill")

    def pipeline_of(self, job: Job) -> str:
        return job.pipeline if job.is_built_in else str(self.folder / job.pipeline)

    def measure(self, *command: str | Path, statuses: tuple[int, ...] = (0,)) -> Measurement:
        log = self.folder.parent / "log"
        result = measure([[*map(str, command)]], log)
        if result.statuses[0] not in statuses:
            errors = [line for line in log.read_text(errors="replace").splitlines() if "error" in line.lower()]
            raise JobError(": ".join([describe_ending(result.statuses[0]), *errors[:1]]))
        return result


class JobError(Exception):
    pass


class Interface(ABC):
    """Setting one up is not timed."""

    name: str

    def __init__(self, project: Project) -> None:
        self.project = project
        self.work = project.folder.parent / self.name.replace(" ", "-")
        self.work.mkdir()

    @abstractmethod
    def run(self, job: Job) -> Measurement:
        """Does whatever is not up to date. Raises JobError."""

    def output_of(self, job: Job) -> Path:
        return self.work / job.name

    def forget(self, job: Job) -> None:
        """Deletes the outputs, so that the next run does all the work."""
        shutil.rmtree(self.output_of(job), ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self.work)


class CommandLine(Interface):
    name = "command line"

    def run(self, job: Job) -> Measurement:
        project = self.project
        flags = ["-q", "-p", project.pipeline_of(job), *["--verify"] * job.verify]
        return project.measure(project.tool, "run", project.workload.folder, "-o", self.output_of(job), *flags)


class Python(Interface):
    """Only the call counts, and not the start of the interpreter."""

    name = "Python"

    def __init__(self, project: Project, interpreter: Path) -> None:
        super().__init__(project)
        package = shutil.copytree(ROOT / "python/onnxmill", self.work / "site/onnxmill")
        (package / "_prefix").symlink_to(project.prefix)
        self.worker = [interpreter, HERE / "python_worker.py", package.parent]

    def run(self, job: Job) -> Measurement:
        arguments = [str(self.project.workload.folder), str(self.output_of(job)), self.project.pipeline_of(job)]
        (answer,) = run_jobs(self.worker, [{"call": "run", "arguments": [*arguments, job.verify]}])
        if "fault" in answer:
            raise JobError(answer["fault"])
        return Measurement(answer["wall_seconds"], answer["cpu_seconds"], peak_megabytes=0, statuses=[0])


class CMake(Interface):
    name = "CMake"

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.configured: Job | None = None

    def configure(self, job: Job) -> Measurement:
        """A project with that one call, so that the other jobs do not weigh on its builds."""
        call = f"{job.name} ALL DIRECTORY models PIPELINE {job.pipeline}" + " VERIFY" * job.verify
        lines = ["cmake_minimum_required(VERSION 3.25)", "project(Table NONE)", "find_package(OnnxMill REQUIRED)"]
        (self.project.folder / "CMakeLists.txt").write_text("\n".join([*lines, f"onnx_optimize({call})\n"]))
        self.configured = job
        prefix = f"-DCMAKE_PREFIX_PATH={self.project.prefix}"
        return self.project.measure("cmake", "-S", self.project.folder, "-B", self.work, "-G", "Ninja", prefix)

    def run(self, job: Job) -> Measurement:
        if self.configured != job:
            self.configure(job)
        return self.project.measure("cmake", "--build", self.work)

    def forget(self, job: Job) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir()
        self.configured = None


class Bazel(Interface):
    """With a server that runs already, and in the sandbox. There is an action for each model."""

    name = "Bazel"

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.bazel = OfflineBazel(environment_for(ROOT / "tests/environments/bazel-9.yml"), "9", self.work)
        (project.folder / ".bazelrc").write_text(self.bazel.rc)
        module = [
            'bazel_dep(name = "onnxmill")',
            f'local_path_override(module_name = "onnxmill", path = {json.dumps(f"{project.prefix}/share/onnxmill")})',
            'onnxmill = use_extension("@onnxmill//bazel:extensions.bzl", "onnxmill")',
            f"onnxmill.prefix(path = {json.dumps(str(project.prefix))})",
        ]
        (project.folder / "MODULE.bazel").write_text("\n".join(module))
        load = 'load("@onnxmill//bazel:defs.bzl", "onnx_optimize", "onnx_optimize_directory")'
        onnx.save(perceptron(0), project.folder / "warm_up.onnx")
        warm_up = 'onnx_optimize(name = "warm_up", srcs = ["warm_up.onnx"])'
        (project.folder / "BUILD.bazel").write_text("\n".join([load, warm_up, *map(self.rule_for, project.jobs)]))
        self.command("build", "//:warm_up")

    def rule_for(self, job: Job) -> str:
        description = subprocess.check_output([self.project.tool, "pipelines", self.project.pipeline_of(job), "--json"])
        outputs = [output["path"] for output in json.loads(description)["outputs"]]
        is_split = bool(side_files(self.project.workload.folder / self.project.workload.models[0]))
        return f"onnx_optimize({self.attributes_of(job)}, outputs = {outputs}, external_data = {is_split})"

    def attributes_of(self, job: Job) -> str:
        pipeline = "builtin_pipeline" if job.is_built_in else 'data = glob(["*.yaml"]), pipeline'
        return (
            f'name = "{job.name}", srcs = glob(["models/*"]), strip_prefix = "models", verify = {job.verify}, '
            f'{pipeline} = "{job.pipeline}"'
        )

    def command(self, *arguments: str) -> Measurement:
        variables = (f"{name}={value}" for name, value in self.bazel.env.items())
        return self.project.measure("env", "-i", "-C", self.project.folder, *variables, *self.bazel.command, *arguments)

    def run(self, job: Job) -> Measurement:
        return self.command("build", f"//:{job.name}")

    def output_of(self, job: Job) -> Path:
        return self.project.folder / "bazel-bin" / job.name

    def forget(self, job: Job) -> None:
        subprocess.run(["chmod", "-Rf", "u+w", self.output_of(job)], check=False)
        super().forget(job)

    def close(self) -> None:
        self.command("clean", "--expunge")
        super().close()


class BazelDirectory(Bazel):
    """There is one action for all the models."""

    name = "Bazel directory"

    def rule_for(self, job: Job) -> str:
        return f"onnx_optimize_directory({self.attributes_of(job)})"
