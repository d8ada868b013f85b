"""onnx_verify_test: compares models in ONNX Runtime."""

load(":optimize.bzl", "OptimizedInfo")
load(":paths.bzl", "is_model", "quote")
load(":toolchain.bzl", "TOOLCHAINS", "toolchain_of")

visibility("//bazel/...")

_SCRIPT = """\
#!/bin/sh
status=0
verify() {{
  echo "$1 -> $2"
  verdict=$({tool} verify "$@" {flags}) || status=1
  printf '%s\\n' "$verdict"
  case $verdict in
    *"which --allow precision accepts") echo 'To accept that, give this test allow = ["precision"].' ;;
  esac
}}
{calls}
exit $status
"""

def _only_model(target, attribute):
    models = [file for file in target[DefaultInfo].files.to_list() if is_model(file)]
    if len(models) != 1:
        fail("{} must give one model, but {} gives {}".format(attribute, target.label, len(models)))
    return models[0]

def _pairs(ctx):
    """Values with the fields of OptimizedInfo.models that matter here."""
    if ctx.attr.original:
        return [struct(
            original = _only_model(ctx.attr.original, "original"),
            file = _only_model(ctx.attr.optimized, "optimized"),
            companions = ctx.files.original + ctx.files.optimized,
            shared = depset(),
        )]
    if OptimizedInfo not in ctx.attr.optimized:
        fail("{} is not an onnx_optimize target, so give original too".format(ctx.attr.optimized.label))
    return ctx.attr.optimized[OptimizedInfo].models or fail("{} holds no model".format(ctx.attr.optimized.label))

def _flags(ctx):
    names = ["atol", "max_error", "max_kl", "min_cosine", "min_top1", "rtol", "samples", "seed"]
    flags = ["--{}={}".format(name.replace("_", "-"), getattr(ctx.attr, name)) for name in names if getattr(ctx.attr, name)]
    flags += ["--runtime=" + file.short_path for file in ctx.files.runtime]
    flags += ["--size={}={}".format(*size) for size in ctx.attr.sizes.items()]
    flags += ["--range={}={}".format(*bounds) for bounds in ctx.attr.ranges.items()]
    flags += ["--allow=" + difference for difference in ctx.attr.allow]
    flags += ["--custom-ops=" + file.short_path for file in ctx.files.custom_ops]
    sets = [file.short_path.rpartition("/")[0] if file.extension == "pb" else file.short_path for file in ctx.files.inputs]
    return flags + ["--data=" + path for path in depset(sets).to_list()]

def _verify_test_impl(ctx):
    toolchain = toolchain_of(ctx)
    calls = []
    files = [toolchain.files]
    for pair in _pairs(ctx):
        companions = depset(pair.companions + ctx.files.data, transitive = [pair.shared])
        trusted = ["--trust=" + file.short_path for file in companions.to_list()]
        calls.append('verify {} "$@"'.format(quote([pair.original.short_path, pair.file.short_path] + trusted)))
        files.append(depset([pair.original, pair.file], transitive = [companions]))

    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    content = _SCRIPT.format(
        tool = quote(["./" + toolchain.executable.short_path]),
        flags = quote(_flags(ctx)),
        calls = "\n".join(calls),
    )
    ctx.actions.write(script, content, is_executable = True)
    runfiles = ctx.runfiles(ctx.files.inputs + ctx.files.custom_ops + ctx.files.runtime, transitive_files = depset(transitive = files))
    return [DefaultInfo(executable = script, runfiles = runfiles)]

onnx_verify_test = rule(
    doc = "Passes if every optimized model gives the results of its original. `not verified` is a failure.",
    implementation = _verify_test_impl,
    attrs = {
        "allow": attr.string_list(doc = "Differences that the pipeline makes on purpose, as for `verify --allow`."),
        "atol": attr.string(doc = "An absolute tolerance for each float, in place of the default judgement."),
        "custom_ops": attr.label_list(doc = "Libraries of custom operators for ONNX Runtime.", allow_files = True),
        "data": attr.label_list(
            doc = "Side files, and inputs that lie beside the original, beyond those that `optimized` has already.",
            allow_files = True,
        ),
        "inputs": attr.label_list(
            doc = "Inputs for every model: `.npz` files, or the `input_N.pb` files of `test_data_set` folders.",
            allow_files = [".npz", ".pb"],
        ),
        "max_error": attr.string(doc = "The largest relative error of a whole output."),
        "max_kl": attr.string(doc = "The largest mean KL divergence of rows of scores."),
        "min_cosine": attr.string(doc = "The least cosine similarity of an output."),
        "min_top1": attr.string(doc = "The least share of rows of scores in which both models choose the same class."),
        "optimized": attr.label(
            doc = "An `onnx_optimize` target, all of whose outputs are checked; or with `original`, any one model.",
            allow_files = True,
            mandatory = True,
        ),
        "original": attr.label(doc = "The model to compare with, if not what `optimized` read.", allow_files = True),
        "ranges": attr.string_dict(doc = "Bounds for generated values, from an input's name to `LOW,HIGH`."),
        "rtol": attr.string(doc = "A relative tolerance for each float, in place of the default judgement."),
        "runtime": attr.label(doc = "The library of ONNX Runtime to use, if not the bundled one.", allow_single_file = True),
        "samples": attr.int(doc = "How many sets of inputs to generate; 0 leaves the tool's default."),
        "seed": attr.int(doc = "The seed of the generated inputs."),
        "sizes": attr.string_dict(doc = "Sizes to try, from a dynamic axis to numbers with commas between them."),
    },
    test = True,
    toolchains = TOOLCHAINS,
)
