# Folds constants and removes what is unused; nothing else.
version: 1
passes:
  - lift_constants
  - fold_constants
  - eliminate_dead_code
