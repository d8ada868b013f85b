version: 1
description: It infers every shape when it loads a model.
# Where nothing is known, the passes take the care that they take by default.
quirks: [attention_needs_full_mask, attention_needs_new_keys, attention_zeroes_lowest_rows, average_pool_counts_overhang,
  batch_transpose_crashes, clip_lacks_types, computes_float16_in_float, gemm_rounds_coefficients,
  layer_norm_cancels_on_flat_rows, mat_mul_cannot_stretch_to_empty, norm_fusion_mixes_types, norms_need_exact_parameters,
  windows_need_data, string_scan_outputs_crash,
  fuses_mat_mul_bias, fuses_spelled_out_gelu, fuses_spelled_out_norms]
needs: [named_axes, forced_sizes, no_declared_symbols, no_functions, no_size_factors, proven_skip_sizes]
not_types: [int4, uint4]
operators:
  Flatten: {max_dynamic_axes: 1}

# From here on, scripts/probe writes this file.
runtime: tract 0.23.9
last_opset: 29
last_ir_version: 14
probed:
  AffineGrid: false
  Bernoulli: false
  CenterCropPad: false
  Col2Im: false
  Compress: false
  ConcatFromSequence: false
  ConstantOfShape: {from_shapes: [input]}
  CumProd: false
  CumSum: {from_shapes: [axis]}
  DeformConv: false
  Det: false
  Einsum: {not_types: [int64, uint8]}
  Equal: {not_types: [bool]}
  Expand: {from_shapes: [shape]}
  Expm1: false
  EyeLike: {not_types: [bool]}
  GRU: {not_types: [float16]}
  Gemm: {not_types: [float16, int64, int32]}
  GlobalLpPool: {first_opset: 22}
  LSTM: {not_types: [float16]}
  Log1p: false
  Loop: false
  LpPool: false
  MatMul: {not_types: [int64]}
  MaxRoiPool: false
  MaxUnpool: false
  Multinomial: {not_types: [float16]}
  NegativeLogLikelihoodLoss: false
  Optional: false
  OptionalGetElement: false
  OptionalHasElement: false
  Pad: {not_types: [bool], from_shapes: [pads]}
  RNN: {not_types: [float16]}
  RandomNormalLike: false
  RandomUniformLike: false
  ReduceL1: {from_shapes: [axes]}
  ReduceL2: {not_types: [int64], from_shapes: [axes]}
  ReduceLogSum: {not_types: [int64], from_shapes: [axes]}
  ReduceLogSumExp: {not_types: [int64], from_shapes: [axes]}
  ReduceMax: {from_shapes: [axes]}
  ReduceMean: {from_shapes: [axes]}
  ReduceMin: {from_shapes: [axes]}
  ReduceProd: {from_shapes: [axes]}
  ReduceSum: {from_shapes: [axes]}
  ReduceSumSquare: {not_types: [int64], from_shapes: [axes]}
  Reshape: {from_shapes: [shape]}
  Resize: {from_shapes: [scales]}
  ReverseSequence: false
  RoiAlign: false
  STFT: {not_types: [float16]}
  SequenceAt: false
  SequenceConstruct: false
  SequenceEmpty: false
  SequenceErase: false
  SequenceInsert: false
  SequenceLength: false
  SequenceMap: false
  SimplifiedLayerNormalization: true
  Slice: {from_shapes: [starts, ends, axes]}
  SoftmaxCrossEntropyLoss: false
  Split: {from_shapes: [split]}
  SplitToSequence: false
  Squeeze: {from_shapes: [axes]}
  TensorScatter: false
  Tile: {from_shapes: [repeats]}
  TopK: {first_opset: 10}
  Unique: false
  Unsqueeze: {from_shapes: [axes]}
  Upsample: false
  com.microsoft::BiasGelu: true
  com.microsoft::DequantizeLinear: true
  com.microsoft::FastGelu: true
  com.microsoft::GatherBlockQuantized: true
  com.microsoft::Gelu: true
  com.microsoft::MatMulNBits: true
  com.microsoft::MultiHeadAttention: true
  com.microsoft::QuantizeLinear: true
  com.microsoft::QuickGelu: true
  com.microsoft::SkipLayerNormalization: true
  com.microsoft::SkipSimplifiedLayerNormalization: true
