# Like int4, with the bits spent where the samples show that they matter.
version: 1
passes:
  - tie_weights
  - include: default
  - quantize: {bits: 4, calibrate: true}
