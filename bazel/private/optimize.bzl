"""onnx_optimize: one action for each model."""

load(":companions.bzl", "split_companions")
load(":paths.bzl", "folder_above", "in_one_tree", "is_model", "join", "stripped_name")
load(":run.bzl", "RUN_ATTRS", "run_onnxmill")
load(":toolchain.bzl", "TOOLCHAINS")

visibility("//bazel/...")

OptimizedInfo = provider(
    doc = "What an onnx_optimize target made of what.",
    fields = {
        "extra_files": "A dict from the name of each file that was copied along with the models to its copy.",
        "models": "A struct for each output: its `file`, its `name` in the target, the `original`, and the " +
                  "`companions` and `shared` data that the two need.",
    },
)

def _expand(template, name):
    folder, _, file = name.rpartition("/")
    values = {"dir": folder, "name": file, "stem": file.rpartition(".")[0]}
    rest = template
    for placeholder in values:
        rest = rest.replace("{" + placeholder + "}", "")
    if "{" in rest or "}" in rest:
        fail("'{}' in outputs has a placeholder other than {{dir}}, {{stem}} and {{name}}".format(template))
    return join(template.format(**values))

def named_models(ctx):
    """Finds the models, and gives each its name. The outputs of another onnx_optimize keep theirs.

    Args:
      ctx: The context of a rule with the attributes `srcs` and `strip_prefix`.

    Returns:
      A dict from each model to its name.
    """
    names = {}
    for src in ctx.attr.srcs:
        if OptimizedInfo in src:
            names.update({model.file: model.name for model in src[OptimizedInfo].models})
            continue
        for file in src[DefaultInfo].files.to_list():
            if file.is_directory:
                fail("{} is a directory; use onnx_optimize_directory for it".format(src.label))
            if is_model(file):
                names[file] = stripped_name(ctx, file)
    if ctx.files.srcs and not names:
        fail("srcs holds no .onnx or .onnxtxt file")
    return names

def _inherited_extra_files(ctx):
    """A dict from name to file."""
    return {name: file for src in ctx.attr.srcs if OptimizedInfo in src for name, file in src[OptimizedInfo].extra_files.items()}

def _copy_extra_files(ctx, inherited, writers):
    """Returns a dict from name to copy. `writers` has the input that each name is taken for."""
    copies = {}
    for name, file in inherited.items() + [(stripped_name(ctx, file), file) for file in ctx.files.extra_files]:
        _claim(writers, name, file)
        copies[name] = ctx.actions.declare_file(join(ctx.label.name, name))
        ctx.actions.symlink(output = copies[name], target_file = file)
    return copies

def _claim(writers, path, file):
    if path in writers:
        fail("{} and {} would both be written to {}".format(writers[path].short_path, file.short_path, path))
    writers[path] = file

def _optimize_impl(ctx):
    names = named_models(ctx)
    inherited = _inherited_extra_files(ctx)
    not_data = names | {file: name for name, file in inherited.items()}
    data = [file for file in ctx.files.srcs if file not in not_data] + ctx.files.data
    own, shared = split_companions(names, data)
    shared_files = depset(shared)

    # A model finds its data by relative paths, and so do a pipeline and a target.
    neighbours = names.keys() + data + (ctx.files.pipeline + ctx.files.target_file if shared else [])
    links = in_one_tree(ctx, neighbours if data else [])
    shared_links = depset([links[file] for file in shared])

    outputs = []
    models = []
    writers = {}
    for original, name in names.items():
        written = []
        for template in ctx.attr.outputs:
            path = _expand(template, name)
            _claim(writers, path, original)
            file = ctx.actions.declare_file(join(ctx.label.name, path))
            side = [ctx.actions.declare_file(file.basename + ".data", sibling = file)] if ctx.attr.external_data else []
            written += [file] + side
            models.append(struct(
                file = file,
                name = path,
                original = original,
                companions = own[original] + side,
                shared = shared_files,
            ))

        model = links.get(original, original)
        companions = depset([links[file] for file in own[original]], transitive = [shared_links])
        arguments = ctx.actions.args().add(model).add("--base-dir", folder_above(model.path, name))
        arguments.add("-o", folder_above(models[-1].file.path, models[-1].name) + "/")
        arguments.add("--external-data", "always" if ctx.attr.external_data else "never")
        arguments.add("-j", 1)  # Bazel shares out the cores.
        arguments.add_all(companions, format_each = "--trust=%s", expand_directories = False)
        run_onnxmill(ctx, arguments, links, depset([model], transitive = [companions]), written, name)
        outputs += written

    copies = _copy_extra_files(ctx, inherited, writers)
    outputs += copies.values()
    return [
        DefaultInfo(files = depset(outputs), runfiles = ctx.runfiles(outputs)),
        OptimizedInfo(extra_files = copies, models = models),
    ]

onnx_optimize = rule(
    doc = "Optimizes models, each in an action of its own, into a folder that is named after the target.",
    implementation = _optimize_impl,
    attrs = RUN_ATTRS | {
        "data": attr.label_list(
            doc = "Other files that are read: side files, verification data, and files that the pipeline includes or names.",
            allow_files = True,
        ),
        "external_data": attr.bool(
            doc = "Write each model's weights to a side file, `NAME.onnx.data`. Otherwise no model has one.",
        ),
        "extra_files": attr.label_list(
            doc = "Files to put with the outputs unchanged, such as tokenizers and configurations.",
            allow_files = True,
        ),
        "outputs": attr.string_list(
            doc = "The `output` of each stage of the pipeline that has one, with `{dir}`, `{stem}` and `{name}`.",
            default = ["{dir}/{name}"],
            allow_empty = False,
        ),
        "srcs": attr.label_list(
            doc = "Models, or targets that make them. Any other file that they give counts as `data`.",
            allow_files = True,
            mandatory = True,
        ),
        "strip_prefix": attr.string(
            doc = "The folder from which the models' names count: in this package, or after `/` in the repository.",
        ),
    },
    toolchains = TOOLCHAINS,
)
