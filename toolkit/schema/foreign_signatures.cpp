// ONNX Runtime's own operators, as of its release 1.32. Its schemas allow bfloat16 in more places, but only those are
// listed in which its CPU provider can run it; float16 runs wherever float does. A test compares this with the schemas.
#include "schema/declaration.h"

namespace onnxmill::schema {

std::span<const Declaration> foreign_declarations() {
  using enum Op;
  static constexpr Declaration kDeclarations[] = {
      {OrtAttention, 1,
       "input:T weights:T bias?:T mask_index?:int32 past?:T attention_bias?:T past_sequence_length?:int32 -> output:T "
       "present?:T",
       "T=float,float16",
       "do_rotary:int mask_filter_value:float num_heads!:int past_present_share_buffer:int qkv_hidden_sizes:ints "
       "rotary_embedding_dim:int scale:float unidirectional:int=0"},
      {OrtBiasGelu, 1, "A:T B:T -> C:T", "T=double,float,float16"},
      {OrtDequantizeLinear, 1, "x:T1 x_scale:T2 x_zero_point?:T1 -> y:T2",
       "T1=int16,int32,int4,int8,uint16,uint4,uint8 T2=float,float16", "axis:int"},
      {OrtDynamicQuantizeLSTM, 1,
       "X:float W:T2 R:T2 B?:float sequence_lens?:int32 initial_h?:float initial_c?:float P?:float W_scale:float "
       "W_zero_point:T2 R_scale:float R_zero_point:T2 -> Y?:float Y_h?:float Y_c?:float",
       "T2=int8,uint8",
       "activation_alpha:floats activation_beta:floats activations:strings clip:float direction:string=forward "
       "hidden_size:int input_forget:int=0"},
      {OrtDynamicQuantizeMatMul, 1, "A:float B:T2 b_scale:float b_zero_point?:T2 bias?:float -> Y:float",
       "T2=int8,uint8"},
      {OrtEmbedLayerNormalization, 1,
       "input_ids:int32 segment_ids?:int32 word_embedding:T position_embedding:T segment_embedding?:T gamma:T beta:T "
       "mask?:int32 position_ids?:int32 -> output:T mask_index?:int32 embedding_sum?:T",
       "T=float,float16", "epsilon:float=1e-12 mask_index_type:int"},
      {OrtFastGelu, 1, "X:T bias?:T -> Y:T", "T=double,float,float16"},
      {OrtFusedConv, 1, "X:T W:T B?:T Z?:T -> Y:T", "T=double,float,float16",
       "activation:string activation_params:floats auto_pad:string=NOTSET dilations:ints group:int=1 kernel_shape:ints "
       "pads:ints strides:ints"},
      {OrtFusedGemm, 1, "A:T B:T C?:T -> Y:T", "T=double,float,float16,int32,int64,uint32,uint64",
       "activation:string activation_alpha:float activation_beta:float activation_gamma:float alpha:float=1 "
       "beta:float=1 transA:int=0 transB:int=0"},
      {OrtFusedMatMul, 1, "A:T B:T -> Y:T", "T=double,float,float16",
       "alpha:float=1 transA:int=0 transB:int=0 transBatchA:int=0 transBatchB:int=0"},
      {OrtGatherBlockQuantized, 1, "data:T1 indices:Tind scales:T2 zero_points?:T1 -> output:T2",
       "T1=float4e2m1,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,int4,uint4,uint8 T2=float,float16 "
       "Tind=int32,int64",
       "bits:int=4 block_size:int=128 gather_axis:int=0 quantize_axis:int=1"},
      {OrtGelu, 1, "X:T -> Y:T", "T=double,float,float16"},
      {OrtGroupQueryAttention, 1,
       "query:T key?:T value?:T past_key?:T_CACHE past_value?:T_CACHE seqlens_k:int32 total_sequence_length:int32 "
       "cos_cache?:T sin_cache?:T position_ids?:int64 attention_bias?:T head_sink?:T k_scale?:float v_scale?:float "
       "q_norm_weight?:T k_norm_weight?:T query_seqlens?:int32 -> output:T present_key?:T_CACHE present_value?:T_CACHE "
       "output_qk?:T",
       "T=float,float16 T_CACHE=float,float16,float8e4m3fn,int8,uint8",
       "causal:int=1 do_rotary:int k_norm_epsilon:float k_quant_type:string=NONE kv_cache_bit_width:int "
       "kv_num_heads!:int local_window_size:int=-1 num_heads!:int q_norm_epsilon:float qk_norm_epsilon:float=1e-06 "
       "qk_output:int=0 rotary_interleaved:int scale:float sliding_window_cache:int=0 smooth_softmax:int=-1 "
       "softcap:float v_quant_type:string=NONE"},
      {OrtLayerNormalization, 1, "X:T Scale:V B?:V -> Y:V Mean?:U InvStdDev?:U", "T=floats U=double,float V=floats",
       "axis:int=-1 epsilon:float=1e-05 stash_type:int=1"},
      {OrtLayerNormalization, 17},  // Here conversion makes it the standard's.
      {OrtMatMulBnb4, 1, "A:T1 B:uint8 absmax:T1 -> Y:T1", "T1=float,float16",
       "K!:int N!:int block_size!:int quant_type!:int training_mode:int=0 transB:int=1"},
      {OrtMatMulIntegerToFloat, 1, "A:T1 B:T2 a_scale:T3 b_scale:T3 a_zero_point?:T1 b_zero_point?:T2 bias?:T3 -> Y:T3",
       "T1=int8,uint8 T2=int8,uint8 T3=float,float16"},
      {OrtMatMulNBits, 1, "A:T1 B:uint8 scales:T1 zero_points?:T3 g_idx?:int32 bias?:T1 -> Y:T1",
       "T1=float,float16 T3=float,float16,uint8",
       "K!:int N!:int accuracy_level:int=0 bits:int=4 block_size!:int weight_prepacked:int=0"},
      {OrtMultiHeadAttention, 1,
       "query:T key?:T value?:T bias?:T key_padding_mask?:int32 attention_bias?:T past_key?:T past_value?:T "
       "past_sequence_length?:int32 cache_indirection?:int32 -> output:T present_key?:T present_value?:T qk?:QK",
       "T=float,float16 QK=float,float16", "mask_filter_value:float num_heads!:int scale:float unidirectional:int=0"},
      {OrtQAttention, 1,
       "input:T1 weight:T2 bias:T3 input_scale:T3 weight_scale:T3 mask_index?:int32 input_zero_point?:T1 "
       "weight_zero_point?:T2 past?:T3 -> output:T3 present?:T3",
       "T1=int8,uint8 T2=int8,uint8 T3=float,float16",
       "do_rotary:int mask_filter_value:float num_heads!:int past_present_share_buffer:int scale:float "
       "unidirectional:int=0"},
      {OrtQEmbedLayerNormalization, 1,
       "input_ids:int32 segment_ids?:int32 word_embedding_quant:T2 position_embedding_quant:T2 segment_embedding?:T2 "
       "gamma_quant:T2 beta_quant:T2 mask?:int32 word_embedding_scale:float position_embedding_scale:float "
       "segment_embedding_scale?:float gamma_scale:float beta_scale:float word_embedding_zero_point:T2 "
       "position_embedding_zero_point:T2 segment_embedding_zero_point?:T2 gamma_zero_point:T2 beta_zero_point:T2 -> "
       "layernorm_out:float mask_index_out:int32",
       "T2=int8,uint8", "epsilon:float=1e-12"},
      {OrtQGemm, 1,
       "A:TA a_scale:float a_zero_point:TA B:TB b_scale:float b_zero_point:TB C?:int32 y_scale?:float "
       "y_zero_point?:TYZ -> Y:TY",
       "TA=int8,uint8 TB=int8,uint8 TYZ=int8,uint8 TY=float,int8,uint8", "alpha:float=1 transA:int=0 transB:int=0"},
      {OrtQLinearAdd, 1,
       "A:T A_scale:float A_zero_point?:T B:T B_scale:float B_zero_point?:T C_scale:float C_zero_point?:T -> C:T",
       "T=int8,uint8"},
      {OrtQLinearAveragePool, 1, "X:T x_scale:float x_zero_point?:T y_scale:float y_zero_point?:T -> Y:T",
       "T=int8,uint8",
       "auto_pad:string=NOTSET ceil_mode:int=0 channels_last:int=0 count_include_pad:int=0 kernel_shape!:ints "
       "pads:ints strides:ints"},
      {OrtQLinearConcat, 1, "Y_scale:float Y_zero_point:T8 inputs*:TV -> Y:T8", "T8=int8,uint8 TV=float,int8,uint8",
       "axis!:int"},
      {OrtQLinearGlobalAveragePool, 1, "X:T x_scale:float x_zero_point:T y_scale:float y_zero_point:T -> Y:T",
       "T=int8,uint8", "channels_last:int=0"},
      {OrtQLinearLeakyRelu, 1, "X:T X_scale:float X_zero_point?:T Y_scale:float Y_zero_point?:T -> Y:T", "T=int8,uint8",
       "alpha:float=0.01"},
      {OrtQLinearMul, 1,
       "A:T A_scale:float A_zero_point?:T B:T B_scale:float B_zero_point?:T C_scale:float C_zero_point?:T -> C:T",
       "T=int8,uint8"},
      {OrtQLinearSigmoid, 1, "X:T X_scale:float X_zero_point?:T Y_scale:float Y_zero_point?:T -> Y:T", "T=int8,uint8"},
      {OrtQLinearSoftmax, 1, "X:T X_scale:float x_zero_point?:T y_scale:float y_zero_point:T -> Y:T", "T=int8,uint8",
       "axis:int=-1 opset!:int"},
      {OrtQLinearWhere, 1,
       "condition:bool X:T x_scale:float x_zero_point:T Y:T y_scale:float y_zero_point:T z_scale:float z_zero_point:T "
       "-> Z:T",
       "T=int8,uint8"},
      {OrtQuantizeLinear, 1, "x:T1 y_scale:T1 y_zero_point?:T2 -> y:T2",
       "T1=float,float16 T2=int16,int4,int8,uint16,uint4,uint8", "axis:int"},
      {OrtQuickGelu, 1, "X:T -> Y:T", "T=double,float,float16", "alpha:float=1.702"},
      {OrtRotaryEmbedding, 1, "input:T position_ids:int64 cos_cache:T sin_cache:T -> output:T", "T=float,float16",
       "interleaved:int is_packed_batching:int num_heads:int rotary_embedding_dim:int scale:float"},
      {OrtSimplifiedLayerNormalization, 1, "X:T scale:V -> Y:V inv_std_var?:U", "T=floats U=double,float V=floats",
       "axis:int=-1 epsilon:float=1e-05 stash_type:int=1"},
      {OrtSkipLayerNormalization, 1,
       "input:T skip:T gamma:T beta?:T bias?:T -> output:T mean?:float inv_std_var?:float input_skip_bias_sum?:T",
       "T=bfloat16,float,float16", "epsilon:float=1e-12"},
      {OrtSkipSimplifiedLayerNormalization, 1,
       "input:T skip:T gamma:T bias?:T -> output:T mean?:float inv_std_var?:float input_skip_bias_sum?:T",
       "T=bfloat16,float,float16", "epsilon:float=1e-12"},
  };
  return kDeclarations;
}

}  // namespace onnxmill::schema
