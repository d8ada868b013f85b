#include "passes/convert/precision/estimates.h"

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "ir/conversion.h"
#include "passes/convert/precision/passages.h"
#include "passes/convert/precision/roles.h"
#include "passes/convert/precision/weights.h"
#include "schema/attributes.h"

namespace onnxmill::precision {
namespace {

using Kind = Estimate::Kind;

/// Scales stop growing here, so that their products stay finite.
constexpr double kLargestScale = 1e50;
/// After so many visits, all that a loop carries is taken to be alike, or a long chain of states would take one each.
constexpr int kSeparateRounds = 16;
constexpr uint8_t kDeep = kFrontLayers + 1;

NumberFormat half_format() { return number_format(ElementType::Float16).value_or(NumberFormat()); }

Estimate fixed(double magnitude) { return {.kind = Kind::Fixed, .scale = std::isfinite(magnitude) ? magnitude : 0}; }

Estimate of_tensor(const Tensor& tensor) {
  return is_real_number(tensor.type()) ? fixed(largest_magnitude(tensor)) : Estimate();
}

Estimate unbounded(Estimate estimate) {
  estimate.is_unbounded |= !estimate.is_fixed();
  return estimate;
}

/// For a sum of the two, or a tensor that has elements of both.
Estimate joined(const Estimate& a, const Estimate& b) {
  const Kind mixed = a.kind == b.kind ? a.kind : Kind::Data;
  return {.kind = a.is_fixed() || b.is_fixed() ? std::max(a.kind, b.kind) : mixed,
          .scale = std::max(a.scale, b.scale),
          .is_unbounded = a.is_unbounded || b.is_unbounded,
          .is_raw = a.is_raw || b.is_raw,
          .depth = std::max(a.depth, b.depth),
          .terms = std::max(a.terms, b.terms)};
}

/// For a value that is either the one or the other.
Estimate either(const Estimate& a, const Estimate& b) {
  Estimate result = joined(a, b);
  result.is_unbounded |= result.fits() && !(a.fits() && b.fits());
  return result;
}

Estimate sum(const Estimate& a, const Estimate& b) {
  Estimate result = joined(a, b);
  if (!a.is_fixed() && !b.is_fixed()) result.terms = std::min<uint8_t>(a.terms + b.terms, kRunningSum);
  return result;
}

Estimate product(const Estimate& a, const Estimate& b) {
  Estimate result = joined(a, b);
  result.scale = a.scale * b.scale;
  const auto normalizes = [](const Estimate& data, const Estimate& factor) {
    return factor.kind == Kind::Inverse && (data.kind == Kind::Data || data.kind == Kind::Statistic);
  };
  if (normalizes(a, b) || normalizes(b, a)) result.is_unbounded = false;
  return result;
}

}  // namespace

bool Estimate::overflows() const { return scale > half_format().largest; }

Estimates::Estimates(const Model& model, std::span<const ElementType> types)
    : model_(model), types_(types), estimates_(types.size()) {}

void Estimates::update(std::span<const Value* const> unbounded_inputs) {
  for (const Port& input : model_.graph().inputs()) {
    if (!input.value->initializer()) estimates_[input.value->id()] = {.is_raw = true};
  }
  for (const Value* input : unbounded_inputs) estimates_[input->id()] = unbounded(of(*input));
  visit(model_.graph());
}

const Estimate& Estimates::of(const Value& value) {
  std::optional<Estimate>& estimate = estimates_[value.id()];
  if (estimate) return *estimate;
  if (const SparseTensor* sparse = value.sparse_initializer()) return estimate.emplace(of_tensor(sparse->values));
  const std::optional<Tensor> tensor = stored_in(&value);
  // A Constant without a tensor gets it from the caller of its function.
  return estimate.emplace(tensor ? of_tensor(*tensor) : Estimate{.is_unbounded = value.producer() != nullptr});
}

std::optional<double> Estimates::smallest_in(const Value& value) {
  if (const auto known = smallest_.find(&value); known != smallest_.end()) return known->second;
  const std::optional<Tensor> tensor = stored_in(&value);
  return tensor ? std::optional(smallest_[&value] = smallest_magnitude(*tensor)) : std::nullopt;
}

bool Estimates::may_hold_floats(const Value* value) const {
  return value && (is_floating(types_[value->id()]) || types_[value->id()] == ElementType::Undefined);
}

void Estimates::visit(const Graph& graph) {
  const auto is_of_interest = [this](const Value* value) { return may_hold_floats(value); };
  for (const Node& node : graph) {
    if (node.has_subgraphs() || (node.is(Op::Unknown) && model_.callee(node))) {
      visit_bodies(node);
    } else if (!node.is(Op::Constant) && std::ranges::any_of(node.outputs(), is_of_interest)) {
      Estimate result = of_result(node);
      if (!node.is(Op::Add) && !has(node, Trait::Selects)) result.terms = 1;
      // Where a small factor meets an unbounded number, it is there to make that one ordinary.
      result.scale = std::clamp(result.scale, result.is_unbounded ? 1.0 : 0.0, kLargestScale);
      for (const Value* output : node.outputs()) {
        if (!output) continue;
        // The further outputs of a layer or a normalization are states, and sums on the way.
        estimates_[output->id()] = output->output_index() == 0 ? result : joined(result, of_operands(node));
      }
    }
  }
}

// A function is visited again only when a call widens what its inputs may be, and so is the body of a loop.
void Estimates::visit_bodies(const Node& node) {
  std::vector<Passage> passages = passages_of(node);
  std::erase_if(passages, [this](const Passage& way) { return !may_hold_floats(way.from) || !way.to; });
  const std::vector<Graph*> bodies = bodies_of(node);
  bool has_widened = node.has_subgraphs() || visited_functions_.insert(bodies.front()).second;
  for (const Passage& way : passages) {
    if (way.slot) has_widened |= widen(*way.to, of(*way.from));
  }
  for (int round = 0; std::exchange(has_widened, false); ++round) {
    for (const Graph* body : bodies) visit(*body);
    Estimate shared{.scale = 0};
    for (const Passage& way : passages) {
      if (way.goes_round() && round >= kSeparateRounds) shared = either(shared, of(*way.from));
    }
    for (const Passage& way : passages) {
      if (way.goes_round()) has_widened |= widen(*way.to, joined(of(*way.from), shared));
    }
  }
  for (const Value* output : node.outputs()) {
    if (output) estimates_[output->id()].reset();
  }
  for (const Passage& way : passages) {
    if (way.to->producer() == &node) widen(*way.to, of(*way.from));
  }
}

// Gives whether the estimate has changed. A scale that rises does so in large steps, so that this soon ends.
bool Estimates::widen(const Value& port, const Estimate& incoming) {
  std::optional<Estimate>& known = estimates_[port.id()];
  Estimate wider = known ? either(*known, incoming) : incoming;
  if (known && port.is_graph_input() && wider.scale > known->scale) {
    wider.scale = wider.overflows() ? kLargestScale : std::pow(16, std::ceil(std::log2(wider.scale) / 4));
  }
  return std::exchange(known, wider) != wider;
}

Estimate Estimates::of_operands(const Node& node) {
  std::optional<Estimate> result;
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    if (!may_hold_floats(node.input(slot)) || is_coordinate(node, slot)) continue;
    result = joined(result.value_or(fixed(0)), of(*node.input(slot)));
  }
  return result.value_or(Estimate());
}

