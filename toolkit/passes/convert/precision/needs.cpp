#include "passes/convert/precision/needs.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/convert/precision/passages.h"
#include "passes/convert/precision/roles.h"
#include "passes/convert/precision/weights.h"
#include "schema/attributes.h"
#include "schema/signature.h"

namespace onnxmill::precision {
namespace {

/// Whether nothing is lost if the constant, which is added to far larger numbers, becomes zero.
bool is_bias(const Node& node, size_t slot) {
  const auto tensor = constant_of(node.input(slot));
  if (!tensor || tensor->count() == 1 || has(node, Trait::Quantizes)) return false;
  if (is_layer(node)) return !is_factor(node, slot);
  return node.is(Op::Add) || (has(node, Trait::Normalizes) && (slot == 2 || slot == 3));
}

/// The axis of a layer's weight that runs along the channels of the layer's input.
std::optional<int64_t> input_axis(const Node& layer, size_t slot, int64_t rank) {
  if (rank < 2) return rank == 1 ? std::optional(0) : std::nullopt;
  switch (layer.op()) {
    case Op::MatMul: return slot == 0 ? rank - 1 : rank - 2;
    case Op::Gemm: return (schema::int_attribute(layer, slot == 0 ? "transA" : "transB") != 0) == (slot == 0) ? 0 : 1;
    case Op::Conv: return schema::int_attribute(layer, "group") == 1 ? 1 : 0;
    case Op::ConvTranspose: return 0;
    case Op::GRU:
    case Op::LSTM:
    case Op::RNN: return rank - 1;
    default: return std::nullopt;
  }
}

bool is_mask_operand(const Node& node, size_t slot) {
  if (node.is(Op::Softmax) || node.is(Op::LogSoftmax) || node.is(Op::ReduceLogSumExp)) return slot == 0;
  if (!is_attention(node)) return false;
  const std::string& name = schema::signature(node)->input(slot)->name;
  return name == "attn_mask" || name == "attention_bias";
}

bool is_divisor(const Node& node, size_t slot) {
  if (has(node, Trait::Quantizes)) return slot > 0;
  switch (node.op()) {
    case Op::Div: return slot == 1;
    case Op::Reciprocal: return true;
    case Op::Pow: return slot == 0 && single_number(node.input(1)).value_or(-1) < 0;
    case Op::BatchNormalization: return slot == 4;
    default: return false;
  }
}

}  // namespace

Needs::Needs(const Model& model, std::span<const ElementType> types)
    : model_(model), types_(types), estimates_(model, types), needs_(types.size()), held_nodes_(model.node_id_limit()) {
  for_each_node(model, [&](const Node& node) {
    for (const Passage& way : passages_of(node)) sources_[way.to].push_back(way.from);
  });
  analyze({});
  // What one reader tells of an input holds for its other readers too.
  std::vector<const Value*> large_inputs;
  for (const Port& input : model.graph().inputs()) {
    if ((needs_[input.value->id()] & (kLarge | kMask)) != 0) large_inputs.push_back(input.value);
  }
  if (!large_inputs.empty()) analyze(large_inputs);
}

void Needs::analyze(std::span<const Value* const> unbounded_inputs) {
  estimates_.update(unbounded_inputs);
  for_each_node(model_, [&](const Node& node) {
    if (node.is(Op::Unknown) || node.has_subgraphs()) {
      for (const Passage& way : passages_of(node)) {
        if (way.goes_round()) check_carried(*way.from, *way.to);
      }
      return;
    }
    check_range(node);
    check_scaling(node);
    for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
      const Need need = estimates_.may_hold_floats(node.input(slot)) ? need_of_operand(node, slot) : 0;
      if (need == 0) continue;
      demand(node.input(slot), need);
      // These two take their coordinates in a type of their own.
      if (!node.is(Op::Resize) && !node.is(Op::OneHot)) held_nodes_[node.id()] = true;
    }
  });
  while (!pending_.empty()) {
    const Value& value = *pending_.back();
    pending_.pop_back();
    const Need need = needs_[value.id()];
    if (const auto found = sources_.find(&value); found != sources_.end()) {
      for (const Value* source : found->second) demand(source, need);
    } else if (value.producer()) {
      hand_up(*value.producer(), value, need);
    }
  }
}

