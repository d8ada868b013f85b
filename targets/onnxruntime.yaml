version: 1
extends: portable
description: Its CPU provider, with its own operators.
quirks: [prefers_separate_products]
fusions: [gather_early, look_up_one_hot, fuse_multi_head_attention, share_repeated_heads, fuse_fast_gelu,
  avoid_skip_layer_norm, absorb_affine_maps, convolve_along_rows,
  merge_constants, eliminate_common_subexpressions, merge_reshapes, eliminate_no_ops, eliminate_dead_code]
operators:
  # This version has kernels that older ones lack.
  Greater: true
  GreaterOrEqual: true
  Less: true
  LessOrEqual: true

# From here on, scripts/probe writes this file.
runtime: ONNX Runtime 1.32.0
last_opset: 28
last_ir_version: 14
probed:
  Affine: true
  AffineGrid: {not_types: [float16]}
  Bernoulli: {last_opset: 21}
  Col2Im: {not_types: [int64, int32, int8, uint8, bool]}
  Crop: true
  DepthToSpace: {not_types: [int64, int32, bool]}
  DequantizeLinear: {last_opset: 27}
  DynamicSlice: true
  Einsum: {not_types: [int8, uint8]}
  EyeLike: {not_types: [int8, uint8, bool]}
  Gemm: {not_types: [int64, int32]}
  GlobalLpPool: {last_opset: 21}
  GridSample: {not_types: [int64, int32, int8, uint8, bool]}
  ImageScaler: true
  MaxRoiPool: {last_opset: 21, not_types: [float16]}
  MeanVarianceNormalization: {not_types: [float16]}
  MemcpyFromHost: true
  MemcpyToHost: true
  Multinomial: {last_opset: 21}
  NonZero: {not_types: [int8]}
  ParametricSoftplus: true
  QuantizeLinear: {last_opset: 27}
  RandomNormal: {last_opset: 21}
  RandomNormalLike: {last_opset: 21, not_types: [int64, int32, int8, uint8, bool]}
  RandomUniform: {last_opset: 21}
  RandomUniformLike: {last_opset: 21, not_types: [int64, int32, int8, uint8, bool]}
  Resize: {not_types: [int64, bool]}
  RoiAlign: {last_opset: 21, not_types: [float16]}
  Scale: true
  ScaledTanh: true
  SimplifiedLayerNormalization: true
  SpaceToDepth: {not_types: [int64, int32, bool]}
  Swish: {last_opset: 24}
  TopK: {first_opset: 10}
  Trilu: {not_types: [int8, uint8]}
  Unique: {not_types: [int32, uint8, bool]}
  Upsample: {not_types: [int64, bool]}
  Where: {not_types: [bool]}
  ai.onnx.ml::ArrayFeatureExtractor: true
  ai.onnx.ml::Binarizer: true
  ai.onnx.ml::CastMap: true
  ai.onnx.ml::CategoryMapper: true
  ai.onnx.ml::DictVectorizer: true
  ai.onnx.ml::FeatureVectorizer: true
  ai.onnx.ml::Imputer: true
  ai.onnx.ml::LabelEncoder: true
  ai.onnx.ml::LinearClassifier: true
  ai.onnx.ml::LinearRegressor: true
  ai.onnx.ml::Normalizer: true
  ai.onnx.ml::OneHotEncoder: true
  ai.onnx.ml::SVMClassifier: true
  ai.onnx.ml::SVMRegressor: true
  ai.onnx.ml::Scaler: true
  ai.onnx.ml::TreeEnsemble: true
  ai.onnx.ml::TreeEnsembleClassifier: true
  ai.onnx.ml::TreeEnsembleRegressor: true
  ai.onnx.ml::ZipMap: true
  com.microsoft.nchwc::AveragePool: true
  com.microsoft.nchwc::Conv: true
  com.microsoft.nchwc::GlobalAveragePool: true
  com.microsoft.nchwc::GlobalMaxPool: true
  com.microsoft.nchwc::MaxPool: true
  com.microsoft.nchwc::ReorderInput: true
  com.microsoft.nchwc::ReorderOutput: true
  com.microsoft.nchwc::Upsample: true
  com.microsoft::Attention: true
  com.microsoft::AttnLSTM: true
  com.microsoft::BeamSearch: true
  com.microsoft::BiasGelu: true
  com.microsoft::BifurcationDetector: true
  com.microsoft::BranchwiseRMSNorm: true
  com.microsoft::CDist: true
  com.microsoft::CausalConvWithState: true
  com.microsoft::ConvTransposeWithDynamicPads: true
  com.microsoft::CropAndResize: true
  com.microsoft::DecoderMaskedMultiHeadAttention: true
  com.microsoft::DequantizeLinear: true
  com.microsoft::DynamicQuantizeLSTM: true
  com.microsoft::DynamicQuantizeMatMul: true
  com.microsoft::DynamicTimeWarping: true
  com.microsoft::EmbedLayerNormalization: true
  com.microsoft::EngramGate: true
  com.microsoft::ExpandDims: true
  com.microsoft::FastGelu: true
  com.microsoft::FusedConv: true
  com.microsoft::FusedGemm: true
  com.microsoft::FusedMatMul: true
  com.microsoft::GatedAdd: true
  com.microsoft::GatedDeltaNet: true
  com.microsoft::GatedRMSNorm: true
  com.microsoft::GatherBlockQuantized: true
  com.microsoft::GatherND: true
  com.microsoft::GatherPacked: true
  com.microsoft::Gelu: true
  com.microsoft::GreedySearch: true
  com.microsoft::GridSample: true
  com.microsoft::GroupQueryAttention: true
  com.microsoft::HyperConnectionPostMix: true
  com.microsoft::HyperConnectionPreMix: true
  com.microsoft::Inverse: true
  com.microsoft::LinearAttention: true
  com.microsoft::LinearAttentionGate: true
  com.microsoft::MRotaryEmbedding: true
  com.microsoft::MatMulBnb4: true
  com.microsoft::MatMulFpQ4: true
  com.microsoft::MatMulInteger16: true
  com.microsoft::MatMulIntegerToFloat: true
  com.microsoft::MatMulNBits: true
  com.microsoft::MaxpoolWithMask: true
  com.microsoft::MoE: true
  com.microsoft::MoEGroupRouter: true
  com.microsoft::MultiHeadAttention: true
  com.microsoft::MurmurHash3: true
  com.microsoft::NGramHashMapping: true
  com.microsoft::NGramRepeatBlock: true
  com.microsoft::NhwcMaxPool: true
  com.microsoft::Pad: true
  com.microsoft::QAttention: true
  com.microsoft::QEmbedLayerNormalization: true
  com.microsoft::QGemm: true
  com.microsoft::QLinearAdd: true
  com.microsoft::QLinearAveragePool: true
  com.microsoft::QLinearConcat: true
  com.microsoft::QLinearConv: true
  com.microsoft::QLinearGlobalAveragePool: true
  com.microsoft::QLinearLeakyRelu: true
  com.microsoft::QLinearMul: true
  com.microsoft::QLinearSigmoid: true
  com.microsoft::QLinearSoftmax: true
  com.microsoft::QLinearWhere: true
  com.microsoft::QMoE: true
  com.microsoft::QuantizeLinear: true
  com.microsoft::QuickGelu: true
  com.microsoft::Range: true
  com.microsoft::RotaryEmbedding: true
  com.microsoft::SampleOp: true
  com.microsoft::Sampling: true
  com.microsoft::ScaledSiLU: true
  com.microsoft::SkipLayerNormalization: true
  com.microsoft::SkipSimplifiedLayerNormalization: true
  com.microsoft::SparseAttention: true
  com.microsoft::SparseToDenseMatMul: true
  com.microsoft::Tokenizer: true
  com.microsoft::TransposeMatMul: true
  com.microsoft::Trilu: true
  com.microsoft::UnfoldTensor: true
  com.microsoft::Unique: true
  com.microsoft::VarlenCausalConvWithState: true
  com.microsoft::VarlenNGramHashMapping: true
  com.microsoft::WhisperBeamSearch: true
  com.microsoft::WordConvEmbedding: true
