# Everything that building, testing and linting onnxmill needs. `./dev` installs it.
name: onnxmill
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The product
  - libonnx=1.22.0
  - libprotobuf=7.35.1
  - libabseil=20260526
  - mimalloc=3.2.7
  - tbb-devel=2023.1.0
  - yaml-cpp=0.8.0
  - cli11=2.7.2
  - fmt=12.2.0
  - nlohmann_json=3.12.0
  - xxhash=0.8.3
  - utfcpp=4.0.8
  - libboost-headers=1.91.0
  - eigen=5.0.1
  - libzip=1.11
  - benchmark=1.9.5
  - onnxruntime-cpp=1.24.2=*cpu*
  # Building
  - cxx-compiler=2.0.0
  - gxx=15.3.0
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  # Testing
  - gtest=1.18.0
  - python=3.11
  - onnx=1.22.0
  - onnxruntime=1.26.0=*cpu*
  - pytest=9.1
  - jsonschema=4.26
  - pyyaml=6.0
  - compiler-rt=22.1
  - llvm-tools=22.1
  - jq=1.8
  # Linting
  - clang-tools=22.1
  - clangxx=22.1
  - ruff=0.16.9
  - mypy=2.3.0
  - shellcheck=0.11.0
  - buildifier=8.5.1
