// Which values need float32's range or precision.
//
// Forward, estimates.h finds those that float16 may be unable to hold: what comes of large or tiny constants, of
// integers, and of steep functions. Backward, an operator's need of its operand is handed up to whatever computes that.
// bfloat16 is judged as float16 is: it has the wider range, but large numbers lose even more digits in it.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "passes/convert/precision/estimates.h"

namespace onnxmill::precision {

class Needs {
 public:
  /// `types` has the element type of each value, by id.
  Needs(const Model& model, std::span<const ElementType> types);

  const Estimate& estimate(const Value& value) { return estimates_.of(value); }
  /// Whether the node has to compute in float32.
  bool needs_float32(const Node& node) const { return held_nodes_[node.id()]; }
  /// Whether the value has to be in float32 where it enters or leaves a graph.
  bool needs_float32(const Value& value) { return needs_[value.id()] != 0 || !estimate(value).fits(); }
  /// Whether the weight of a node that computes in float32 may still be stored in 16 bits.
  bool may_be_rounded(const Value& weight) { return (needs_[weight.id()] & kDigits) == 0 && estimate(weight).fits(); }

 private:
  /// A set of the following, which differ in how far up they reach.
  using Need = uint8_t;
  /// It must not be rounded into a pole or a tie. Reaches up to the nearest layer or bounded or steep operator.
  static constexpr Need kRange = 1;
  /// Every digit counts. Reaches up to the nearest layer or bounded operator, and through the layers of the front.
  static constexpr Need kDigits = 2;
  /// A constant scales it down so far that it must be large. Reaches through layers too.
  static constexpr Need kLarge = 4;
  /// It may be a mask, whose lowest float must swallow what is added to it. Reaches the raw operands only.
  static constexpr Need kMask = 8;

  bool is_raw(const Value* value) { return estimates_.may_hold_floats(value) && estimate(*value).is_raw; }

  void analyze(std::span<const Value* const> unbounded_inputs);
  void check_range(const Node& node);
  void check_scaling(const Node& node);
  bool has_faint_channel(const Node& node, size_t slot);
  void check_carried(const Value& result, const Value& input);
  Need need_of_operand(const Node& node, size_t slot);
  void demand(const Value* value, Need need);
  void hand_up(const Node& node, const Value& result, Need need);

  const Model& model_;
  std::span<const ElementType> types_;
  Estimates estimates_;
  std::vector<Need> needs_;
  std::vector<bool> held_nodes_;
  std::vector<const Value*> pending_;
  std::map<std::pair<uint32_t, int64_t>, bool> faint_slices_;  ///< By the id of a weight, and an axis.
  /// For each input of a body and each output of its node: where its contents come from.
  std::unordered_map<const Value*, std::vector<const Value*>> sources_;
};

}  // namespace onnxmill::precision
