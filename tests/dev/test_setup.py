"""`./dev` on a machine that has no environment yet, with a stand-in installer served from loopback."""

import functools
import hashlib
import http.server
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.search(r"micromamba_version=(\S+)", (ROOT / "scripts/environment.sh").read_text())[1]
UTILITIES = ["bash", "cat", "chmod", "dirname", "head", "mkdir", "mktemp", "mv", "readlink", "rm", "sha256sum", "uname"]

# Logs its name, and makes an environment that holds one program.
INSTALLER = b"""#!/usr/bin/env bash
echo "${0##*/}" >> "$INSTALL_LOG"
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/conda-meta" "$2/bin"
[[ -z $INSTALL_FAILS ]] || exit 1
printf '#!/bin/sh\\necho "hello $*"\\n' > "$2/bin/greet"
chmod +x "$2/bin/greet"
"""


class Machine:
    """A checkout, and a PATH with the basic utilities only."""

    def __init__(self, folder, releases_url):
        self.checkout = folder / "a checkout"
        shutil.copytree(ROOT / "scripts", self.checkout / "scripts")
        for name in ("dev", "environment.yml"):
            shutil.copy(ROOT / name, self.checkout)
        self.bin = folder / "bin"
        self.bin.mkdir()
        for name in UTILITIES:
            self.provide(name)
        self.log = folder / "installs"
        self.log.touch()
        self.env = {"PATH": str(self.bin), "INSTALL_LOG": str(self.log), "ONNXMILL_MICROMAMBA_RELEASES": releases_url}

    def provide(self, name):
        if not shutil.which(name):
            pytest.skip(f"{name} is not installed")
        (self.bin / name).symlink_to(shutil.which(name))

    def provide_installer(self, path):
        path.write_bytes(INSTALLER)
        path.chmod(0o755)

    def dev(self, *arguments, status=0, **env):
        command = [self.checkout / "dev", *arguments]
        result = subprocess.run(command, env=self.env | env, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result

    def installs(self):
        return self.log.read_text().split()


@pytest.fixture
def release(tmp_path):
    folder = tmp_path / "releases" / VERSION
    folder.mkdir(parents=True)
    (folder / "micromamba-linux-64").write_bytes(INSTALLER)
    (folder / "micromamba-linux-64.sha256").write_text(hashlib.sha256(INSTALLER).hexdigest())
    return folder


@pytest.fixture
def machine(tmp_path, release):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=release.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield Machine(tmp_path, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


@pytest.mark.parametrize("downloader", ["curl", "wget"])
def test_fetches_micromamba_when_there_is_no_installer(machine, downloader):
    machine.provide(downloader)
    assert machine.dev("exec", "greet", "a b").stdout == "hello a b\n"
    assert machine.installs() == [f"micromamba-{VERSION}"]


def test_accepts_a_checksum_that_is_followed_by_a_name(machine, release):
    machine.provide("curl")
    with (release / "micromamba-linux-64.sha256").open("a") as file:
        file.write("  micromamba-linux-64\n")
    assert machine.dev("exec", "greet").stdout == "hello \n"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda release: (release / "micromamba-linux-64").write_bytes(INSTALLER + b"\n"), "was published"),
        (lambda release: (release / "micromamba-linux-64.sha256").write_text(""), "was published"),
        (lambda release: (release / "micromamba-linux-64.sha256").unlink(), "could not download"),
    ],
)
def test_an_unconfirmed_download_is_neither_run_nor_kept(machine, release, damage, message):
    machine.provide("curl")
    damage(release)
    assert message in machine.dev("exec", "greet", status=1).stderr
    assert machine.installs() == []
    assert list((machine.checkout / ".tools").iterdir()) == []


def test_says_what_to_install_when_it_cannot_download(machine):
    assert "curl or wget" in machine.dev("exec", "greet", status=1).stderr


@pytest.mark.parametrize("installer", ["micromamba", "mamba", "conda"])
def test_uses_the_installer_that_it_finds(machine, installer):
    machine.provide_installer(machine.bin / installer)
    machine.dev("exec", "greet")
    assert machine.installs() == [installer]


def test_finds_the_installer_behind_a_shell_hook(machine, tmp_path):
    machine.provide_installer(tmp_path / "hooked")
    machine.dev("exec", "greet", CONDA_EXE=str(tmp_path / "hooked"))
    assert machine.installs() == ["hooked"]


def test_installs_again_only_after_a_failure_a_change_or_a_move(machine):
    machine.provide_installer(machine.bin / "conda")
    assert "could not install" in machine.dev("exec", "greet", status=1, INSTALL_FAILS="1").stderr
    machine.dev("exec", "greet")
    machine.dev("exec", "greet")
    assert len(machine.installs()) == 2

    with (machine.checkout / "environment.yml").open("a") as file:
        file.write("  - another\n")
    machine.dev("exec", "greet")
    assert len(machine.installs()) == 3

    machine.checkout = machine.checkout.rename(machine.checkout.with_name("moved"))
    machine.dev("exec", "greet")
    assert len(machine.installs()) == 4


def test_a_linked_environment_is_used_as_it_is(machine, tmp_path):
    (tmp_path / "own/conda-meta").mkdir(parents=True)
    (machine.checkout / ".env").symlink_to(tmp_path / "own")
    assert machine.dev("exec", "bash", "-c", "echo $CXX").stdout == f"{tmp_path}/own/bin/g++\n"
    assert list((tmp_path / "own").rglob("*")) == [tmp_path / "own/conda-meta"]


def test_keeps_a_file_that_is_in_the_way(machine):
    (machine.checkout / ".env").write_text("KEY=value")
    assert "in the way" in machine.dev("exec", "greet", status=1).stderr
    assert (machine.checkout / ".env").read_text() == "KEY=value"


def test_an_unknown_command_installs_nothing(machine):
    machine.provide_installer(machine.bin / "conda")
    assert "unknown command 'biuld'" in machine.dev("biuld", status=2).stderr
    assert machine.installs() == []
