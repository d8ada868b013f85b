// Comparisons, and operators on truth values and bits.
#include <cmath>
#include <functional>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

using enum ElementType;

template <class Relation>
Tensor related(const Call& call, const Tensor& a, const Tensor& b) {
  return with_widest(a.type(), [&]<class T>() { return map_as<T>(call, Bool, Relation(), a, b); });
}

template <class Relation>
Data compare(const Call& call) {
  const auto [a, b] = binary_operands(call);
  const bool mirrored = call.op == Op::Greater || call.op == Op::GreaterOrEqual;
  return {mirrored ? related<Relation>(call, b, a) : related<Relation>(call, a, b)};
}

/// Serves truth values too, which are widened to 0 and 1.
template <class Operation>
Data bitwise(const Call& call) {
  const auto [a, b] = binary_operands(call);
  return {map_as<uint64_t>(call, a.type(), Operation(), a, b)};
}

}  // namespace

Data bit_and(const Call& call) { return bitwise<std::bit_and<>>(call); }
Data less(const Call& call) { return compare<std::less<>>(call); }
Data less_or_equal(const Call& call) { return compare<std::less_equal<>>(call); }
Data bit_or(const Call& call) { return bitwise<std::bit_or<>>(call); }
Data bit_xor(const Call& call) { return bitwise<std::bit_xor<>>(call); }

Data equal(const Call& call) {
  const auto [a, b] = binary_operands(call);
  if (a.type() != String) return {related<std::equal_to<>>(call, a, b)};
  const Ints keys = order_keys(call, concatenated(call, {a.reshaped({a.count()}), b.reshaped({b.count()})}, 0));
  return {related<std::equal_to<>>(call, Tensor::of(a.dims(), Dims(keys).first(a.count())),
                                   Tensor::of(b.dims(), Dims(keys).last(b.count())))};
}

Data invert(const Call& call) {
  const Tensor& data = call.tensor(0);
  const uint64_t mask = data.type() == Bool ? 1 : ~uint64_t{0};
  return {map_as<uint64_t>(call, data.type(), std::bit_xor<>(), data, Tensor::scalar(mask))};
}

Data bit_shift(const Call& call) {
  const auto [data, amount] = binary_operands(call);
  const std::string_view direction = call.string_attribute("direction");
  require(direction == "LEFT" || direction == "RIGHT", "the direction is not known");
  const uint64_t width = bit_width(data.type());
  require(call.opset >= 28 || !any_element<uint64_t>(call, amount, [=](uint64_t bits) { return bits >= width; }),
          "a shift is as wide as the type");
  const auto shift = [=, left = direction == "LEFT", is_signed = is_signed_integer(data.type())](uint64_t x,
                                                                                                 uint64_t bits) {
    const uint64_t fill = !left && is_signed && static_cast<int64_t>(x) < 0 ? ~uint64_t{0} : 0;
    if (bits >= width) return fill;
    return left ? x << bits : ((x ^ fill) >> bits) ^ fill;
  };
  return {map_as<uint64_t>(call, data.type(), shift, data, amount)};
}

Data is_nan(const Call& call) {
  return {map_as<double>(call, Bool, [](double x) { return std::isnan(x); }, call.tensor(0))};
}

Data is_inf(const Call& call) {
  const auto test = [negative = call.flag("detect_negative"), positive = call.flag("detect_positive")](double x) {
    return std::isinf(x) && (x < 0 ? negative : positive);
  };
  return {map_as<double>(call, Bool, test, call.tensor(0))};
}

}  // namespace onnxmill::eval::kernels
