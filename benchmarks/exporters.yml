# What `./dev bench` needs to download and export its pretrained models.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - torchvision=0.28
  - pip
  - pip:
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - optimum-onnx==0.1.0
      - scikit-image==0.26.0
      - transformers==4.57.6
