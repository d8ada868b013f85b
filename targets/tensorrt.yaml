# The facts are those of docs/operators.md in onnx/onnx-tensorrt. It computes doubles as floats. Limits that this format
# cannot state are left out: zero points must be 0, TopK's K below 3840, and a Loop's shapes the same in every turn.
version: 1
description: From its published table of operators.
runtime: TensorRT 10.15
tested: false
first_opset: 9
last_opset: 24
types: [float, float16, bfloat16, double, float8e4m3fn, float4e2m1, int32, int64, int8, int4, uint8, bool]
needs: [equal_branch_ranks]
# Where nothing is known, the passes take the care that they take by default.
quirks: [attention_needs_full_mask, attention_needs_new_keys, attention_zeroes_lowest_rows, average_pool_counts_overhang,
  batch_transpose_crashes, clip_lacks_types, computes_float16_in_float, gemm_rounds_coefficients,
  layer_norm_cancels_on_flat_rows, mat_mul_cannot_stretch_to_empty, norm_fusion_mixes_types, norms_need_exact_parameters,
  windows_need_data, string_scan_outputs_crash,
  fuses_mat_mul_bias, fuses_spelled_out_gelu, fuses_spelled_out_norms]
unlisted: none
operators:
  Abs: {types: &numbers [float, float16, bfloat16, double, int32, int64]}
  Acos: {types: &floats [float, float16, bfloat16, double]}
  Acosh: {types: *floats}
  Add: {types: *numbers}
  And: true
  ArgMax: {types: *numbers}
  ArgMin: {types: *numbers}
  Asin: {types: *floats}
  Asinh: {types: *floats}
  Atan: {types: *floats}
  Atanh: {types: *floats}
  Attention: {types: *floats, min_rank: 4, attributes: {softcap: [0]},
    without: [past_key, past_value, nonpad_kv_seqlen, present_key, present_value, qk_matmul_output]}
  AveragePool: {types: *floats, min_rank: 4, max_rank: 5, attributes: {dilations: [1]}}
  BatchNormalization: {types: *floats}
  BlackmanWindow: true
  Cast: true
  CastLike: true
  Ceil: {types: *floats}
  Celu: {types: *floats}
  Clip: {types: *floats}
  Concat: {types: &data [float, float16, bfloat16, double, int32, int64, bool]}
  Constant: true
  ConstantOfShape: true
  Conv: {types: *floats}
  ConvTranspose: {types: *floats}
  Cos: {types: *floats}
  Cosh: {types: *floats}
  CumSum: {types: *floats, constant: [axis]}
  DeformConv: {types: &halves [float, float16, double], max_rank: 4}
  DepthToSpace: {types: *numbers}
  DequantizeLinear: {types: [int8, int4, float8e4m3fn, float4e2m1]}
  Div: {types: *numbers}
  Dropout: {types: *floats, constant: [training_mode]}
  Einsum: {types: *floats}
  Elu: {types: *floats}
  Equal: {types: *numbers}
  Erf: {types: *floats}
  Exp: {types: *floats}
  Expand: {types: *data}
  EyeLike: {types: *data, max_dynamic_axes: 0}
  Flatten: {types: *data}
  Floor: {types: *floats}
  GRU: {types: *floats}
  Gather: {types: *data}
  GatherElements: {types: *data}
  GatherND: {types: *data}
  Gelu: {types: *numbers}
  Gemm: {types: *floats}
  GlobalAveragePool: {types: *floats}
  GlobalLpPool: {types: *floats}
  GlobalMaxPool: {types: *floats}
  Greater: {types: *numbers}
  GreaterOrEqual: {types: *numbers}
  GridSample: {types: *halves, min_rank: 4, max_rank: 4}
  GroupNormalization: {types: *floats}
  HammingWindow: true
  HannWindow: true
  HardSigmoid: {types: *floats}
  HardSwish: {types: *floats}
  Hardmax: {types: *floats}
  Identity: {types: *data}
  If: true
  ImageScaler: {types: *floats}
  InstanceNormalization: {types: *floats}
  IsInf: {types: *floats}
  IsNaN: {types: *numbers}
  LRN: {types: *floats}
  LSTM: {types: *floats, attributes: {input_forget: [0], layout: [0]}}
  LayerNormalization: {types: *floats, without: [Mean, InvStdDev]}
  LeakyRelu: {types: *floats}
  Less: {types: *numbers}
  LessOrEqual: {types: *numbers}
  Log: {types: *floats}
  LogSoftmax: {types: *floats}
  Loop: true
  LpNormalization: {types: *floats}
  LpPool: {types: *floats, attributes: {dilations: [1]}}
  MatMul: {types: *floats}
  Max: {types: *numbers}
  MaxPool: {types: *floats, min_rank: 4, max_rank: 5, attributes: {dilations: [1]}, without: [Indices]}
  Mean: {types: *numbers}
  MeanVarianceNormalization: {types: *floats}
  Min: {types: *numbers}
  Mish: {types: *halves}
  Mod: {types: *numbers}
  Mul: {types: *numbers}
  Neg: {types: *numbers}
  NonMaxSuppression: {types: *halves}
  NonZero: {types: *halves}
  Not: true
  OneHot: {constant: [depth]}
  Or: true
  PRelu: {types: *floats}
  Pad: {types: *numbers}
  ParametricSoftplus: {types: *floats}
  Pow: {types: *numbers}
  QuantizeLinear: {types: *floats}
  RMSNormalization: {types: *floats}
  RNN: {types: *floats}
  RandomNormal: {types: *floats}
  RandomNormalLike: {types: *floats}
  RandomUniform: {types: *floats}
  RandomUniformLike: {types: *floats}
  Range: {types: *numbers}
  Reciprocal: {types: *floats}
  ReduceL1: {types: *numbers, constant: [axes]}
  ReduceL2: {types: *numbers, constant: [axes]}
  ReduceLogSum: {types: *numbers, constant: [axes]}
  ReduceLogSumExp: {types: *numbers, constant: [axes]}
  ReduceMax: {types: *numbers, constant: [axes]}
  ReduceMean: {types: *numbers, constant: [axes]}
  ReduceMin: {types: *numbers, constant: [axes]}
  ReduceProd: {types: *numbers, constant: [axes]}
  ReduceSum: {types: *numbers, constant: [axes]}
  ReduceSumSquare: {types: *numbers, constant: [axes]}
  Relu: {types: *numbers}
  Reshape: {types: *data}
  Resize:
    types: *floats
    attributes:
      mode: [nearest, linear]
      coordinate_transformation_mode: [half_pixel, pytorch_half_pixel, tf_half_pixel_for_nn, asymmetric, align_corners]
      keep_aspect_ratio_policy: [stretch]
      antialias: [0]
  ReverseSequence: {types: *data}
  RoiAlign: {types: *halves}
  RotaryEmbedding: {types: *floats}
  Round: {types: *floats}
  STFT: {types: [float, double], constant: [frame_step, window]}
  ScaledTanh: {types: *floats}
  Scan: {types: *floats}
  Scatter: {types: *numbers}
  ScatterElements: {types: *numbers}
  ScatterND: {types: *numbers, attributes: {reduction: [none]}}
  Selu: {types: *floats}
  Shape: {types: *data}
  Shrink: {types: *numbers}
  Sigmoid: {types: *floats}
  Sign: {types: *numbers}
  Sin: {types: *floats}
  Sinh: {types: *floats}
  Size: {types: *data}
  Slice: {types: *data}
  Softmax: {types: *floats}
  Softplus: {types: *floats}
  Softsign: {types: *floats}
  SpaceToDepth: {types: *numbers}
  Split: {types: *data}
  Sqrt: {types: *floats}
  Squeeze: {types: *data, constant: [axes]}
  Sub: {types: *numbers}
  Sum: {types: *numbers}
  Tan: {types: *floats}
  Tanh: {types: *floats}
  TensorScatter: {types: [float, float16, bfloat16, double, int32], min_rank: 4, max_rank: 4, attributes: {axis: [-2, 2]}}
  ThresholdedRelu: {types: *floats}
  Tile: {types: *data}
  TopK: {types: *numbers, attributes: {sorted: [1]}}
  Transpose: {types: *data}
  Trilu: {types: *data}
  Unsqueeze: {types: *data, constant: [axes]}
  Upsample: {types: *floats}
  Where: {types: *data}
  Xor: true
