version: 1
description: Its CPU plugin.
# Where nothing is known, the passes take the care that they take by default.
quirks: [attention_needs_full_mask, attention_needs_new_keys, attention_zeroes_lowest_rows, average_pool_counts_overhang,
  batch_transpose_crashes, clip_lacks_types, computes_float16_in_float, gemm_rounds_coefficients,
  layer_norm_cancels_on_flat_rows, mat_mul_cannot_stretch_to_empty, norm_fusion_mixes_types, norms_need_exact_parameters,
  windows_need_data, string_scan_outputs_crash,
  fuses_mat_mul_bias, fuses_spelled_out_gelu, fuses_spelled_out_norms]
needs: [equal_branch_ranks, computed_empty_outputs, no_functions]

# From here on, scripts/probe writes this file.
runtime: OpenVINO 2026.5.1
last_opset: 29
last_ir_version: 14
probed:
  AffineGrid: {not_types: [float16]}
  Bernoulli: false
  CumProd: false
  Det: false
  Dropout: false
  Expm1: false
  Log1p: false
  MaxRoiPool: {not_types: [float16]}
  Optional: false
  OptionalGetElement: false
  OptionalHasElement: false
  RandomNormalLike: {not_types: [int8, uint8, bool]}
  RandomUniformLike: {not_types: [float16, int64, int32, int8, uint8, bool]}
  ReduceLogSum: {not_types: [int64, int32]}
  ReduceLogSumExp: {not_types: [int64, int32]}
  Resize: {not_types: [bool]}
  RoiAlign: {not_types: [float16]}
  SequenceAt: false
  SequenceConstruct: false
  SequenceMap: false
  SimplifiedLayerNormalization: true
  Slice: {from_shapes: [axes]}
  Sub: {not_types: [uint8]}
  TopK: {first_opset: 10}
  Unsqueeze: {from_shapes: [axes]}
  Upsample: {not_types: [bool]}
  com.microsoft::Attention: true
  com.microsoft::BiasGelu: true
  com.microsoft::DequantizeLinear: true
  com.microsoft::DynamicQuantizeLSTM: true
  com.microsoft::DynamicQuantizeMatMul: true
  com.microsoft::EmbedLayerNormalization: true
  com.microsoft::FastGelu: true
  com.microsoft::FusedConv: true
  com.microsoft::FusedGemm: true
  com.microsoft::FusedMatMul: true
  com.microsoft::GatherBlockQuantized: true
  com.microsoft::Gelu: true
  com.microsoft::MatMulIntegerToFloat: true
  com.microsoft::MultiHeadAttention: true
  com.microsoft::QLinearAdd: true
  com.microsoft::QLinearAveragePool: true
  com.microsoft::QLinearConcat: true
  com.microsoft::QLinearMul: true
  com.microsoft::QLinearSigmoid: true
  com.microsoft::QLinearSoftmax: true
  com.microsoft::QLinearWhere: true
  com.microsoft::QuantizeLinear: true
  com.microsoft::QuickGelu: true
  com.microsoft::SkipLayerNormalization: true
  com.microsoft::SkipSimplifiedLayerNormalization: true
