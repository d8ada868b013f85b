# The oldest CMake that onnx_optimize() supports, and Make.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake=3.25
  - make=4.4
