// Changes of element type.
#include <charconv>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"

namespace onnxmill::eval::kernels {
namespace {

using enum ElementType;

Narrowing narrowing_of(const Call& call) {
  const std::string_view mode = call.string_attribute("round_mode", "up");
  require(mode == "up" || mode == "down" || mode == "nearest", "the mode is not known");
  using enum Narrowing::Rounding;
  return {.saturate = call.flag("saturate", true), .rounding = mode == "up" ? Up : (mode == "down" ? Down : Nearest)};
}

/// Picks out the numbers for which a cast has no agreed result. Empty if there are none.
std::function<bool(double)> undefined_numbers(const Call& call, ElementType from, ElementType to) {
  if (to == Float8E8M0) return [](double x) { return std::signbit(x) && !std::isnan(x); };
  if (!is_floating(from)) return nullptr;
  if (is_floating(to) && bit_width(to) < 8) return [](double x) { return std::isnan(x); };
  if ((to == Float8E4M3FNUZ || to == Float8E5M2FNUZ) && call.opset < 24 && call.flag("saturate")) {
    return [](double x) { return std::isinf(x); };
  }
  if (!is_integer(to)) return nullptr;
  const double end = std::ldexp(1.0, number_format(to)->digits);
  // Some runtimes round to packed integers, and others truncate.
  return [end, lowest = static_cast<double>(lowest_of(to)), is_packed = bit_width(to) < 8](double x) {
    return !(std::trunc(x) >= lowest && x < end) || (is_packed && std::trunc(x) != x);
  };
}

template <class T>
Tensor parsed(const Tensor& text) {
  std::vector<T> values(text.count());
  for (size_t i = 0; i < values.size(); ++i) {
    std::string_view digits = text.strings()[i];
    if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
    const auto [end, error] =
        std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), values[i]);
    require(error == std::errc() && end == std::to_address(digits.end()), "a string is not a plain number");
  }
  return Tensor::of<T>(text.dims(), values);
}

Tensor from_strings(const Call& call, const Tensor& text, ElementType to) {
  require(bit_width(to) >= 16 || (is_integer(to) && bit_width(to) == 8), "the cast from strings is not defined");
  return converted(call, with_widest(to, [&]<class T>() { return parsed<T>(text); }), to);
}

Tensor to_strings(const Call& call, const Tensor& numbers) {
  require(is_integer(numbers.type()) && bit_width(numbers.type()) >= 8, "the standard does not fix how to print it");
  call.budget.allocate(static_cast<double>(numbers.count()) * sizeof(std::string));
  std::vector<std::string> strings;
  for (const int64_t value : call.ints(numbers)) strings.push_back(std::to_string(value));
  return Tensor::from_strings(numbers.dims(), std::move(strings));
}

}  // namespace

Data cast(const Call& call) {
  const Tensor& data = call.tensor(0);
  const ElementType to = call.op == Op::CastLike ? call.tensor(1).type() : call.type_attribute("to");
  if (data.type() == to) return {data};
  if (data.type() == String) return {from_strings(call, data, to)};
  if (to == String) return {to_strings(call, data)};
  if (const auto undefined = undefined_numbers(call, data.type(), to)) {
    require(!any_element(call, data, undefined), "the cast of an element is not defined");
  }
  return {converted(call, data, to, narrowing_of(call))};
}

Data bit_cast(const Call& call) {
  const Tensor& data = call.tensor(0);
  const ElementType to = call.type_attribute("to");
  require(bit_width(to) == bit_width(data.type()), "the types differ in width");
  const Tensor result = defer(call, to, data.dims(), {&data, 1}, [data](std::span<std::byte> bytes) {
    std::memcpy(bytes.data(), data.bytes().data(), bytes.size());
  });
  if (to == Bool) {
    const Tensor codes = call.loaded(result);
    for (const std::byte code : codes.bytes()) require(code <= std::byte{1}, "a byte is neither true nor false");
  }
  return {result};
}

}  // namespace onnxmill::eval::kernels
