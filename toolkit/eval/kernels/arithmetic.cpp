// Elementwise arithmetic on two or more operands. Integers wrap.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <ranges>
#include <utility>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/kernel.h"
#include "ir/numbers.h"

namespace onnxmill::eval::kernels {
namespace {

/// A float has more than twice the digits of the narrower types, so rounding to it first changes none of their sums,
/// products or quotients.
template <class Operation>
Tensor map_floats(const Call& call, const Tensor& a, const Tensor& b) {
  if (a.type() == ElementType::Float64) return map_as<double>(call, a.type(), Operation(), a, b);
  return map_as<float>(call, a.type(), Operation(), a, b);
}

template <class Operation>
Data ring_operation(const Call& call) {
  const auto [a, b] = binary_operands(call);
  return {is_floating(a.type()) ? map_floats<Operation>(call, a, b)
                                : map_as<uint64_t>(call, a.type(), Operation(), a, b)};
}

bool contains(const Call& call, const Tensor& integers, int64_t wanted) {
  return any_element<int64_t>(call, integers, [=](int64_t x) { return x == wanted; });
}

template <class Operation>
Tensor divide_integers(const Call& call, const Tensor& a, const Tensor& b, Operation operation) {
  require(!contains(call, b, 0), "an integer is divided by zero");
  if (!is_signed_integer(a.type())) return map_as<uint64_t>(call, a.type(), operation, a, b);
  require(!contains(call, b, -1) || !contains(call, a, lowest_of(a.type())), "the lowest integer may be divided by -1");
  return map_as<int64_t>(call, a.type(), operation, a, b);
}

/// Combines any number of operands from left to right.
template <class T, class Combine>
Tensor fold_operands(const Call& call, std::vector<Tensor> operands, ElementType type, Combine combine) {
  Ints dims;
  for (const Tensor& operand : operands) {
    require(call.opset >= 8 || call.op == Op::Clip || operand.dims() == operands[0].dims(), "the shapes do not match");
    dims = broadcast_dims(dims, operand.dims());
  }
  // All are read at once, and one weight may be named any number of times.
  for (const Tensor& further : operands | std::views::drop(2)) {
    call.budget.allocate(static_cast<double>(further.byte_size()));
    call.budget.spend(static_cast<double>(product(dims)));
  }
  const auto run = [=](std::span<const void* const> in, void* out, size_t count) {
    auto* result = static_cast<T*>(out);
    std::copy_n(static_cast<const T*>(in[0]), count, result);
    for (const void* operand : in.subspan(1)) {
      for (size_t i = 0; i < count; ++i) result[i] = combine(result[i], static_cast<const T*>(operand)[i]);
    }
  };
  return map_chunks(call, type, std::move(operands), {element_type_of<T>(), element_type_of<T>(), run});
}

/// NaN wins.
Tensor extreme(const Call& call, const std::vector<Tensor>& operands, bool largest) {
  const ElementType type = operands.front().type();
  return with_widest(type, [&]<class T>() {
    return fold_operands<T>(call, operands, type,
                            [=](T a, T b) { return std::isnan(b) || (largest ? a < b : b < a) ? b : a; });
  });
}

}  // namespace

Data plus(const Call& call) { return ring_operation<std::plus<>>(call); }
Data times(const Call& call) { return ring_operation<std::multiplies<>>(call); }
Data minus(const Call& call) { return ring_operation<std::minus<>>(call); }

Data div(const Call& call) {
  const auto [a, b] = binary_operands(call);
  return {is_floating(a.type()) ? map_floats<std::divides<>>(call, a, b) : divide_integers(call, a, b, std::divides())};
}

Data mod(const Call& call) {
  const auto [a, b] = binary_operands(call);
  const bool truncating = call.flag("fmod");
  if (is_floating(a.type())) {
    require(truncating || call.opset >= 28, "floating operands need fmod");
    const auto remainder = [=](double x, double y) {
      const double rest = std::fmod(x, y);
      if (truncating) return rest;
      return rest != 0 && (rest < 0) != (y < 0) ? rest + y : std::copysign(rest, y);
    };
    return {map_as<double>(call, a.type(), remainder, a, b)};
  }
  require(!truncating || (fits_double(call, a) && fits_double(call, b)), "ONNX Runtime rounds such integers in fmod");
  return {divide_integers(call, a, b, [=]<class T>(T x, T y) {
    const T rest = x % y;
    return !truncating && rest != 0 && (rest > 0) != (y > 0) ? rest + y : rest;
  })};
}

Data pow(const Call& call) {
  const auto [base, exponent] = binary_operands(call);
  require(fits_double(call, base) && fits_double(call, exponent), "runtimes round such integers in Pow");
  const auto power = [](double x, double y) { return std::pow(x, y); };
  if (is_floating(base.type())) return {map_as<double>(call, base.type(), power, base, exponent)};
  // Within these bounds a double is exact, and outside them runtimes differ.
  const Tensor powers = call.loaded(map_as<double>(call, ElementType::Float64, power, base, exponent));
  const double end = std::min(kExactIntegers, static_cast<double>(highest_of(base.type())) + 1);
  require(!any_element<double>(call, powers, [=](double x) { return std::trunc(x) != x || std::fabs(x) >= end; }),
          "a power is a fraction or too large");
  return {converted(call, powers, base.type())};
}

Data max_or_min(const Call& call) { return {extreme(call, call.tensors(), call.op == Op::Max)}; }

Data sum_or_mean(const Call& call) {
  const ElementType type = call.tensor(0).type();
  if (call.op == Op::Sum) return {fold_operands<double>(call, call.tensors(), type, std::plus())};
  const Tensor sum = fold_operands<double>(call, call.tensors(), ElementType::Float64, std::plus());
  return {map_as<double>(call, type, std::divides(), sum, Tensor::scalar(static_cast<double>(call.inputs.size())))};
}

Data clip(const Call& call) {
  Tensor result = call.tensor(0);
  for (const bool lower : {true, false}) {
    const std::string_view name = lower ? "min" : "max";
    const Tensor* input = call.named_input(name);
    if (!input && !call.attribute(name)) {
      const double infinity = (lower ? -1 : 1) * std::numeric_limits<double>::infinity();
      require(
          !is_floating(result.type()) || !any_element<double>(call, result, [=](double x) { return x == infinity; }),
          "runtimes differ on whether an omitted bound clips infinity");
      continue;
    }
    const Tensor bound = input ? *input : Tensor::scalar(call.float_attribute(name));
    require(bound.count() == 1 && !has_nan(call, bound), "a bound must be one number");
    result = extreme(call, {result, bound.reshaped({})}, lower);
  }
  return {result};
}

Data prelu(const Call& call) {
  const Tensor& data = call.tensor(0);
  Tensor slope = call.tensor(1);
  if (call.opset < 7 && slope.count() != 1 && slope.dims() != data.dims()) {
    require(slope.rank() == 1, "the slope must have one entry for each channel");
    slope = aligned_to_axis(slope, 1, data.rank());
  }
  require(broadcast_dims(data.dims(), slope.dims()) == data.dims(), "the shapes do not broadcast");
  if (is_floating(data.type())) {
    require(all_finite(call, slope), "runtimes differ on zero times such a slope");
    return {map_as<double>(call, data.type(), [](double x, double s) { return x < 0 ? x * s : x; }, data, slope)};
  }
  if (!is_signed_integer(data.type())) return {data};
  const auto scale_negative = [](uint64_t x, uint64_t s) { return static_cast<int64_t>(x) < 0 ? x * s : x; };
  return {map_as<uint64_t>(call, data.type(), scale_negative, data, slope)};
}

}  // namespace onnxmill::eval::kernels
