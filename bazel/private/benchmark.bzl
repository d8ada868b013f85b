"""onnx_benchmark_test: pass benchmarks against a stored baseline."""

load(":optimize.bzl", "named_models")
load(":paths.bzl", "folder_above", "quote")
load(":run.bzl", "PIPELINE_ATTRS", "pipeline_flags")
load(":target.bzl", "target_attrs")
load(":toolchain.bzl", "TOOLCHAINS", "toolchain_of")

visibility("//bazel/...")

_TEST_SCRIPT = """\
#!/bin/sh
export TMPDIR="${{TEST_TMPDIR:-/tmp}}"
exec {command} --baseline {baseline} -o "${{TEST_UNDECLARED_OUTPUTS_DIR:-$TMPDIR}}/results.json" "$@"
"""

_UPDATE_SCRIPT = """\
#!/bin/sh
exec {command} --baseline "${{BUILD_WORKSPACE_DIRECTORY:?start it with bazel run}}"/{baseline} --update "$@"
"""

_ATTRS = PIPELINE_ATTRS | {
    "baseline": attr.label(doc = "The stored results.", allow_single_file = [".json"], mandatory = True),
    "data": attr.label_list(doc = "Side files, inputs for the models, and files that the pipeline includes or names.", allow_files = True),
    "filter": attr.string_list(doc = "Globs for the benchmarks to run, as for `--filter`. By default, all."),
    "inference": attr.bool(doc = "Also measure the latency, the size and the error of each output model."),
    "repetitions": attr.int(doc = "How often to time each benchmark; 0 leaves the tool's default."),
    "sizes": attr.int_list(doc = "The nodes in the generated graphs."),
    "srcs": attr.label_list(
        doc = "Models, or targets that make them. Without any, the inputs are generated graphs.",
        allow_files = True,
    ),
    "strip_prefix": attr.string(doc = "The folder from which the models' names count, as in `onnx_optimize`."),
    "threshold": attr.string(doc = "The largest slowdown that is no regression, in percent."),
}

def _model_flags(ctx):
    names = named_models(ctx)
    if names and ctx.attr.sizes:
        fail("sizes is for generated graphs, so it does not go with srcs")
    if not names and ctx.attr.inference:
        fail("inference needs models in srcs")
    folders = {folder_above(model.short_path, name): None for model, name in names.items()}
    companions = [file for file in ctx.files.srcs if file not in names] + ctx.files.data

    # The tool takes the first folder that holds a model, so inner ones go first.
    flags = ["--base-dir=" + folder for folder in sorted(folders, key = len, reverse = True)]
    flags += ["--models=./" + model.short_path for model in names]
    return flags + ["--trust=" + file.short_path for file in companions]

def _launcher(ctx, template, more_files):
    toolchain = toolchain_of(ctx)
    if not toolchain.benchmark:
        fail("this onnxmill comes without onnxmill-bench, which is built only where Google Benchmark is found")
    values = {
        "repetitions": ctx.attr.repetitions,
        "sizes": ",".join([str(size) for size in ctx.attr.sizes]),
        "threshold": ctx.attr.threshold,
    }
    words = ["./" + toolchain.benchmark.short_path] + _model_flags(ctx)
    words += pipeline_flags(ctx, *[file.short_path if file else None for file in (ctx.file.pipeline, ctx.file.target_file)])
    words += ["--inference"] if ctx.attr.inference else []
    words += ["--filter=" + pattern for pattern in ctx.attr.filter]
    words += ["--{}={}".format(name, value) for name, value in values.items() if value]

    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    content = template.format(command = quote(words), baseline = quote([ctx.file.baseline.short_path]))
    ctx.actions.write(script, content, is_executable = True)
    files = [toolchain.benchmark] + ctx.files.srcs + ctx.files.data + ctx.files.pipeline + ctx.files.target_file + more_files
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(files, transitive_files = toolchain.files))]

def _test_impl(ctx):
    return _launcher(ctx, _TEST_SCRIPT, [ctx.file.baseline])

def _update_impl(ctx):
    baseline = ctx.file.baseline
    if not baseline.is_source or baseline.short_path.startswith("../"):
        message = "{} is not a source file of this workspace, so it cannot be updated".format(baseline.short_path)
        script = ctx.actions.declare_file(ctx.label.name + ".sh")
        ctx.actions.write(script, "#!/bin/sh\necho {} >&2\nexit 2\n".format(quote([message])), is_executable = True)
        return [DefaultInfo(executable = script)]

    # The baseline is no input here, so it need not exist yet.
    return _launcher(ctx, _UPDATE_SCRIPT, [])

_onnx_benchmark_test = rule(implementation = _test_impl, attrs = _ATTRS, test = True, toolchains = TOOLCHAINS)

_onnx_benchmark_update = rule(implementation = _update_impl, attrs = _ATTRS, executable = True, toolchains = TOOLCHAINS)

def onnx_benchmark_test(name, tags = [], target = None, **kwargs):
    """A test that fails on a regression from `baseline`, and the target `NAME.update`, which records that file.

    Args:
      name: The test's name.
      tags: Its tags, besides `exclusive-if-local`, which keeps other tests off the machine while it runs.
      target: The runtime to fit the models to: the name of a built-in target, or the label of a YAML file.
      **kwargs: The attributes in docs/bazel.md, and those of any test.
    """
    kwargs = kwargs | target_attrs(target)
    _onnx_benchmark_test(name = name, tags = depset(tags + ["exclusive-if-local"]).to_list(), **kwargs)
    shared = _ATTRS.keys() + ["args", "target_compatible_with", "visibility"]
    _onnx_benchmark_update(
        name = name + ".update",
        tags = ["manual"],
        testonly = True,
        **{key: value for key, value in kwargs.items() if key in shared}
    )
