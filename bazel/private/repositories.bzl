"""The repositories behind the module extension."""

visibility("//bazel/...")

_TOOL_BUILD = """\
load("@onnxmill//bazel:defs.bzl", "onnxmill_toolchain")

onnxmill_toolchain(
    name = "toolchain",
    benchmark = (glob(["bin/onnxmill-bench"], allow_empty = True) or [None])[0],
    data = glob(["bin/onnxmill-verify-worker", "lib/onnxmill/*"], allow_empty = True),
    executable = "bin/onnxmill",
    visibility = ["//visibility:public"],
)
"""

_TOOLCHAINS_BUILD = """\
toolchain(
    name = "linux_x86_64",
    exec_compatible_with = ["@platforms//cpu:x86_64", "@platforms//os:linux"],
    toolchain = "@onnxmill_tool//:toolchain",
    toolchain_type = "@onnxmill//bazel:toolchain_type",
)
"""

def _copy(ctx, source, name):
    """Copies a file or a flat folder, and has Bazel do so again when it changes."""
    for file in source.readdir() if source.is_dir else [source]:
        ctx.watch(file)
    for command in (["mkdir", "-p", name.rpartition("/")[0]], ["cp", "-RL", source, name]):
        result = ctx.execute(command)
        if result.return_code:
            fail("cannot copy {}: {}".format(source, result.stderr))

def _link(ctx, source, name):
    ctx.symlink(source, name)

def _link_or_copy(ctx, source, name):
    # The sandbox has a /tmp of its own, in which a link would lead nowhere.
    (_copy if str(source.realpath).startswith("/tmp/") else _link)(ctx, source, name)

def _take_tool(ctx, prefix, place):
    """Takes only the tool's own files, since the prefix may be one that many packages share."""
    if not prefix.get_child("bin/onnxmill").exists:
        fail("there is no bin/onnxmill in {}".format(prefix))
    for name in ["bin/onnxmill", "bin/onnxmill-bench", "bin/onnxmill-verify-worker", "lib/onnxmill"]:
        source = prefix.get_child(name)
        if source.exists:
            place(ctx, source, name)
    ctx.file("BUILD.bazel", _TOOL_BUILD)

def _prefix_impl(ctx):
    path = ctx.attr.path
    _take_tool(ctx, ctx.path(path if path.startswith("/") else "{}/{}".format(ctx.workspace_root, path)), _link_or_copy)

prefix_repository = repository_rule(
    doc = "The tool in an installed prefix.",
    implementation = _prefix_impl,
    attrs = {"path": attr.string(doc = "The prefix: absolute, or relative to the root module.", mandatory = True)},
    local = True,
)

def _archive_impl(ctx):
    ctx.download_and_extract(ctx.attr.urls, output = "archive", sha256 = ctx.attr.sha256)
    entries = ctx.path("archive").readdir()
    _take_tool(ctx, entries[0] if len(entries) == 1 else ctx.path("archive"), _link)

archive_repository = repository_rule(
    doc = "The tool in a release archive.",
    implementation = _archive_impl,
    attrs = {
        "sha256": attr.string(doc = "The archive's checksum.", mandatory = True),
        "urls": attr.string_list(doc = "Addresses of the archive.", mandatory = True),
    },
)

def _toolchains_impl(ctx):
    ctx.file("BUILD.bazel", _TOOLCHAINS_BUILD if ctx.attr.has_tool else "")

toolchains_repository = repository_rule(
    doc = "Declares the toolchain apart from its files, so that only a build which uses it fetches them.",
    implementation = _toolchains_impl,
    attrs = {"has_tool": attr.bool(doc = "Whether any module named a tool.")},
)
