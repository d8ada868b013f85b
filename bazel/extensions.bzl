"""The module extension that says where the onnxmill executable comes from."""

load("//bazel/private:repositories.bzl", "archive_repository", "prefix_repository", "toolchains_repository")

def _onnxmill_impl(ctx):
    # The root module comes first, so its choice wins over that of its dependencies.
    choosers = [module for module in ctx.modules if module.tags.prefix or module.tags.archive]
    toolchains_repository(name = "onnxmill_toolchains", has_tool = bool(choosers))
    if not choosers:
        return

    module = choosers[0]
    if len(module.tags.prefix) + len(module.tags.archive) > 1:
        fail("module '{}' must use only one onnxmill.prefix() or onnxmill.archive()".format(module.name))
    for tag in module.tags.prefix:
        prefix_repository(name = "onnxmill_tool", path = tag.path)
    for tag in module.tags.archive:
        if not tag.sha256:
            fail("onnxmill.archive() needs the archive's sha256")
        archive_repository(name = "onnxmill_tool", urls = tag.urls, sha256 = tag.sha256)

_prefix = tag_class(
    doc = "Takes the tool from a folder that `cmake --install` filled, or that the archive was unpacked to.",
    attrs = {
        "path": attr.string(
            doc = "The folder that holds `bin/onnxmill`: absolute, or relative to the root module.",
            mandatory = True,
        ),
    },
)

_archive = tag_class(
    doc = "Takes the tool from the archive that `./dev package` makes.",
    attrs = {
        "sha256": attr.string(doc = "The archive's SHA-256 checksum.", mandatory = True),
        "urls": attr.string_list(doc = "Addresses of the archive, tried in order.", mandatory = True),
    },
)

onnxmill = module_extension(
    doc = "Registers a prebuilt onnxmill as the toolchain for Linux on x86-64.",
    implementation = _onnxmill_impl,
    tag_classes = {"archive": _archive, "prefix": _prefix},
)
