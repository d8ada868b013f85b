"""Inputs for verification and calibration, from arrays to the files that the program reads."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from onnxmill._errors import Error
from onnxmill._program import Call, StrPath, as_argument

Sample = Mapping[str, Any] | tuple[Any, ...]
"""One set of inputs: arrays by name, or in the order of the model's inputs."""
Samples = StrPath | Sample | Iterable[Sample | StrPath | Any]


def add_samples(samples: Samples | None, call: Call) -> None:
    if samples is None:
        return
    is_one = isinstance(samples, str | os.PathLike | Mapping | tuple) or hasattr(samples, "__array__")
    if isinstance(samples, tuple) and all(isinstance(item, Mapping) for item in samples):
        is_one = False
    paths = []
    for index, sample in enumerate([samples] if is_one else samples):  # type: ignore[arg-type]
        if isinstance(sample, str | os.PathLike):
            paths.append(as_argument(sample))
        else:
            paths.append(str(call.temporary(f"sample-{index}.npz")))
            write_sample(sample, Path(paths[-1]))
    if not paths:
        raise Error("samples is empty")
    call.add("--data", *paths)


def write_sample(sample: object, path: Path) -> None:
    """`numpy.savez` would take inputs named `file` and `allow_pickle` for its own parameters."""
    import zipfile

    import numpy as np

    if not isinstance(sample, Mapping):
        arrays = sample if isinstance(sample, tuple | list) else [sample]
        sample = {f"arr_{position}": array for position, array in enumerate(arrays)}
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in sample.items():
            array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
            if array.dtype == object:  # That is how ONNX Runtime holds strings.
                array = np.array(array.tolist())
            if array.dtype == object:
                raise TypeError(f'the sample\'s input "{name}" is no array of numbers or strings')
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
