# The default optimizations, then float16 weights and arithmetic behind the same inputs and outputs.
version: 1
passes:
  - include: default
  - convert_float16
