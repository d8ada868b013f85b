"""The release archive, unpacked somewhere else."""

import hashlib
import re
import sys
import tarfile

import pytest
from consumers import ROOT, files_in, hiding, run

pytest_plugins = ["consumers"]

GLIBC = re.compile(r"lib(c|dl|m|mvec|pthread|resolv|rt|util)\.so")


@pytest.fixture(scope="module")
def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked") / "somewhere else"
    with tarfile.open(archive) as contents:
        contents.extractall(folder, filter="data")
    (top,) = folder.iterdir()
    assert archive.name == f"{top.name}.tar.gz"
    return top


def test_the_checksum_is_that_of_the_archive(archive):
    published = archive.with_name(archive.name + ".sha256").read_text().split()
    assert published == [hashlib.sha256(archive.read_bytes()).hexdigest(), archive.name]


@pytest.mark.parametrize("name", ["onnxmill", "onnxmill-bench", "onnxmill-verify-worker"])
def test_every_library_but_glibc_comes_from_the_archive(unpacked, name):
    program = unpacked / "bin" / name
    assert re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "-d", program)) == ["$ORIGIN/../lib/onnxmill"]
    libraries = dict(re.findall(r"(\S+) => (.+)", run(program, env={"LD_TRACE_LOADED_OBJECTS": "1"})))
    assert "libstdc++.so.6" in libraries
    outside = [library for library, path in libraries.items() if not path.startswith(str(unpacked))]
    assert [library for library in outside if not GLIBC.match(library)] == []


def test_verifies_with_the_environment_hidden(unpacked, tmp_path):
    command = [unpacked / "bin/onnxmill", "run", ROOT / "examples/models", "-o", tmp_path, "--verify", "--no-state"]
    output = run(*hiding(sys.prefix), *command, env={"PATH": "/usr/bin:/bin"})
    assert files_in(tmp_path) == files_in(ROOT / "examples/models")
    assert "passed" in output
    assert "not verified" not in output


def test_holds_the_licence_of_each_dependency(unpacked):
    licences = unpacked / "share/licenses/onnxmill"
    assert (licences / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    packages = {line.split()[0] for line in (licences / "THIRD_PARTY.txt").read_text().splitlines()}
    assert packages >= {
        "benchmark",
        "cli11",
        "eigen",
        "libonnx",
        "libprotobuf",
        "libstdcxx",
        "onnxruntime",
        "tbb",
        "yaml-cpp",
    }
    assert [package for package in packages if not files_in(licences / package)] == []


def test_the_tool_and_the_rules_have_one_version(unpacked):
    version = unpacked.name.split("-")[1]
    assert version in run(unpacked / "bin/onnxmill", "--version")
    assert f'name = "onnxmill",\n    version = "{version}"' in (unpacked / "share/onnxmill/MODULE.bazel").read_text()
    assert f'PACKAGE_VERSION "{version}"' in (unpacked / "share/cmake/OnnxMill/OnnxMillConfigVersion.cmake").read_text()
