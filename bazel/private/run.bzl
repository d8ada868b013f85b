"""What the rules that run a pipeline have in common."""

load(":toolchain.bzl", "TOOLCHAIN_TYPE", "toolchain_of")

visibility("private")

PIPELINE_ATTRS = {
    "builtin_pipeline": attr.string(
        doc = "The name of a pipeline that is compiled into the tool. Without this or `pipeline`, it is `default`.",
    ),
    "builtin_target": attr.string(doc = "Set from `target`: a runtime that is compiled into the tool."),
    "pipeline": attr.label(
        doc = "A pipeline file. Files that it includes or names go in `data`.",
        allow_single_file = [".yaml", ".yml"],
    ),
    "set": attr.string_dict(
        doc = "Options of passes, from `[STAGE:]PASS.OPTION` to the value, as for `--set`. " +
              "`$(location LABEL)` stands for a file in `data`.",
    ),
    "skip": attr.string_list(doc = "Passes to leave out, as for `--skip`."),
    "target_file": attr.label(
        doc = "Set from `target`: a target file. Files that it extends go in `data`.",
        allow_single_file = [".yaml", ".yml"],
    ),
}

RUN_ATTRS = PIPELINE_ATTRS | {
    "verify": attr.bool(doc = "Compare each output with its input in ONNX Runtime, and fail if they differ."),
}

def pipeline_flags(ctx, path, target_path):
    """The flags that choose and adjust the pipeline.

    Args:
      ctx: The context of a rule with PIPELINE_ATTRS.
      path: Where the tool will find the pipeline file, or None.
      target_path: The same for the target file.

    Returns:
      A list of strings.
    """
    if path and ctx.attr.builtin_pipeline:
        fail("give pipeline or builtin_pipeline, not both")
    pipeline = path or ctx.attr.builtin_pipeline
    flags = ["-p", pipeline] if pipeline else []
    if target_path or ctx.attr.builtin_target:
        flags += ["--target", target_path or ctx.attr.builtin_target]
    for option, value in ctx.attr.set.items():
        flags.append("--set={}={}".format(option, ctx.expand_location(value, ctx.attr.data)))
    return flags + ["--skip=" + name for name in ctx.attr.skip]

def run_onnxmill(ctx, arguments, links, inputs, outputs, subject):
    """Adds an action that runs the pipeline.

    Args:
      ctx: The context of a rule with RUN_ATTRS.
      arguments: The `Args` that name what is read and written.
      links: What stands for the pipeline and target files, where those had to be put beside their data.
      inputs: A depset of all that is read, but for those two files.
      outputs: The files or the directory that the action makes.
      subject: What the progress message calls the input.
    """
    pipeline = links.get(ctx.file.pipeline, ctx.file.pipeline)
    target = links.get(ctx.file.target_file, ctx.file.target_file)
    common = ctx.actions.args().add_all(["run", "--no-state", "-q", "--warnings"])
    common.add_all(pipeline_flags(ctx, pipeline.path if pipeline else None, target.path if target else None))
    if ctx.attr.verify:
        common.add("--verify")

    # `set` names a file by its own path, and not by that of its link.
    settings = ctx.expand_location(" ".join(ctx.attr.set.values()), ctx.attr.data)
    named = [file for file in ctx.files.data if file.path in settings] if settings else []

    toolchain = toolchain_of(ctx)
    ctx.actions.run(
        executable = toolchain.executable,
        arguments = [common, arguments],
        inputs = depset([file for file in (pipeline, target) if file] + named, transitive = [inputs]),
        outputs = outputs,
        tools = toolchain.files,
        toolchain = TOOLCHAIN_TYPE,
        mnemonic = "OnnxOptimize",
        progress_message = "Optimizing {} for %{{label}}".format(subject),
    )
