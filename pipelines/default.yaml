# Every optimization that keeps the interface and the opset, and leaves the model no larger and no slower.
version: 1
passes:
  - lift_constants
  - repeat:
      - fold_constants
      - eliminate_dead_code
