# Bazel needs other versions of protobuf and Abseil than the product, so it has an environment of its own.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bazel=9.0.0
