#include "runtime/input_values.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "analysis/constants.h"
#include "ir/conversion.h"
#include "ir/numbers.h"
#include "runtime/ports.h"
#include "runtime/tensors.h"
#include "support/hash.h"
#include "support/text.h"

namespace onnxmill::runtime {
namespace {

bool passes_elements_on(Op op) {
  using enum Op;
  return op == Cast || op == Identity || op == Reshape || op == Flatten || op == Squeeze || op == Unsqueeze ||
         op == Transpose || op == Expand || op == Slice || op == Tile || op == Concat;
}

/// How many entries a Gather can choose from, if they are weights.
std::optional<int64_t> table_size(const Node& gather) {
  const Value* table = gather.input(0);
  const Node* producer = table ? table->producer() : nullptr;
  if (producer && (producer->is(Op::DequantizeLinear) || producer->is(Op::Cast))) table = producer->input(0);
  const auto weights = table && table->initializer() ? *table->initializer() : constant_of(table);
  if (!weights) return std::nullopt;
  const Attribute* attribute = gather.attribute("axis");
  int64_t axis = attribute && attribute->get<int64_t>() ? *attribute->get<int64_t>() : 0;
  if (axis < 0) axis += weights->rank();
  return axis >= 0 && axis < weights->rank() ? std::optional(weights->dims()[axis]) : std::nullopt;
}

/// The indices that are valid in every table that the input selects from.
std::optional<Range> index_range(const Value& input) {
  std::optional<int64_t> smallest;
  std::vector<const Value*> pending{&input};
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || !seen.insert(value).second) continue;
    for (const auto& [node, slot] : value->uses()) {
      if (slot == 0 && passes_elements_on(node->op())) pending.push_back(node->output());
      if (slot != 1 || !node->is(Op::Gather)) continue;
      if (const auto size = table_size(*node)) smallest = std::min(*size, smallest.value_or(*size));
    }
  }
  if (!smallest || *smallest == 0) return std::nullopt;
  return Range{0, static_cast<double>(*smallest - 1)};
}

/// Draws the values of one input in one sample.
struct Source {
  Hasher seed;
  Range range;
  bool is_mask = false;
  size_t sample = 0;

  double number(ElementType type, const Ints& dims, size_t index) const {
    if (is_mask && !dims.empty()) {
      // Every other row ends in padding. None is all padding, which leaves attention with nothing to attend to.
      const auto length = static_cast<size_t>(dims.back());
      const size_t padding = ((index / length) + sample) % 2 == 1 ? length / 3 : 0;
      return index % length < length - padding ? 1 : 0;
    }
    // A lone flag usually selects a branch, and both should be seen.
    const bool is_flag = type == ElementType::Bool && range.low != range.high && element_count(dims) == 1;
    if (is_flag && sample < 2) return sample == 0 ? 1 : 0;
    const double unit = std::ldexp(static_cast<double>(Hasher(seed).add(index).digest() >> 11U), -53);
    if (is_floating(type)) return std::lerp(range.low, range.high, unit);
    return std::min(std::floor(std::lerp(std::ceil(range.low), range.high + 1, unit)), std::floor(range.high));
  }

  Datum tensor(ElementType type, const Ints& dims) const {
    std::vector<double> numbers(element_count(dims).value_or(0));
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = number(type, dims, i);
    return tensor_holding(type, dims, numbers);
  }

  static Datum tensor_holding(ElementType type, const Ints& dims, const std::vector<double>& numbers) {
    if (is_real_number(type)) return to_datum(tensor_of_doubles(type, dims, numbers));
    // The runtime computes with no other type but strings. Digits suit the operators that parse them too.
    if (type != ElementType::String) return {};
    Datum datum{.kind = Datum::Kind::Tensor, .element = type, .dims = dims};
    for (const double value : numbers) datum.strings.push_back(std::to_string(static_cast<int64_t>(value)));
    return datum;
  }

  Source branch(int index) const { return {Hasher(seed).add(index), range, is_mask, sample}; }

  Datum datum(const Type& type, const Ints& dims) const {
    if (!type.inner) return tensor(type.element, dims);
    if (type.kind == Type::Kind::Optional) return datum(*type.inner, dims);
    if (type.kind == Type::Kind::Map) {
      return {.kind = Datum::Kind::Map,
              .items = {tensor_holding(type.element, {3}, {0, 1, 2}), tensor(type.inner->element, {3})}};
    }
    Datum sequence{.kind = Datum::Kind::Sequence};
    for (int i = 0; i < 3; ++i) sequence.items.push_back(branch(i).datum(*type.inner, dims));
    return sequence;
  }
};

Range default_range(ElementType type, Range integer_guess, size_t sample) {
  // Some samples are positive throughout, or logarithms and roots would leave only NaN to compare.
  if (is_floating(type)) return sample % 3 == 2 ? Range{0.05, 1} : Range{-2, 2};
  return type == ElementType::Bool ? Range{0, 1} : integer_guess;
}

std::optional<Range> known_range(const Port& input, const InputSettings& settings) {
  if (const auto given = settings.ranges.find(input.value->name); given != settings.ranges.end()) return given->second;
  const ElementType type = innermost(input.declaration.type).element;
  if (const auto indices = index_range(*input.value)) return indices;
  // Bytes are pixels or quantized numbers.
  if (type == ElementType::UInt8) return Range{0, 255};
  if (type == ElementType::Int8) return Range{-128, 127};
  return std::nullopt;
}

}  // namespace

InputValues::InputValues(const Graph& graph, const InputSettings& settings) : seed_(settings.seed) {
  for (const Port* input : required_inputs(graph)) {
    const std::string& name = input->value->name;
    const bool is_mask = lower_case(name).contains("mask") && !settings.ranges.contains(name);
    inputs_.push_back({input, known_range(*input, settings), is_mask});
  }
}

std::vector<Range> InputValues::integer_guesses() const {
  const auto needs_guess = [](const Input& input) {
    return !input.range && !input.is_mask && is_integer(innermost(input.port->declaration.type).element);
  };
  // Zero comes last: it is the surest index, but no divisor, length or count.
  if (std::ranges::any_of(inputs_, needs_guess)) return {{1, 4}, {1, 1}, {0, 0}};
  return {{1, 4}};
}

Data InputValues::generate(const std::vector<Ints>& shapes, Range integer_guess, size_t sample) const {
  Data data;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto& [port, range, is_mask] = inputs_[i];
    const Type& type = port->declaration.type;
    const Source source{.seed = Hasher().add(seed_).add(port->value->name).add(sample),
                        .range = range.value_or(default_range(innermost(type).element, integer_guess, sample)),
                        .is_mask = is_mask,
                        .sample = sample};
    data[port->value->name] = source.datum(type, shapes[i]);
  }
  return data;
}

}  // namespace onnxmill::runtime
