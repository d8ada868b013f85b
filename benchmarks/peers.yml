# The other optimizers that `./dev bench` measures, as their users install them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - onnx==1.24.0
      - onnxoptimizer==0.4.2
      - onnxruntime==1.32.0
      - onnxscript==0.7.2
      - onnxsim==0.8.1
      - onnxslim==0.1.99
      - sympy  # For the quantizers of ONNX Runtime
