# Like int4, with the bits spent where the samples show that they matter.
version: 1
passes:
  - tie_weights
  - include: default
  # Layers differ less at 4 bits than in integer arithmetic, so a finer search gains little.
  - quantize: {bits: 4, calibrate: true, max_runs: 16}
