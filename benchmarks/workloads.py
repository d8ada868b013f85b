"""The folders of models that are measured. Those that are made here are kept until their maker changes."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx
from environments import environment_for
from pretrained_maker import SOURCES

HERE = Path(__file__).parent
GENERATORS = HERE / "models"


@dataclass(frozen=True)
class Workload:
    folder: Path
    """Holds the models and their side files alone, so that `cp -r` does the same work as an optimizer."""
    inputs: Path
    """Holds NAME.inputs.N.npz for those models that have sample inputs."""

    @property
    def models(self) -> list[Path]:
        """Relative to `folder`."""
        return models_in(self.folder)

    @property
    def megabytes(self) -> float:
        return sum(file.stat().st_size for file in files_in(self.folder)) / 1e6

    @property
    def size(self) -> str:
        megabytes = self.megabytes
        return f"{megabytes:,.0f} MB" if megabytes >= 1 else f"{megabytes * 1000:.0f} kB"

    @property
    def calibration_folder(self) -> Path:
        """Pretrained models have samples for calibration that are not those which judge."""
        return self.inputs / "calibration" if (self.inputs / "calibration").is_dir() else self.inputs

    def input_files(self, model: Path) -> list[Path]:
        return samples_beside(self.inputs / model)

    def calibration_files(self, model: Path) -> list[Path]:
        return samples_beside(self.calibration_folder / model)

    def part(self, models: list[Path], folder: Path) -> "Workload":
        """Some of the models, in `folder`."""
        return Workload(copy_models(self.folder, models, folder, link_or_copy).folder, self.inputs)


def samples_beside(model: Path) -> list[Path]:
    return sorted(model.parent.glob(f"{model.stem}.inputs.*.npz"))


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and ".onnxmill" not in path.parts)


def models_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in files_in(folder) if path.suffix == ".onnx"]


def side_files(model: Path) -> set[str]:
    graph = onnx.load(model, load_external_data=False).graph
    tensors = [*graph.initializer, *(each.t for node in graph.node for each in node.attribute)]
    return {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}


def size_with_side_files(model: Path) -> int:
    return sum(file.stat().st_size for file in [model, *(model.parent / name for name in side_files(model))])


def link_or_copy(source: Path, target: Path) -> None:
    """A link spares writing to the disk. A side file is always copied, since runtimes refuse one that has two names."""
    if source.suffix == ".onnx" and source.stat().st_dev == target.parent.stat().st_dev:
        target.hardlink_to(source)
    else:
        shutil.copyfile(source, target)


def copy_models(
    source: Path, models: list[Path], target: Path, copy: Callable[[Path, Path], object] = shutil.copyfile
) -> Workload:
    for model in models:
        for file in [model, *(model.parent / name for name in side_files(source / model))]:
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            copy(source / file, target / file)
    return Workload(target, inputs=source)


def cached(home: Path, recipe: bytes, fill: Callable[[Path], None]) -> Workload:
    """Has `fill` write models and their samples into a folder, unless `home` has those of this recipe already."""
    workload, stamp, digest = Workload(home / "model", inputs=home), home / "recipe", hashlib.sha256(recipe).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Making {home.name}", file=sys.stderr)
        shutil.rmtree(home, ignore_errors=True)
        workload.folder.mkdir(parents=True)
        fill(workload.folder)
        for samples in [*workload.folder.glob("*.npz"), *workload.folder.glob("calibration")]:
            samples.rename(home / samples.name)
        stamp.write_text(digest)
    return workload


def generated(home: Path, write: Callable[..., None], *arguments: object) -> Workload:
    """What `write(path, *arguments)` gives, named after the folder `home` that keeps it."""
    sources = [Path(write.__code__.co_filename), GENERATORS / "tracer.py"]
    recipe = b"".join(path.read_bytes() for path in sources) + repr(arguments).encode()
    return cached(home, recipe, lambda folder: write(folder / f"{home.name}.onnx", *arguments))


def pretrained(home: Path) -> Workload:
    maker, spec = HERE / "pretrained_maker.py", HERE / "exporters.yml"

    def fill(folder: Path) -> None:
        python = environment_for(spec) / "bin/python"
        for name, source in SOURCES.items():
            print(f"  {source.repository}", file=sys.stderr)
            done = subprocess.run([python, maker, name, folder], capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise RuntimeError(f"could not get {source.repository}:\n{done.stderr[-2000:]}")

    return cached(home, maker.read_bytes() + spec.read_bytes(), fill)
