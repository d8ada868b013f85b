# The default optimizations, then weights of 4 bits, or 8 where 4 are too few. Needs no samples.
version: 1
passes:
  - tie_weights
  - include: default
  - quantize: {bits: 4}
