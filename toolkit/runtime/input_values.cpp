#include "runtime/input_values.h"

#include <algorithm>
#include <cmath>

#include "ir/conversion.h"
#include "ir/numbers.h"
#include "runtime/ports.h"
#include "runtime/tensors.h"
#include "support/hash.h"

namespace onnxmill::runtime {
namespace {

using Mask = InputRole::Mask;

/// Draws the values of one input in one sample.
struct Source {
  Hasher seed;
  InputRange range;
  Mask mask = Mask::None;
  Filling filling = Filling::Ordinary;
  size_t sample = 0;

  bool mask_keeps(size_t row, size_t column, size_t length) const {
    if (filling == Filling::MaskedRow) return row != 0;
    if (filling == Filling::LeftPadded) return row % 2 == 1 || column >= (length + 1) / 3;
    return (row + sample) % 2 == 0 || column < length - (length / 3);
  }

  double number(ElementType type, const Ints& dims, size_t index) const {
    const size_t length = dims.empty() ? 1 : dims.back();
    if (mask != Mask::None && !dims.empty()) {
      const bool keeps = mask_keeps(index / length, index % length, length);
      if (mask == Mask::Flags) return keeps ? 1 : 0;
      return keeps ? 0 : -number_format(type).value_or(NumberFormat()).largest;
    }
    if (filling == Filling::Zeros) return 0;
    // A lone flag usually selects a branch, and both should be seen.
    const bool is_flag = type == ElementType::Bool && range.low != range.high && element_count(dims) == 1;
    if (is_flag && sample < 2) return sample == 0 ? 1 : 0;
    const size_t draw = filling == Filling::FlatRows ? index / length : index;
    const double unit = std::ldexp(static_cast<double>(Hasher(seed).add(draw).digest() >> 11U), -53);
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

  Datum datum(const Type& type, const Ints& dims) const {
    if (!type.inner) return tensor(type.element, dims);
    if (type.kind == Type::Kind::Optional) return datum(*type.inner, dims);
    if (type.kind == Type::Kind::Map) {
      return {.kind = Datum::Kind::Map,
              .items = {tensor_holding(type.element, {3}, {0, 1, 2}), tensor(type.inner->element, {3})}};
    }
    Datum sequence{.kind = Datum::Kind::Sequence};
    for (int i = 0; i < 3; ++i) {
      Source item = *this;
      item.seed.add(i);
      sequence.items.push_back(item.datum(*type.inner, dims));
    }
    return sequence;
  }
};

bool hides_positions(Filling filling) { return filling == Filling::LeftPadded || filling == Filling::MaskedRow; }
bool keeps_values(Filling filling) { return filling == Filling::Ordinary || hides_positions(filling); }

ElementType element_of(const InputRole& role) { return innermost(role.port->declaration.type).element; }

/// Indices, and narrow integers, which are pixels or quantized numbers, can take every value of this range.
std::optional<InputRange> whole_range(const InputRole& role) {
  if (role.indices) return role.indices;
  const auto format = number_format(element_of(role));
  if (!format || is_floating(element_of(role)) || bit_width(element_of(role)) > 8) return std::nullopt;
  return InputRange{format->has_negatives ? -format->largest - 1 : 0, format->largest};
}

/// For an input whose range the user has left open.
void suit_to_role(Source& source, const InputRole& role, const InputRecipe& recipe, int64_t count) {
  const ElementType type = element_of(role);
  const bool hides = hides_positions(recipe.filling);
  source.mask = role.mask == Mask::None && type == ElementType::Bool && count > 1 && hides ? Mask::Flags : role.mask;
  if (const auto whole = whole_range(role)) {
    source.range = *whole;
    source.filling = recipe.filling;
  } else if (!is_floating(type)) {
    const bool meets_test = role.tested_for && count == 1 && recipe.sample % 2 == 0;
    source.range = meets_test ? InputRange{*role.tested_for, *role.tested_for} : recipe.integers;
    if (hides) source.filling = recipe.filling;
  } else if (role.steers_work && count <= 4) {
    // A few such numbers are rates or scales, of which one near zero or far from 1 can make a run endless.
    source.range = {0.5, 1.5};
  } else {
    // Some samples are positive throughout, or logarithms and roots would leave only NaN to compare.
    const bool is_large = recipe.filling == Filling::Large && !role.steers_work;
    const InputRange usual =
        recipe.only_positive || (recipe.sample % 3 == 2 && !is_large) ? InputRange{0.05, 1} : InputRange{-2, 2};
    double gain = is_large ? recipe.gain : 1;
    if (role.steers_work) gain = 0.125;  // Such as the style of a voice, which can make it speak for minutes.
    source.range = {usual.low * gain, usual.high * gain};
    source.filling = recipe.filling;
  }
}

}  // namespace

InputValues::InputValues(const Graph& graph, const InputSettings& settings)
    : roles_(input_roles(graph)), settings_(settings) {}

std::optional<InputRange> InputValues::given_range(const InputRole& role) const {
  const auto given = settings_.ranges.find(role.port->value->name);
  return given == settings_.ranges.end() ? std::nullopt : std::optional(given->second);
}

std::vector<InputRange> InputValues::integer_guesses() const {
  const auto needs_guess = [&](const InputRole& role) {
    return !given_range(role) && !whole_range(role) && role.mask == Mask::None && is_integer(element_of(role));
  };
  // Zero comes last: it is the surest index, but no divisor, length or count.
  if (std::ranges::any_of(roles_, needs_guess)) return {{1, 4}, {1, 1}, {0, 0}};
  return {{1, 4}};
}

Data InputValues::generate(const InputRecipe& recipe) const {
  Data data;
  for (size_t i = 0; i < roles_.size(); ++i) {
    const Port& port = *roles_[i].port;
    Source source{.seed = Hasher().add(settings_.seed).add(port.value->name).add(recipe.sample),
                  .sample = recipe.sample};
    const auto cache = recipe.caches.find(port.value->name);
    if (const auto given = given_range(roles_[i])) {
      source.range = *given;
    } else if (cache != recipe.caches.end() && cache->second.dims == recipe.shapes[i] && keeps_values(recipe.filling)) {
      data.insert(*cache);
      continue;
    } else {
      suit_to_role(source, roles_[i], recipe, element_count(recipe.shapes[i]).value_or(0));
    }
    data[port.value->name] = source.datum(port.declaration.type, recipe.shapes[i]);
  }
  return data;
}

}  // namespace onnxmill::runtime
