"""The public rules of onnxmill. docs/bazel.md is the reference."""

load("//bazel/private:benchmark.bzl", _onnx_benchmark_test = "onnx_benchmark_test")
load("//bazel/private:directory.bzl", _onnx_optimize_directory = "onnx_optimize_directory")
load("//bazel/private:optimize.bzl", _onnx_optimize = "onnx_optimize")
load("//bazel/private:target.bzl", "target_attrs")
load("//bazel/private:toolchain.bzl", _onnxmill_toolchain = "onnxmill_toolchain")
load("//bazel/private:verify.bzl", _onnx_verify_test = "onnx_verify_test")

onnx_benchmark_test = _onnx_benchmark_test
onnx_verify_test = _onnx_verify_test
onnxmill_toolchain = _onnxmill_toolchain

def onnx_optimize(name, target = None, **kwargs):
    """Optimizes models, each in an action of its own.

    Args:
      name: The name of the Bazel target, and of the folder that it writes.
      target: The runtime to fit the models to: the name of a built-in target, or the label of a YAML file.
      **kwargs: The other attributes of the rule.
    """
    _onnx_optimize(name = name, **(kwargs | target_attrs(target)))

def onnx_optimize_directory(name, target = None, **kwargs):
    """Optimizes every model in a directory, in one action.

    Args:
      name: The name of the Bazel target, and of the folder that it writes.
      target: The runtime to fit the models to: the name of a built-in target, or the label of a YAML file.
      **kwargs: The other attributes of the rule.
    """
    _onnx_optimize_directory(name = name, **(kwargs | target_attrs(target)))
