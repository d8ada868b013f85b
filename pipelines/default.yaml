# Every optimization that keeps the interface and the opset, and leaves the model no larger and no slower.
version: 1
passes:
  - eliminate_dead_code
  - repeat:
      - lift_constants
      - fold_constants
      - fold_shapes
      - share_dimensions
      - eliminate_dead_code
