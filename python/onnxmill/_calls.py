"""The public functions. docs/python.md is their manual."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from onnxmill import _flags
from onnxmill._errors import Error
from onnxmill._flags import Names, Pipeline, Shapes, Verify
from onnxmill._models import Buffer, Exported, Model, Proto, ProtoT, is_path, model_argument, read_proto
from onnxmill._program import Call, Outcome, StrPath, as_argument
from onnxmill._reports import Progress, Report, Verdict, report_from, verdict_from
from onnxmill._samples import Samples, add_samples

if TYPE_CHECKING:
    from typing_extensions import Unpack

Inputs = StrPath | Iterable[StrPath] | Mapping[str, Model]

MOST_INPUT_ARGUMENTS = 1000
"""More go into a list file, as the system limits the length of a command."""


class Keywords(TypedDict, total=False):
    """Those that `optimize` and `run` share."""

    target: StrPath | None
    input_shapes: Shapes | None
    dims: Mapping[str, int | str] | None
    opset: int | None
    passes: Names | None
    skip: Names | None
    options: Mapping[str, Any] | None
    samples: Samples | None
    external_data: Literal["auto", "always", "never"] | None
    jobs: int | None


def start_run(call: Call, pipeline: Pipeline, verify: Verify, keywords: Keywords) -> None:
    for name in keywords.keys() - Keywords.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{name}'")
    call.arguments += ["--quiet", "--warnings"]
    _flags.add_pipeline(pipeline, call)
    _flags.add_verification(verify, call)
    _flags.add_shapes(keywords.get("input_shapes"), keywords.get("dims"), call)
    _flags.add_passes(keywords.get("passes"), keywords.get("skip"), keywords.get("options"), call)
    if (target := keywords.get("target")) is not None:
        call.add("--target", _flags.name_or_file(target))
    call.add("--opset", keywords.get("opset"))
    call.add("--external-data", keywords.get("external_data"))
    call.add("--jobs", keywords.get("jobs"))
    add_samples(keywords.get("samples"), call)


@overload
def optimize(
    model: Model, pipeline: Pipeline = ..., verify: Verify = ..., *, output: str, **keywords: "Unpack[Keywords]"
) -> str: ...
@overload
def optimize(
    model: Model,
    pipeline: Pipeline = ...,
    verify: Verify = ...,
    *,
    output: os.PathLike[str],
    **keywords: "Unpack[Keywords]",
) -> Path: ...
@overload
def optimize(
    model: ProtoT, pipeline: Pipeline = ..., verify: Verify = ..., **keywords: "Unpack[Keywords]"
) -> ProtoT: ...
@overload
def optimize(
    model: Exported[ProtoT], pipeline: Pipeline = ..., verify: Verify = ..., **keywords: "Unpack[Keywords]"
) -> ProtoT: ...
@overload
def optimize(
    model: Buffer, pipeline: Pipeline = ..., verify: Verify = ..., **keywords: "Unpack[Keywords]"
) -> bytes: ...
def optimize(
    model: Model,
    pipeline: Pipeline = "default",
    verify: Verify = False,
    *,
    output: StrPath | None = None,
    **keywords: "Unpack[Keywords]",
) -> str | Path | bytes | Proto:
    """Puts one model through a pipeline, and gives back the kind that it was given. The model is not changed.

    model: a path, bytes, an `onnx.ModelProto`, or what `torch.onnx.export` returns, which gives a ModelProto.
    pipeline: a built-in name such as "float16" or "int8", a YAML file, or a dict with the keys of such a file.
    verify: whether to compare the result with the original in ONNX Runtime; or a dict of settings for that.
    output: the `.onnx` file to write, which is then returned. It is required if `model` is a path.
    target: the runtime to fit the model to, by name or as a file.
    input_shapes, dims: shapes to fix, as in `{"image": [1, 3, 224, 224]}` and `{"batch": 1}`.
    opset: the opset to convert to.
    passes, skip: the names of passes to add and to leave out.
    options: options of passes, as in `{"quantize.bits": 4}`.
    samples: inputs for verification and calibration: a dict of arrays by input name, or an iterable of those.
    external_data: whether the weights of `output` go to a side file.
    jobs: how many threads to use; by default one for each core.

    Raises `Error` if the model or its verification fails.
    """
    check_single_files(model, output)
    gives_bytes = output is None and isinstance(model, Buffer)
    if output is None and keywords.get("external_data") == "always":
        raise Error("a model in memory cannot have a side file; name its file with output=")
    with Call("run") as call:
        start_run(call, pipeline, verify, {**keywords, "external_data": "never"} if gives_bytes else keywords)
        source = model_argument(model, "model", call)
        result = Path(source).with_name("result.onnx") if output is None else output
        call.add("--output", as_argument(result))
        call.arguments.append(source)
        outcome = call.finish()
        outcome.warn()
        if outcome.status != 0:
            raise with_advice(outcome, in_memory=not is_path(model)).error()
        if output is not None:
            return output if isinstance(output, str) else Path(output)
        return Path(result).read_bytes() if gives_bytes else read_proto(Path(result))


def check_single_files(model: Model, output: StrPath | None) -> None:
    """The program would take anything else for a batch."""
    if isinstance(model, str | os.PathLike):
        if os.path.isdir(model):
            raise Error(f"{os.fspath(model)} is a directory; onnxmill.run does a batch")
        if output is None:
            raise Error('a model that is given by its path needs a file for the result, as in output="small.onnx"')
    if output is not None and (os.path.isdir(output) or not re.search(r"[^/]\.onnx(txt)?\Z", os.fspath(output), re.I)):
        raise Error(f"output must name a file that ends in .onnx or .onnxtxt, not {os.fspath(output)}")


def with_advice(outcome: Outcome, in_memory: bool) -> Outcome:
    """Says in Python's terms what the program can only say in those of files."""
    for index, line in enumerate(outcome.errors):
        if count := re.search(r"but the pipeline has (\d+) outputs; name a directory$", line):
            outcome.errors[index] = f"optimize gives one model, but the pipeline has {count[1]}; use onnxmill.run"
        elif in_memory and re.search(r"cannot open .*: No such file or directory$", line):
            outcome.errors[index] += "; its weights were not loaded, so pass the model's path instead"
    return outcome


