version: 1
description: Its dnn module.
# Where nothing is known, the passes take the care that they take by default.
quirks: [attention_needs_full_mask, attention_needs_new_keys, attention_zeroes_lowest_rows, average_pool_counts_overhang,
  batch_transpose_crashes, clip_lacks_types, computes_float16_in_float, gemm_rounds_coefficients,
  layer_norm_cancels_on_flat_rows, mat_mul_cannot_stretch_to_empty, norm_fusion_mixes_types, norms_need_exact_parameters,
  windows_need_data, string_scan_outputs_crash,
  fuses_mat_mul_bias, fuses_spelled_out_gelu, fuses_spelled_out_norms]
needs: [flat_biases, usual_gelu, no_false_hard_swish, tensor_constants, no_functions]

# From here on, scripts/probe writes this file.
runtime: OpenCV 5.1.0
last_opset: 29
last_ir_version: 14
probed:
  Bernoulli: false
  Col2Im: false
  ConcatFromSequence: false
  DeformConv: false
  DepthToSpace: {not_types: [int32, bool]}
  Einsum: {not_types: [int64, int32, int8, uint8]}
  Equal: {not_types: [bool]}
  Expm1: false
  Gemm: {not_types: [int64, int32]}
  GlobalLpPool: false
  GridSample: {not_types: [int64, int32, int8, bool]}
  LayerNormalization: {not_types: [float16]}
  Log1p: false
  Loop: false
  MaxRoiPool: false
  MeanVarianceNormalization: false
  Multinomial: false
  Neg: {not_types: [int8]}
  Optional: false
  OptionalGetElement: false
  OptionalHasElement: false
  PRelu: {not_types: [float16, int64, int32]}
  RandomNormal: false
  RandomUniform: false
  RandomUniformLike: false
  ReduceL2: {not_types: [int64, int32]}
  ReduceLogSum: {not_types: [int64, int32]}
  ReduceLogSumExp: {not_types: [int64, int32]}
  Relu: {not_types: [int64, int32, int8]}
  Resize: {not_types: [bool]}
  ReverseSequence: false
  STFT: false
  SequenceAt: false
  SequenceConstruct: false
  SequenceEmpty: false
  SequenceErase: false
  SequenceInsert: false
  SequenceLength: false
  SequenceMap: false
  Shrink: {not_types: [int64, int32, int8, uint8]}
  SimplifiedLayerNormalization: true
  SpaceToDepth: {not_types: [int32, bool]}
  SplitToSequence: false
  TensorScatter: false
  Unique: {not_types: [bool]}
  Upsample: {not_types: [int32, bool]}
  Where: {not_types: [bool]}
  com.microsoft::DequantizeLinear: true
  com.microsoft::Gelu: true
  com.microsoft::GroupQueryAttention: true
  com.microsoft::MatMulNBits: true
  com.microsoft::MultiHeadAttention: true
  com.microsoft::QGemm: true
  com.microsoft::QLinearAdd: true
  com.microsoft::QLinearAveragePool: true
  com.microsoft::QLinearConcat: true
  com.microsoft::QLinearGlobalAveragePool: true
  com.microsoft::QLinearLeakyRelu: true
  com.microsoft::QLinearMul: true
  com.microsoft::QLinearSigmoid: true
  com.microsoft::QLinearSoftmax: true
  com.microsoft::QuantizeLinear: true
  com.microsoft::SkipSimplifiedLayerNormalization: true
