version: 1
description: The default. What is safe in the runtimes that most people have.
repair: false
# All of this is so in ONNX Runtime, in one or more of its versions from 1.24 on.
quirks: [attention_needs_full_mask, attention_needs_new_keys, attention_zeroes_lowest_rows, average_pool_counts_overhang,
  batch_transpose_crashes, clip_lacks_types, computes_float16_in_float, gemm_rounds_coefficients,
  layer_norm_cancels_on_flat_rows, mat_mul_cannot_stretch_to_empty, norm_fusion_mixes_types, norms_need_exact_parameters,
  windows_need_data, string_scan_outputs_crash, transpose_breaks_dequantize, fuses_integer_reciprocals,
  norm_fusion_misses_epsilon,
  fuses_dequantized_mat_mul, fuses_mat_mul_bias, fuses_spelled_out_gelu, fuses_spelled_out_norms]
kernel_domains: [com.microsoft]
operators:
  Gemm: {not_types: [int32, int64, uint32, uint64]}
  Greater: &compared {not_types: [int8, int16, uint8, uint16, uint32, uint64]}
  GreaterOrEqual: *compared
  Less: *compared
  LessOrEqual: *compared
  LayerNormalization: {not_types: [bfloat16]}
  RMSNormalization: {not_types: [bfloat16]}
  Elu: &no_doubles {not_types: [double]}
  Erf: *no_doubles
  Gelu: *no_doubles
  HardSigmoid: *no_doubles
  HardSwish: *no_doubles
  Mish: *no_doubles
  Selu: *no_doubles
  Softplus: *no_doubles
  Softsign: *no_doubles
  ThresholdedRelu: *no_doubles

# From here on, scripts/probe writes this file.
runtime: ONNX Runtime 1.32.0
probed:
  Bernoulli: {last_opset: 21}
  DequantizeLinear: {last_opset: 27}
  GlobalLpPool: {last_opset: 21}
  MaxRoiPool: {last_opset: 21}
  Multinomial: {last_opset: 21}
  QuantizeLinear: {last_opset: 27}
  RandomNormal: {last_opset: 21}
  RandomNormalLike: {last_opset: 21}
  RandomUniform: {last_opset: 21}
  RandomUniformLike: {last_opset: 21}
  RoiAlign: {last_opset: 21}
  Swish: {last_opset: 24}
