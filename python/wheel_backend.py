"""Makes the wheel: the package, with the installed tool inside it.

As a script it packs a finished build. As the backend that pyproject.toml names, it has `./dev wheel` compile one first:
the dependencies come from conda-forge, which no backend that installs them with pip could supply.
"""

import argparse
import base64
import hashlib
import os
import re
import shutil
import stat
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"project\(OnnxMill VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"onnxmill-{VERSION}"
TAG = "py3-none-manylinux_2_34_x86_64"
"""The package has no compiled module. The glibc is that of the compiler in environment.yml."""
WHEEL = f"{NAME}-{TAG}.whl"

METADATA = f"""\
Metadata-Version: 2.1
Name: onnxmill
Version: {VERSION}
Summary: Optimizes, converts, quantizes and verifies ONNX models
License: Apache-2.0
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.10
Description-Content-Type: text/markdown

"""

Member = tuple[str, bytes, bool]
"""A path in the wheel, the contents, and whether it is a program."""


def metadata() -> Iterator[Member]:
    wheel = f"Wheel-Version: 1.0\nGenerator: onnxmill\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    yield f"{NAME}.dist-info/METADATA", METADATA.encode() + (ROOT / "README.md").read_bytes(), False
    yield f"{NAME}.dist-info/WHEEL", wheel.encode(), False
    yield f"{NAME}.dist-info/LICENSE", (ROOT / "LICENSE").read_bytes(), False


def members(prefix: Path) -> Iterator[Member]:
    for folder, place in (ROOT / "python/onnxmill", "onnxmill"), (prefix, "onnxmill/_prefix"):
        for file in sorted(folder.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                name = file.relative_to(folder)
                yield f"{place}/{name}", file.read_bytes(), name.parts[0] == "bin"
    launcher = (ROOT / "python/launcher.sh").read_text().replace("@VERSION@", VERSION)
    yield f"{NAME}.data/scripts/onnxmill", launcher.encode(), True
    yield from metadata()


def pack(prefix: Path, wheel: Path) -> None:
    """With no time or owner of this machine in it, the same files give the same wheel."""
    record = ""
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(name: str, contents: bytes, is_program: bool) -> None:
            entry = zipfile.ZipInfo(name, date_time=(2000, 1, 1, 0, 0, 0))
            entry.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)

        for name, contents, is_program in members(prefix):
            add(name, contents, is_program)
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")
            record += f"{name},sha256={digest},{len(contents)}\n"
        add(f"{NAME}.dist-info/RECORD", f"{record}{NAME}.dist-info/RECORD,,\n".encode(), is_program=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build")
    parser.add_argument("out", type=Path, help="the folder for the wheel")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.out) as scratch:
        prefix, wheel = Path(scratch, "prefix"), Path(scratch, WHEEL)
        subprocess.run(["cmake", "--install", arguments.build, "--prefix", prefix], check=True, stdout=subprocess.PIPE)
        pack(prefix, wheel)
        for old in arguments.out.glob("onnxmill-*.whl"):
            old.unlink()
        print(wheel.rename(arguments.out / WHEEL))


# The hooks of PEP 517. Installers pass them further arguments, which mean nothing here.


def prepare_metadata_for_build_wheel(metadata_directory: str, *_: object, **__: object) -> str:
    Path(metadata_directory, f"{NAME}.dist-info").mkdir(exist_ok=True)
    for name, contents, _is_program in metadata():
        Path(metadata_directory, name).write_bytes(contents)
    return f"{NAME}.dist-info"


def build_wheel(wheel_directory: str, *_: object, **__: object) -> str:
    # An installer's isolation of its own Python would hide the environment's packages from the environment's Python.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    subprocess.run(["bash", ROOT / "dev", "wheel"], env=environment, check=True)
    shutil.copy(ROOT / "build/package" / WHEEL, wheel_directory)
    return WHEEL


def build_sdist(sdist_directory: str, *_: object, **__: object) -> str:
    """Of the last commit."""
    archive = Path(sdist_directory, f"{NAME}.tar.gz").absolute()
    description = f"--add-virtual-file={NAME}/PKG-INFO:{METADATA}"
    subprocess.run(["git", "archive", f"--prefix={NAME}/", description, "-o", archive, "HEAD"], cwd=ROOT, check=True)
    return archive.name


if __name__ == "__main__":
    main()
