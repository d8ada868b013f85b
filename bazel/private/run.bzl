"""What the rules that call `onnxmill run` have in common."""

load(":toolchain.bzl", "TOOLCHAIN_TYPE", "toolchain_of")

visibility("private")

RUN_ATTRS = {
    "builtin_pipeline": attr.string(
        doc = "The name of a pipeline that is compiled into the tool. Without this or `pipeline`, it is `default`.",
    ),
    "pipeline": attr.label(
        doc = "A pipeline file. Files that it includes go in `data`.",
        allow_single_file = [".yaml", ".yml"],
    ),
    "set": attr.string_dict(doc = "Options of passes, from `[STAGE:]PASS.OPTION` to the value, as for `--set`."),
    "skip": attr.string_list(doc = "Passes to leave out, as for `--skip`."),
    "verify": attr.bool(doc = "Compare each output with its input in ONNX Runtime, and fail if they differ."),
}

def run_onnxmill(ctx, arguments, pipeline, inputs, outputs, subject):
    """Adds an action that runs the pipeline.

    Args:
      ctx: The context of a rule with RUN_ATTRS.
      arguments: The `Args` that name what is read and written.
      pipeline: The pipeline file, or None.
      inputs: A depset of all that is read, but for the pipeline file.
      outputs: The files or the directory that the action makes.
      subject: What the progress message calls the input.
    """
    if pipeline and ctx.attr.builtin_pipeline:
        fail("give pipeline or builtin_pipeline, not both")
    common = ctx.actions.args().add("run").add("--no-state").add("-q")
    common.add("-p", pipeline or ctx.attr.builtin_pipeline or "default")
    common.add_all(["--set={}={}".format(*setting) for setting in ctx.attr.set.items()])
    common.add_all(ctx.attr.skip, format_each = "--skip=%s")
    if ctx.attr.verify:
        common.add("--verify")

    toolchain = toolchain_of(ctx)
    ctx.actions.run(
        executable = toolchain.executable,
        arguments = [common, arguments],
        inputs = depset([pipeline] if pipeline else [], transitive = [inputs]),
        outputs = outputs,
        tools = toolchain.files,
        toolchain = TOOLCHAIN_TYPE,
        mnemonic = "OnnxOptimize",
        progress_message = "Optimizing {} for %{{label}}".format(subject),
    )
