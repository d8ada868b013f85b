# The client with which examples/hub downloads its model.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - huggingface_hub=0.36