def run(
    inputs: Inputs,
    output: StrPath,
    pipeline: Pipeline = "default",
    verify: Verify = False,
    *,
    progress: bool | Callable[[Progress], object] = False,
    check: bool = True,
    include: Names | None = None,
    exclude: Names | None = None,
    base_dir: StrPath | None = None,
    copy_extra: bool = False,
    incremental: bool = True,
    flags: Iterable[str] = (),
    **keywords: "Unpack[Keywords]",
) -> Report:
    """Puts many models through a pipeline, in parallel, as `onnxmill run` does. It also takes `optimize`'s keywords.

    inputs: model files and directories to search; or models in memory by file name, as in `{"net.onnx": model}`.
    output: the directory that mirrors them.
    progress: True for a line on `sys.stderr` as each model ends, or a function to call then.
    check: whether a failed model raises `Error`, once the others are done. That error holds the report.
    include, exclude: globs for the models to take and to leave out.
    base_dir: names each input by its path below this directory.
    copy_extra: also copies the other files, such as tokenizers.
    incremental: skips the outputs that are up to date, by a record in `output/.onnxmill`.
    flags: any other flags of the command, as in `["--html", "report.html"]`.
    """
    with Call("run") as call:
        start_run(call, pipeline, verify, keywords)
        report_file = call.temporary("onnxmill-report.json")
        call.add("--output", as_argument(output))
        call.add("--report", report_file)
        call.add("--include", *_flags.each(include))
        call.add("--exclude", *_flags.each(exclude))
        call.add("--base-dir", base_dir and as_argument(base_dir))
        switches = {"--copy-extra": copy_extra, "--no-state": not incremental, "--json-progress": progress is not False}
        call.arguments += [flag for flag, is_on in switches.items() if is_on]
        call.arguments += [*input_arguments(inputs, call), *flags]
        outcome = call.finish(print_progress if isinstance(progress, bool) else progress)
        report = report_from(json.loads(report_file.read_bytes())) if report_file.exists() else None
    outcome.warn()
    if report is None or outcome.status not in ((0,) if check else (0, 1)):
        raise outcome.error(report)
    return report


def input_arguments(inputs: Inputs, call: Call) -> list[str]:
    if isinstance(inputs, Mapping):
        if any(os.path.basename(name) != name or is_path(model) for name, model in inputs.items()):
            raise Error('a dict of inputs holds models in memory by file name, as in {"net.onnx": model}')
        paths = [model_argument(model, name, call) for name, model in inputs.items()]
    else:
        paths = [as_argument(inputs)] if isinstance(inputs, str | os.PathLike) else [*map(as_argument, inputs)]
    if not paths:
        raise Error("there are no inputs")
    if len(paths) <= MOST_INPUT_ARGUMENTS:
        return paths
    listing = call.temporary("onnxmill-inputs.txt")
    listing.write_text("".join(f"{path}\n" for path in paths if path.isprintable()), encoding="utf-8")
    return [f"@{listing}", *(path for path in paths if not path.isprintable())]


def print_progress(progress: Progress) -> None:
    if progress.model is not None:
        print(f"[{progress.done}/{progress.total}] {progress.model}", file=sys.stderr)


def verify(a: Model, b: Model, *, samples: Samples | int | None = None, allow: Names = (), **settings: Any) -> Verdict:
    """Compares two models in ONNX Runtime. Models that differ give a false verdict, and raise nothing.

    a, b: the original and the new model, each of any kind that `optimize` takes.
    samples: inputs as for `optimize`, or how many sets of inputs to generate.
    allow: the changes of interface to accept, out of "shapes", "names", "precision" and "extent".
    settings: the keys of a pipeline's `verify`, as in `max_error=0.01` or `sizes={"batch": [1, 8]}`.
    """
    with Call("verify") as call:
        if isinstance(samples, int):
            call.add("--samples", samples)
        else:
            add_samples(samples, call)
        call.add("--allow", *_flags.each(allow))
        _flags.add_comparison(settings, call)
        call.arguments += ["--json", model_argument(a, "a", call), model_argument(b, "b", call)]
        outcome = call.finish()
    outcome.warn()
    if not outcome.output:
        raise with_advice(outcome, in_memory=not (is_path(a) and is_path(b))).error()
    return verdict_from(json.loads(outcome.output)["verification"])
