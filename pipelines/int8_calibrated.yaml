# Like int8, with integer arithmetic wherever it is faster and the samples show it to be accurate.
version: 1
passes:
  - tie_weights
  - include: default
  - quantize: {calibrate: true}