Estimate Estimates::of_result(const Node& node) {
  if (is_layer(node) || is_lookup(node) || has(node, Trait::Quantizes)) return of_layer(node);
  if (is_bounded(node)) return of_bounded(node);
  switch (node.op()) {
    case Op::Cast:
    case Op::CastLike: return of_cast(*node.input(0));
    case Op::BitCast:
    case Op::Range: return {.kind = Kind::Count, .is_unbounded = true};
    case Op::ConstantOfShape: {
      const std::optional<Tensor> value = schema::attribute<Tensor>(node, "value");
      return node.has_references() ? unbounded({}) : value.transform(of_tensor).value_or(fixed(0));
    }
    case Op::Pad: return joined(of_operands(node), fixed(std::abs(schema::float_attribute(node, "value"))));
    case Op::Clip:
    case Op::Max:
    case Op::Min: return of_clamp(node);
    case Op::Add: return sum(of(*node.input(0)), of(*node.input(1)));
    case Op::Div: return of_quotient(of(*node.input(0)), *node.input(1));
    case Op::Reciprocal: return of_power(*node.input(0), -1);
    case Op::Sqrt: return of_power(*node.input(0), 0.5);
    case Op::Pow:
      if (const auto exponent = single_number(node.input(1))) return of_power(*node.input(0), *exponent);
      break;
    case Op::Mul: return is_steep(node) ? of_power(*node.input(0), 2) : product(of(*node.input(0)), of(*node.input(1)));
    default: break;
  }
  Estimate result = of_operands(node);
  if (has(node, Trait::Reduces) && result.kind == Kind::Data) result.kind = Kind::Statistic;
  result.is_unbounded |= is_steep(node) || accumulates(node);
  return result;
}