// Holds a node that reads or gives something out of range.
void Needs::check_range(const Node& node) {
  if (node.is(Op::Constant) || node.is(Op::Shape) || node.is(Op::Size)) return;
  bool fits = std::ranges::all_of(node.outputs(), [this](const Value* output) {
    return !estimates_.may_hold_floats(output) || estimate(*output).fits();
  });
  bool has_offset = false;
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    if (!estimates_.may_hold_floats(node.input(slot)) || is_coordinate(node, slot)) continue;
    const Estimate& operand = estimate(*node.input(slot));
    fits &= operand.fits() || (operand.is_faint() && is_bias(node, slot));
    has_offset |= operand.scale > kOrdinary && is_bias(node, slot);
  }
  if (fits && !has_offset) return;
  held_nodes_[node.id()] = true;
  for (const Value* input : node.inputs()) {
    // What no layer has touched costs little to keep, and may be as far from ordinary as the rest of this node.
    const bool is_at_front = estimates_.may_hold_floats(input) && estimate(*input).depth == 0;
    if (is_at_front) demand(input, has_offset && is_raw(node.input(0)) ? kDigits : kRange);
  }
}

// A constant that scales its operand far down betrays a large operand, and a factor of a count may be tiny.
void Needs::check_scaling(const Node& node) {
  const bool multiplies = node.is(Op::Mul) || (is_layer(node) && !has(node, Trait::Quantizes));
  const bool divides = node.is(Op::Div) || node.is(Op::BatchNormalization);
  if (!multiplies && !divides) return;
  for (const size_t side : {0, 1}) {
    const size_t slot = node.is(Op::BatchNormalization) ? 4 : 1 - side;
    const Value* data = node.input(side);
    if (!estimates_.may_hold_floats(data) || !estimates_.may_hold_floats(node.input(slot))) continue;
    const Estimate& by = estimate(*node.input(slot));
    if (multiplies && by.kind == Estimate::Kind::Count) demand(data, kRange);
    if (!by.is_fixed() || estimate(*data).is_fixed() || (divides && side == 1)) continue;
    const double divisor = node.is(Op::BatchNormalization) ? std::sqrt(by.scale) : by.scale;
    const bool shrinks =
        divides ? divisor * kFaint > 1 : by.is_faint() || (is_raw(data) && has_faint_channel(node, slot));
    if (!shrinks) continue;
    held_nodes_[node.id()] = true;
    demand(node.input(slot), kDigits);
    if (estimate(*data).fits()) demand(data, kLarge);
  }
}

// Whether the weight in `slot`, or any that is handed to it, scales down some one channel until few digits are left.
bool Needs::has_faint_channel(const Node& node, size_t slot) {
  std::vector<const Value*> weights = {node.input(slot)};
  std::unordered_set<const Value*> seen = {nullptr};
  while (!weights.empty()) {
    const Value* weight = weights.back();
    weights.pop_back();
    if (!seen.insert(weight).second) continue;
    if (const auto found = sources_.find(weight); found != sources_.end()) weights.append_range(found->second);
    const std::optional<Tensor> tensor = stored_in(weight);
    if (!tensor) continue;
    if (!is_layer(node) && estimates_.smallest_in(*weight) < kFaint) return true;
    const auto axis = is_layer(node) ? input_axis(node, slot, tensor->rank()) : std::nullopt;
    if (!axis) continue;
    const auto [known, is_new] = faint_slices_.try_emplace({weight->id(), *axis});
    if (is_new) known->second = has_faint_slice(*tensor, *axis, kFaint);
    if (known->second) return true;
  }
  return false;
}

