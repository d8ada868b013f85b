// What onnx 1.24 has and libonnx 1.22 lacks. A test compares this with that release's schemas.
#include "schema/declaration.h"

namespace onnxmill::schema {

std::span<const Declaration> recent_declarations() {
  using enum Op;
#define ONNXMILL_NARROW_TYPES                                                                                   \
  "bfloat16,float8e4m3fn,float8e4m3fnuz,float8e5m2,float8e5m2fnuz,float8e8m0,float6e2m3,float6e3m2,float4e2m1," \
  "int4,uint4,int2,uint2"
  static constexpr Declaration kDeclarations[] = {
      {Attention, 25, "", "", "left_window_size:int=-1 right_window_size:int=-1"},

      {BitShift, 28, "", "T+int8,int16,int32,int64"},
      {Cast, 28, "", "T1+float6e2m3,float6e3m2 T2+float6e2m3,float6e3m2"},
      {Celu, 28, "", "T=floats"},
      {Compress, 28, "", "T+bfloat16"},
      {DepthToSpace, 28},
      {DequantizeLinear, 28, "", "T1+float6e2m3,float6e3m2"},
      {Einsum, 28, "", "T+bfloat16"},
      {Mod, 28},  // Floats may be floored.
      {OneHot, 28, "", "T3+bfloat16"},
      {Optional, 28, "", "V+" ONNXMILL_NARROW_TYPES},
      {OptionalGetElement, 28, "", "O+" ONNXMILL_NARROW_TYPES " V+" ONNXMILL_NARROW_TYPES},
      {OptionalHasElement, 28, "", "O+" ONNXMILL_NARROW_TYPES},
      {QuantizeLinear, 28, "", "T3+float6e2m3,float6e3m2"},
      {ReduceLogSum, 28, "", "T=floats"},
      {ReduceLogSumExp, 28, "", "T=floats"},
      {ReverseSequence, 28, "", "T+bfloat16"},
      {SpaceToDepth, 28, "", "", "mode:string=DCR"},
      {SwiGLU, 28, "A:T B:T -> Y:T", "T=floats", "alpha:float=1"},
      {Unique, 28, "", "T+bfloat16"},

      {CausalConvWithState, 29, "", "", "dilation:int=1"},
      {DequantizePacked, 29, "x:uint8 -> y:T", "T=floats", "format!:string output_dtype:int=1 shape!:ints"},
      {Expm1, 29, "input:T -> output:T", "T=floats"},
      {GatherND, 29, "data:T indices:Tind -> output:T", "Tind=int32,int64"},
      {GeGLU, 29, "A:T B:T -> Y:T", "T=floats", "approximate:string=none"},
      {Gemm, 29},  // The first factor may have any rank.
      {GroupedMatMul, 29, "input:T weights:T group_indices:Tind bias?:T -> output:T", "T=floats Tind=int32,int64",
       "transB:int=0"},
      {HammingWindow, 29, "", "", "alpha:float=0.54 beta:float=0.46"},
      {LinearAttention, 29,
       "query:T key:T value:T past_state?:S decay?:T beta?:T -> output:T present_state:S states?:S", "",
       "v_num_heads:int=0"},
      {Log1p, 29, "input:T -> output:T", "T=floats"},
      {LogCumSumExp, 29, "X:T -> Y:T", "T=floats", "axis:int=0"},
      {MeanVarianceNormalization, 29, "", "", "epsilon:float=1e-9"},
      {Pack, 29, "X:uint8 -> Y:TStorage", "TStorage=uint8,uint32",
       "axis:int=-1 bits:int group_size:int output_type:int=2 radix:int"},
      {ScatterElements, 29},  // The reduction may be "mean", as in ScatterND.
      {ScatterND, 29, "data:T indices:Tind updates:T -> output:T", "Tind=int32,int64"},
      {Unpack, 29, "X:TStorage count:int64 -> Y:uint8", "TStorage=uint8,uint32",
       "axis:int=-1 bits:int group_size:int radix:int"},
  };
#undef ONNXMILL_NARROW_TYPES
  return kDeclarations;
}

}  // namespace onnxmill::schema
