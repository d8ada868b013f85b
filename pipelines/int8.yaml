# The default optimizations, then weights of 8 bits. Needs no samples.
version: 1
passes:
  - tie_weights
  - include: default
  - quantize
