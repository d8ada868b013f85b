"""From keyword arguments to the program's flags."""

import importlib.util
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from onnxmill._program import Call, StrPath, as_argument

Pipeline = StrPath | Mapping[str, Any]
Verify = bool | Mapping[str, Any]
Shapes = Mapping[str, Sequence[int | str | None]]
Names = str | Iterable[str]


def each(given: Names | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def plain(value: object) -> object:
    """What JSON has no spelling for: paths, other collections, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a pipeline cannot hold a value of type {type(value).__qualname__}")


def to_yaml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=plain)


def option_text(value: object) -> str:
    return os.fspath(value) if isinstance(value, str | os.PathLike) else to_yaml(value)


def name_or_file(given: StrPath) -> str:
    """A path object always means a file, even if it has a built-in name."""
    return as_argument(given) if isinstance(given, str) else os.path.join(".", given)


def add_pipeline(pipeline: Pipeline, call: Call) -> None:
    if isinstance(pipeline, Mapping):
        call.standard_input = to_yaml(pipeline).encode(errors="surrogateescape")
        call.add("--pipeline", "-")
    elif isinstance(pipeline, str | os.PathLike):
        call.add("--pipeline", name_or_file(pipeline))
    else:
        raise TypeError(f"a pipeline is a name, a file or a dict, not {type(pipeline).__qualname__}")


def add_shapes(input_shapes: Shapes | None, dims: Mapping[str, int | str] | None, call: Call) -> None:
    for name, shape in (input_shapes or {}).items():
        sizes = shape if isinstance(shape, str) else ",".join("-1" if size is None else str(size) for size in shape)
        call.add("--input-shape", f"{name}={sizes}")
    call.add("--dim", *(f"{name}={size}" for name, size in (dims or {}).items()))


def add_passes(passes: Names | None, skip: Names | None, options: Mapping[str, Any] | None, call: Call) -> None:
    call.add("--pass", *each(passes))
    call.add("--skip", *each(skip))
    call.add("--set", *(f"{name}={option_text(value)}" for name, value in (options or {}).items()))


def add_verification(verify: Verify, call: Call) -> None:
    settings = verify if isinstance(verify, Mapping) else {}
    if verify or isinstance(verify, Mapping):
        call.arguments.append("--verify")
    call.add("--set", *(f"verify.{key}={option_text(value)}" for key, value in settings.items()))
    if "runtime" not in settings:
        call.add("--runtime", installed_runtime())


def add_comparison(settings: Mapping[str, Any], call: Call) -> None:
    """The settings of a `verify` map, as flags of the `verify` command."""
    for key, value in {"runtime": installed_runtime(), **settings}.items():
        flag = "--" + key.replace("_", "-")
        if isinstance(value, Mapping):
            for name, numbers in value.items():
                call.add(flag.removesuffix("s"), f"{name}={to_yaml(numbers).strip('[]')}")
        else:
            call.add(flag, *(value if isinstance(value, list | tuple) else [value]))


def installed_runtime() -> Path | None:
    """The library in the user's onnxruntime package, which is not imported for this."""
    try:
        package = importlib.util.find_spec("onnxruntime")
    except ValueError:  # A stand-in module, as tests put in `sys.modules`.
        return None
    folders = (package and package.submodule_search_locations) or []
    return next((file for folder in folders for file in Path(folder).glob("capi/libonnxruntime.so*")), None)
