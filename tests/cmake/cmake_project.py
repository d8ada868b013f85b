"""A CMake project that uses onnx_optimize(), and the tools to build it with."""

import re
import shutil

import pytest
from consumers import run, tool_environment, write


class Project:
    """Both of its folders have a space in their names."""

    def __init__(self, folder, prefix, cmake, generator):
        self.source = folder / "my project"
        self.binary = folder / "my build"
        self.prefix = prefix
        self.cmake = shutil.which("cmake") if cmake == "current" else tool_environment(f"cmake-{cmake}") / "bin/cmake"
        self.generator = ["-G", generator]
        if generator == "Unix Makefiles":
            self.generator.append(f"-DCMAKE_MAKE_PROGRAM={tool_environment('cmake-3.25')}/bin/make")

    def write_lists(self, body, languages="NONE", setup="find_package(OnnxMill 0.1 REQUIRED)"):
        header = f"cmake_minimum_required(VERSION 3.25)\nproject(Consumer LANGUAGES {languages})\n{setup}\n"
        write(self.source / "CMakeLists.txt", header + body + "\n")

    def configure(self, *options, succeeds=True):
        command = [self.cmake, "-S", self.source, "-B", self.binary, *self.generator, "-Werror=dev"]
        return run(*command, f"-DCMAKE_PREFIX_PATH={self.prefix}", *options, succeeds=succeeds)

    def run_build(self, *options, succeeds=True):
        return run(self.cmake, "--build", self.binary, "--parallel", "2", *options, succeeds=succeeds)

    def build(self, *options):
        """Returns the names of the models that were optimized, having checked that another build does nothing."""
        models = sorted(re.findall(r"Optimized (.+?) for ", self.run_build(*options)))
        again = self.run_build(*options)
        assert not re.search("Optimiz|Noting|Copying|Generating|Building|Linking|Configuring", again), again
        return models


@pytest.fixture(
    params=[(cmake, generator) for cmake in ("current", "3.25") for generator in ("Ninja", "Unix Makefiles")],
    ids="-".join,
)
def project(request, tmp_path, prefix):
    """Under each supported CMake and generator."""
    return Project(tmp_path, prefix, *request.param)


@pytest.fixture
def one_project(tmp_path, prefix):
    """For what does not depend on the generator."""
    return Project(tmp_path, prefix, "3.25", "Ninja")
