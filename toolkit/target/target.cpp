#include "target/target.h"

#include <algorithm>

namespace onnxmill {

bool Target::runs(Op op, int opset, ElementType type) const {
  return std::ranges::none_of(missing, [&](const MissingKernels& gap) {
    return opset >= gap.first_opset && opset <= gap.last_opset && std::ranges::contains(gap.ops, op) &&
           (gap.types.empty() || std::ranges::contains(gap.types, type));
  });
}

// All of this is so in ONNX Runtime, in one or more of its versions from 1.24 to 1.32.
const Target& portable_target() {
  using enum ElementType;
  using enum Quirk;
  static const Target target{
      .name = "portable",
      .missing =
          {
              {{Op::Gemm}, {Int32, Int64, UInt32, UInt64}},
              {{Op::Greater, Op::GreaterOrEqual, Op::Less, Op::LessOrEqual},
               {Int8, Int16, UInt8, UInt16, UInt32, UInt64}},
              {{Op::LayerNormalization, Op::RMSNormalization}, {BFloat16}},
              {{Op::Mish}, {Float64}},
              // It has no kernel, and expands the definition only at the opset that introduced it.
              {.ops = {Op::Swish}, .first_opset = 25},
          },
      .quirks = {AttentionNeedsFullMask, AttentionNeedsNewKeys, AttentionZeroesLowestRows, AveragePoolCountsOverhang,
                 BatchTransposeCrashes, ClipLacksTypes, ComputesFloat16InFloat, GemmRoundsCoefficients,
                 LayerNormCancelsOnFlatRows, MatMulCannotStretchToEmpty, NormFusionMixesTypes, NormsNeedExactParameters,
                 WindowsNeedData, StringScanOutputsCrash, FusesMatMulBias, FusesSpelledOutGelu, FusesSpelledOutNorms},
      .kernel_domains = {std::string(kMicrosoftDomain)},
  };
  return target;
}

}  // namespace onnxmill
