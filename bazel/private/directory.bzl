"""onnx_optimize_directory: one action for a whole folder."""

load(":paths.bzl", "folder_above", "in_one_tree", "is_model", "stripped_name")
load(":run.bzl", "RUN_ATTRS", "run_onnxmill")
load(":toolchain.bzl", "TOOLCHAINS")

visibility("//bazel/...")

def _input_folder(ctx, links):
    srcs = ctx.files.srcs
    if not srcs:
        fail("srcs gives no file")
    if not ctx.attr.strip_prefix:
        # Bazel cannot tell whether a source is a directory.
        if len(srcs) > 1 or not (srcs[0].is_directory or srcs[0].is_source) or is_model(srcs[0]):
            fail("srcs must be one directory, or else strip_prefix must name the folder that holds them")
        return srcs[0].path

    names = [stripped_name(ctx, file) for file in srcs]
    return folder_above(links[srcs[0]].path, names[0])

def _directory_impl(ctx):
    # The models' files must be in one tree, and so must the pipeline, the target and their data.
    links = in_one_tree(ctx, ctx.files.srcs)
    pipeline_links = in_one_tree(ctx, ctx.files.pipeline + ctx.files.target_file + ctx.files.data)
    folder = _input_folder(ctx, links)
    output = ctx.actions.declare_directory(ctx.label.name)

    arguments = ctx.actions.args().add(folder).add("--trust", folder).add("-o", output.path + "/")
    if ctx.attr.external_data:
        arguments.add("--external-data", ctx.attr.external_data)
    if ctx.attr.copy_extra:
        arguments.add("--copy-extra")
    inputs = depset(links.values() + pipeline_links.values())
    run_onnxmill(ctx, arguments, pipeline_links, inputs, [output], folder)
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output]))]

onnx_optimize_directory = rule(
    doc = """Optimizes every model in a directory, in one action, into a directory that is named after the target.

It serves where the models or their outputs are not known until the build runs.""",
    implementation = _directory_impl,
    attrs = RUN_ATTRS | {
        "copy_extra": attr.bool(doc = "Copy the files that are not models too, such as tokenizers and configs."),
        "data": attr.label_list(doc = "Files that the pipeline includes or names.", allow_files = True),
        "external_data": attr.string(
            doc = "Whether models get a side file: `auto`, `always` or `never`. By default the pipeline decides.",
            values = ["", "auto", "always", "never"],
        ),
        "srcs": attr.label_list(
            doc = "One directory, or the files of the folder `strip_prefix`.",
            allow_empty = False,
            allow_files = True,
            mandatory = True,
        ),
        "strip_prefix": attr.string(
            doc = "The folder that holds the files in `srcs`: in this package, or after `/` in the repository.",
        ),
    },
    toolchains = TOOLCHAINS,
)
