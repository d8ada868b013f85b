#include "target/spellings.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "analysis/constants.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

/// The first node of that operator that gives an input of `node`. Takes null.
const Node* source_of(const Node* node, Op op) {
  for (size_t slot = 0; node && slot < node->inputs().size(); ++slot) {
    const Node* source = node->input(slot) ? node->input(slot)->producer() : nullptr;
    if (source && source->is(op)) return source;
  }
  return nullptr;
}

bool is_gate(const Value* value, Op curve) {
  return value->producer() && value->producer()->is(Op::Add) && source_of(value->producer(), curve);
}

bool is_half(const Value* value) { return is_scalar_constant(value) && constant_equals(value, 0.5); }

/// PyTorch cubes by Pow under a Tanh, and with an Erf it halves first or last.
bool is_unusual(const Value* gate, bool halves_gate) {
  if (is_gate(gate, Op::Erf)) return halves_gate;
  const Node* sum = source_of(source_of(source_of(gate->producer(), Op::Tanh), Op::Mul), Op::Add);
  return is_gate(gate, Op::Tanh) && sum && !source_of(source_of(sum, Op::Mul), Op::Pow);
}

}  // namespace

std::optional<GeluFactors> unusual_gelu_at(const Node& node) {
  for (size_t slot = 0; node.is(Op::Mul) && slot < 2; ++slot) {
    const Node* inner = node.input(slot)->producer();
    Value* last = node.input(1 - slot);
    for (size_t place = 0; inner && inner->is(Op::Mul) && place < 2; ++place) {
      Value* gate = inner->input(place);
      Value* other = inner->input(1 - place);
      if (is_half(other) == is_half(last) || !(is_gate(gate, Op::Erf) || is_gate(gate, Op::Tanh))) continue;
      if (is_unusual(gate, is_half(other)))
        return is_half(other) ? GeluFactors{last, other, gate} : GeluFactors{other, last, gate};
    }
  }
  return std::nullopt;
}

std::optional<size_t> size_factor_of(const Node& node, const FactOf& fact) {
  for (size_t slot = 0; node.is(Op::Mul) && slot < 2; ++slot) {
    const Fact& size = fact(node.input(slot));
    const bool is_size = size.element == ElementType::Int64 && size.contents && size.contents->size() == 1 &&
                         !size.contents->front().is_number();
    const Value* other = node.input(1 - slot);
    if (is_size && !fact(other).static_shape()) return slot;
  }
  return std::nullopt;
}

std::optional<size_t> padded_bias_of(const Node& node) {
  for (size_t slot = 0; node.is(Op::Add) && slot < 2; ++slot) {
    const Node* product = node.input(1 - slot)->producer();
    const auto bias = product && product->is(Op::MatMul) ? constant_of(node.input(slot)) : std::nullopt;
    if (bias && bias->rank() > 2 && bias->count() == bias->dims().back() && bias->count() > 1) return slot;
  }
  return std::nullopt;
}

bool resembles_hard_swish(const Node& node) {
  if (!node.is(Op::HardSigmoid) || !node.attribute("beta") || schema::float_attribute(node, "beta") != 0.5F)
    return false;
  const auto gates_other = [&](const Use& use) {
    return use.node->is(Op::Mul) && use.node->input(1 - use.slot) != node.input(0);
  };
  return schema::float_attribute(node, "alpha") == 1.0F / 6 && std::ranges::any_of(node.output()->uses(), gates_other);
}

bool is_empty_constant(const Value* value) {
  const auto tensor = constant_of(value);
  return tensor && tensor->count() == 0;
}

bool is_plain_axis_name(std::string_view name) {
  const auto is_letter = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_' || letter == '.'; };
  return !name.empty() && !absl::ascii_isdigit(name.front()) && std::ranges::all_of(name, is_letter);
}

}  // namespace onnxmill
