"""A Bazel that needs no network, for the benchmarks and for the tests of the rules."""

import os
from pathlib import Path

# Bazel itself depends on these modules. The rules use only the constraints of `platforms`.
EMPTY_MODULES = [
    "apple_support",
    "buildozer",
    "protobuf",
    "rules_cc",
    "rules_java",
    "rules_license",
    "rules_python",
    "zlib",
]
EXTRA_MODULE = {"7": "rules_proto", "9": "rules_shell"}


def constraints(setting: str, values: list[str]) -> str:
    lines = ['package(default_visibility = ["//visibility:public"])', f'constraint_setting(name = "{setting}")']
    lines += [f'constraint_value(name = "{value}", constraint_setting = ":{setting}")' for value in values]
    return "\n".join(lines)


STAND_IN_FILES = {
    "platforms/os/BUILD": constraints(
        "os", ["android", "freebsd", "ios", "linux", "macos", "openbsd", "osx", "windows"]
    ),
    "platforms/cpu/BUILD": constraints("cpu", ["aarch64", "arm64", "ppc", "ppc64le", "riscv64", "s390x", "x86_64"]),
    "platforms/host/constraints.bzl": 'HOST_CONSTRAINTS = ["@platforms//cpu:x86_64", "@platforms//os:linux"]',
    "platforms/host/BUILD": 'load(":constraints.bzl", "HOST_CONSTRAINTS")\n'
    'platform(name = "host", constraint_values = HOST_CONSTRAINTS, visibility = ["//visibility:public"])',
    "rules_shell/shell/BUILD": "",
    "rules_shell/shell/sh_binary.bzl": "def sh_binary(name, **_):\n    native.filegroup(name = name)",
}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def offline_options(folder: Path, version: str) -> list[str]:
    """Writes the stand-ins, and returns the options that use them in place of a registry."""
    (folder / "registry").mkdir(parents=True)
    options = [f"--registry={(folder / 'registry').as_uri()}", "--repository_disable_download", "--lockfile_mode=off"]
    for module in ["platforms", *EMPTY_MODULES, EXTRA_MODULE[version]]:
        write(folder / module / "MODULE.bazel", f'module(name = "{module}")')
        write(folder / module / "BUILD", "")
        options.append(f"--override_module={module}={folder / module}")
    for name, text in STAND_IN_FILES.items():
        write(folder / name, text + "\n")
    if version == "7":
        options += ["--noenable_workspace", "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1"]
    return options


class OfflineBazel:
    """How to start the Bazel of the environment `tools`, with all of its own files in `folder`."""

    def __init__(self, tools: Path, version: str, folder: Path) -> None:
        self.env = {"PATH": f"{tools}/bin:/usr/bin:/bin", "JAVA_HOME": f"{tools}/lib/jvm", "HOME": str(folder)}
        self.env["USER"] = os.environ.get("USER", "test")
        # The package's `bazel` is a wrapper that splits arguments at spaces, and starts a new JVM for each command.
        self.command = [
            str(tools / "bin/bazel-real"),
            f"--output_user_root={tools}/share/bazel",
            f"--output_base={folder}/output",
            "--nosystem_rc",
            "--max_idle_secs=120",
        ]
        options = [*offline_options(folder / "modules", version), f"--repository_cache={folder}/repository_cache"]
        options.append(f"--sandbox_add_mount_pair={tools}")  # The sandbox hides /tmp, where a checkout may be.
        self.rc = "".join(f'common "{option}"\n' for option in options)
        """For the workspace's .bazelrc."""
