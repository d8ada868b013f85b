// What a runtime accepts, and its known faults. It is plain data: passes ask it, and hold no such knowledge themselves.
#pragma once

#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "ir/element_type.h"
#include "ir/op.h"

namespace onnxmill {

/// A way in which a runtime falls short of the standard, or a form of graph that it runs faster than any other.
enum class Quirk : uint8_t {
  AttentionNeedsFullMask,     ///< It broadcasts a mask over the batch and the heads only.
  AttentionNeedsNewKeys,      ///< It takes an empty past, but no empty part behind it.
  AttentionZeroesLowestRows,  ///< A row masked with the lowest number counts as one masked with minus infinity.
  AveragePoolCountsOverhang,  ///< Below opset 19, what a last window covers beyond the padding counts as padding.
  BatchTransposeCrashes,      ///< On loading a MatMul of a 16-bit Transpose that moves the first axis behind the batch.
  ClipLacksTypes,             ///< Only in float does it have Clip wherever it has Relu, Max and Min.
  ComputesFloat16InFloat,     ///< It does not round between two float16 operators.
  GemmRoundsCoefficients,     ///< It rounds `alpha` and `beta` to the operands' type.
  LayerNormCancelsOnFlatRows,  ///< It takes the squared mean from the mean square, which can give a negative variance.
  MatMulCannotStretchToEmpty,  ///< It broadcasts a batch axis to size 0 only if the right factor is a single matrix.
  NormFusionMixesTypes,        ///< It fuses a spelled-out norm across a Cast before the scale, into an invalid node.
  NormsNeedExactParameters,    ///< A scale or bias must have one element for each normalized position.
  WindowsNeedData,             ///< It rejects a pool's window that lies wholly in padding, and a padded empty axis.
  StringScanOutputsCrash,

  // It runs one kernel for each of these, but only while the spelling is whole.
  FusesMatMulBias,
  FusesSpelledOutGelu,
  FusesSpelledOutNorms,
};

/// Nodes that the standard allows and a runtime cannot run.
struct MissingKernels {
  std::vector<Op> ops;
  std::vector<ElementType> types;  ///< Of the first input. Empty for all.
  int first_opset = 1;
  int last_opset = std::numeric_limits<int>::max();
};

/// With nothing filled in, a runtime that has the whole standard and no fault.
struct Target {
  std::string name;
  std::vector<MissingKernels> missing;
  std::set<Quirk> quirks;
  /// It has kernels for these domains, and prefers them to local functions of the same names.
  std::set<std::string> kernel_domains;

  bool runs(Op op, int opset, ElementType type) const;
  bool has(Quirk quirk) const { return quirks.contains(quirk); }
};

/// The default: what is safe in the runtimes that most people have.
const Target& portable_target();

}  // namespace onnxmill