Estimate Estimates::of_cast(const Value& operand) {
  if (may_hold_floats(&operand) || is_constant(&operand)) return of(operand);
  const auto format = number_format(types_[operand.id()]);
  return format && format->largest <= kOrdinary ? Estimate() : Estimate{.kind = Kind::Count, .is_unbounded = true};
}

// Training leaves a layer's result ordinary, unless its weights or its input are so far from ordinary as to disprove
// that. Past the front of a model, an input that only might be out of range disproves nothing.
Estimate Estimates::of_layer(const Node& node) {
  Estimate result = of_operands(node);
  result.is_raw = false;
  if (!result.is_fixed() || is_lookup(node)) {
    result.kind = Kind::Data;
    result.depth = is_lookup(node) ? kDeep : std::min<uint8_t>(result.depth + 1, kDeep);
  }
  result.is_unbounded &= result.depth < kDeep;
  result.scale = 1;
  if (has(node, Trait::Quantizes)) return result;

  Estimate addends = fixed(0);
  const auto multiply = [&](const Estimate& factor) {
    const bool is_evident =
        factor.is_fixed() || result.depth < kDeep || factor.overflows() || factor.scale < half_format().smallest_normal;
    if (is_evident && (factor.is_faint() || factor.scale > kOrdinary)) result.scale *= factor.scale;
  };
  if (node.attribute("alpha")) multiply(fixed(std::abs(schema::float_attribute(node, "alpha", 1))));
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    if (!may_hold_floats(node.input(slot))) continue;
    if (is_factor(node, slot)) {
      multiply(of(*node.input(slot)));
    } else if (!is_attention(node)) {
      addends = joined(addends, of(*node.input(slot)));
    }
  }
  return joined(result, addends);
}

Estimate Estimates::of_bounded(const Node& node) {
  const Estimate operands = of_operands(node);
  Estimate result{.kind = operands.is_fixed() ? Kind::Fixed : Kind::Data, .depth = operands.depth};
  for (const Value* gain_or_bias : {node.input(1), node.input(2)}) {
    if (may_hold_floats(gain_or_bias) && of(*gain_or_bias).is_fixed() && of(*gain_or_bias).scale > kOrdinary)
      result.scale = std::max(result.scale, of(*gain_or_bias).scale);
  }
  return result;
}

// A limit such as the lowest float is never reached, and so says nothing of the result.
Estimate Estimates::of_clamp(const Node& node) {
  double low = schema::float_attribute(node, "min", -INFINITY);
  double high = schema::float_attribute(node, "max", INFINITY);
  Estimate result = fixed(0);
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    const auto limit = node.is(Op::Clip) && slot == 0 ? std::nullopt : single_number(node.input(slot));
    if (!limit) {
      if (node.input(slot)) result = joined(result, of(*node.input(slot)));
    } else if (node.is(Op::Max) || (node.is(Op::Clip) && slot == 1)) {
      low = std::max(low, *limit);
    } else {
      high = std::min(high, *limit);
    }
  }
  if (const double reach = std::max(-low, high); reach <= kOrdinary) {
    result = {.kind = result.kind, .scale = std::min(result.scale, reach), .depth = result.depth};
  }
  return joined(result, fixed(std::max({low, -high, 0.0})));
}

Estimate Estimates::of_quotient(const Estimate& dividend, const Value& divisor) {
  const Estimate& by = of(divisor);
  Estimate result = joined(dividend, by);
  if (const auto smallest = smallest_in(divisor)) {
    result.scale = dividend.scale / *smallest;
    return result;
  }
  result.scale = by.scale > 0 ? dividend.scale / by.scale : kLargestScale;
  if (by.kind == Kind::Count) {
    result.is_unbounded = dividend.is_unbounded && dividend.kind != Kind::Statistic;
  } else if (by.kind == Kind::Statistic) {
    result.kind = dividend.is_fixed() ? Kind::Inverse : Kind::Data;
    result.is_unbounded = dividend.is_fixed() || dividend.kind == Kind::Count;
  } else {
    result.is_unbounded = true;
  }
  return result;
}

Estimate Estimates::of_power(const Value& base, double exponent) {
  Estimate result = exponent < 0 ? of_quotient(fixed(1), base) : of(base);
  result.scale = std::isfinite(exponent) ? std::pow(result.scale, std::abs(exponent)) : kLargestScale;
  if (exponent > 0 && exponent <= 0.5 && result.kind != Kind::Inverse) result.is_unbounded = false;
  return std::abs(exponent) > 1 ? unbounded(result) : result;
}

}  // namespace onnxmill::precision