// Arithmetic that feeds on its own result, turn after turn, piles up its errors: a sum of ones stops at 2048.
void Needs::check_carried(const Value& result, const Value& input) {
  const Node* origin = result.producer();
  while (origin && has(*origin, Trait::Selects)) origin = origin->input(0)->producer();
  const bool starts_afresh = !origin || is_layer(*origin) || is_bounded(*origin) || origin->is(Op::Concat);
  if (!starts_afresh) demand(&input, kRange);
}

Needs::Need Needs::need_of_operand(const Node& node, size_t slot) {
  const Value& operand = *node.input(slot);
  if (is_coordinate(node, slot) || has(node, Trait::Rounds)) return kDigits;
  if (is_mask_operand(node, slot)) return is_raw(&operand) ? kMask : 0;
  // Models normalize an input because it comes in any size, and a running sum because it grows.
  const bool normalizes = slot == 0 && has(node, Trait::Normalizes) && !node.is(Op::BatchNormalization);
  if (normalizes && is_raw(&operand) && estimate(operand).depth == 0) return kRange;
  if ((normalizes || is_steep(node) || node.is(Op::ReduceMean)) && estimate(operand).terms == kRunningSum)
    return kRange;
  if (is_divisor(node, slot)) {
    const std::optional<double> smallest = estimates_.smallest_in(operand);
    if (!smallest) return kRange;
    return *smallest < number_format(ElementType::Float16).value_or(NumberFormat()).smallest_normal ? kDigits : 0;
  }
  switch (node.op()) {
    case Op::AffineGrid:
    case Op::Cos:
    case Op::Log:
    case Op::Mod:
    case Op::Range:
    case Op::ReduceLogSum:
    case Op::Sin:
    case Op::Tan: return kDigits;
    case Op::NonMaxSuppression: return slot == 1 ? kRange : kDigits;
    case Op::Acos:
    case Op::Acosh:
    case Op::Asin:
    case Op::Atanh:
    case Op::Hardmax:
    case Op::Sign:
    case Op::TopK:
    case Op::Unique: return kRange;
    case Op::Shape:
    case Op::Size: return 0;
    default: break;
  }
  if (!node.output() || estimates_.may_hold_floats(node.output()) || has(node, Trait::Quantizes)) return 0;
  // What remains makes a decision: it compares, searches, or casts to an integer.
  return is_integer(types_[node.output()->id()]) && !has(node, Trait::FindsIndex) ? kDigits : kRange;
}

void Needs::demand(const Value* value, Need need) {
  if (!estimates_.may_hold_floats(value)) return;
  if (!is_raw(value)) need &= ~kMask;
  Need& known = needs_[value->id()];
  if ((need & ~known) == 0) return;
  known |= need;
  pending_.push_back(value);
}

void Needs::hand_up(const Node& node, const Value& result, Need need) {
  const bool is_at_front = estimate(result).depth <= kFrontLayers;
  for (size_t slot = 0; is_layer(node) && !is_attention(node) && slot < node.inputs().size(); ++slot) {
    if (!is_factor(node, slot)) demand(node.input(slot), need & kMask);
  }
  if (is_layer(node)) need &= kLarge | (is_at_front ? kDigits : 0);
  if (is_lookup(node)) need &= kDigits;
  if (is_bounded(node)) need &= kRange | kDigits;
  if (need == 0) return;
  held_nodes_[node.id()] = true;
  Need ends_here = is_steep(node) || node.is(Op::ReduceL2) ? kRange : 0;
  if (is_bounded(node)) ends_here = need;
  for (const Value* input : node.inputs().first(node.is(Op::CastLike) ? 1 : node.inputs().size())) {
    if (estimates_.may_hold_floats(input)) demand(input, estimate(*input).depth == 0 ? need : need & ~ends_here);
  }
}

}  // namespace onnxmill::precision
