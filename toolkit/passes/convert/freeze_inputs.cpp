//   before: g (float[N] x, bool flag) => (float[N] y)        with values: {flag: true}
//   after:  g (float[N] x) => (float[N] y) <bool flag = {1}>
//
// Fails for an unknown input, and for a value that its type or shape does not hold.
#include "passes/convert/freeze_inputs.h"

#include <algorithm>

#include "ir/numbers.h"
#include "passes/convert/lookup.h"
#include "passes/pass.h"
#include "support/error.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::passes {
namespace {

constexpr int64_t kMaxFrozenElements = int64_t{1} << 24;

double element_from(const std::string& word, const Value& input, ElementType type) {
  std::optional<double> number = parse_number(word);
  if (type == ElementType::Bool) number = parse_flag(word).transform([](bool flag) { return flag ? 1.0 : 0.0; });
  const auto format = number_format(type);
  if (!format)
    throw ModelError("input \"{}\" holds {}, and only numbers and bools can be frozen", input.name, name_of(type));
  const bool fits = number && (is_floating(type) ? std::isinf(*number) || std::abs(*number) <= format->largest
                                                 : std::abs(*number) < kExactIntegers &&
                                                       all_equal(scalar_of(type, *number), *number));
  if (!fits)
    throw ModelError(R"(input "{}" holds {}, and "{}" is not a value of that type)", input.name, name_of(type), word);
  return *number;
}

/// One number fills a fixed shape. A list fills it in order, and gives the size of one dynamic axis.
Tensor frozen_tensor(const Port& port, const std::string& text) {
  const Type& type = port.declaration.type;
  if (type.kind != Type::Kind::Tensor)
    throw ModelError("input \"{}\" is {}, not a tensor", port.value->name, to_string(type));
  std::vector<double> numbers;
  for (const std::string& word : split(text, ',')) numbers.push_back(element_from(word, *port.value, type.element));
  Ints dims;
  for (const Extent& extent : type.shape.value_or(Shape(numbers.size() == 1 ? 0 : 1)))
    dims.push_back(extent.number() ? std::max<int64_t>(*extent.number(), -1) : -1);
  if (const auto open = std::ranges::find(dims, -1); open != dims.end() && std::ranges::count(dims, -1) == 1) {
    *open = 1;
    *open = std::ssize(numbers) / std::max<int64_t>(1, element_count(dims).value_or(1));
    if (element_count(dims) != std::ssize(numbers)) *open = -1;
  }
  const int64_t count = element_count(dims).value_or(-1);
  if (count < 0 || count > kMaxFrozenElements || (numbers.size() != 1 && count != std::ssize(numbers))) {
    throw ModelError("input \"{}\" is {}, which {} cannot fill; fix its shape first", port.value->name, to_string(type),
                     format_count(numbers.size(), "value"));
  }
  numbers.resize(static_cast<size_t>(count), numbers.empty() ? 0 : numbers.front());
  return tensor_of_doubles(type.element, dims, numbers);
}

}  // namespace

void freeze_named_inputs(const TextMap& values, Rewriter& rewriter) {
  const ValueLookup inputs("input", rewriter.model().graph().inputs());
  std::vector<const Value*> frozen;
  for (const auto& [name, text] : values) {
    Value& input = inputs.get(name);
    Rewriter::set_initializer(input, frozen_tensor(*port_of(input), text));
    frozen.push_back(&input);
  }
  rewriter.freeze_inputs([&](const Value& input) { return std::ranges::contains(frozen, &input); });
}

PassRecord freeze_inputs() {
  return {
      .summary = "Replaces inputs by constants.",
      .details =
          "It is for switches and settings, such as `use_cache_branch` or a sample rate. One number fills the whole "
          "input, and a list fills it in order. Put the default pipeline after it, to drop the branches that are now "
          "decided. Verification gives the original the same values.",
      .effects = {.shapes = true},
      .options = {{.name = "values",
                   .type = OptionType::Map,
                   .summary = "The value by input, such as `{use_cache_branch: true}`.",
                   .required = true}},
      .example = "g (float[N] x, float gain) => (float[N] y) { y = Mul(x, gain) }",
      .example_options = "{values: {gain: 2}}",
      .create = [](const Options& options) -> Pass {
        return [values = options.get<TextMap>("values")](PassContext& context) {
          freeze_named_inputs(values, context.rewriter());
          context.count_changes(values.size());
        };
      },
      .frozen_inputs = [](const Options& options) { return options.get<TextMap>("values"); },
  };
}

}  // namespace onnxmill::passes
