// Linear quantization, and products of quantized operands.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/kernel.h"
#include "eval/linear.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

using enum ElementType;

bool is_zero(const Call& call, const Tensor& tensor) {
  return !any_element<double>(call, tensor, [](double x) { return x != 0; });
}

/// A scale or zero point for the whole tensor, for each index of an axis or for each block, made to broadcast.
Tensor spread(const Call& call, const Tensor& parameter) {
  const Tensor& data = call.tensor(0);
  const int64_t block = call.int_attribute("block_size");
  if (block == 0 && parameter.count() == 1 && parameter.rank() <= 1) return parameter.reshaped({});
  require(call.opset >= 13 && block >= 0, "the scale must be a scalar");
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  const int64_t length = data.dims()[axis];
  if (block == 0) {
    require(parameter.dims() == Ints{length}, "the scale does not match the axis");
    return aligned_to_axis(parameter, axis, data.rank());
  }
  require(parameter.dims() == with_dim(data.dims(), axis, divide_up(length, block)),
          "the scale does not match the blocks");
  call.budget.allocate_numbers(length);
  Ints blocks = first_integers(length);
  for (int64_t& index : blocks) index /= block;
  return gathered(call, parameter, axis, std::move(blocks), Ints{length});
}

Tensor zero_point_of(const Call& call, ElementType quantized) {
  if (!call.has(2)) return Tensor::scalar(0.0F);
  const Tensor& zero_point = call.tensor(2);
  require(zero_point.type() == quantized && zero_point.count() == call.tensor(1).count(),
          "the zero point does not match the scale or the type");
  require((is_integer(quantized) && quantized != Int32) || is_zero(call, zero_point),
          "runtimes ignore such a zero point");
  return spread(call, zero_point);
}

/// Rounds, shifts and saturates.
Tensor to_integers(const Call& call, const Tensor& values, const Tensor& zero_point, ElementType type) {
  const auto lowest = static_cast<double>(lowest_of(type));
  const auto highest = static_cast<double>(highest_of(type));
  const auto quantize = [=](double x, double zero) { return std::clamp(std::nearbyint(x) + zero, lowest, highest); };
  return map_as<double>(call, type, quantize, values, zero_point);
}

/// A parameter of a quantized product: one number, or if `axis` is not negative, one for each index of that axis.
Tensor parameter(const Call& call, size_t input, Dims dims = {}, int64_t axis = -1) {
  if (!call.has(input)) return Tensor::scalar(0.0F);
  const Tensor& values = call.tensor(input);
  require(!is_floating(values.type()) || values.type() == Float32, "runtimes differ on the precision to scale in");
  if (values.count() == 1) return values.reshaped({});
  require(axis >= 0 && values.dims() == Ints{dims[axis]}, "the scale does not match the axis");
  return aligned_to_axis(values, axis, std::ssize(dims));
}

/// The sums of products of the two operands less their zero points, which doubles hold exactly.
Tensor integer_product(const Call& call, size_t a, size_t a_zero, size_t b, size_t b_zero) {
  const auto shifted = [&](size_t input, size_t zero, int64_t axis) {
    const Tensor& values = call.tensor(input);
    require(is_integer(values.type()), "the element type is not supported");
    return map_as<float>(call, Float32, std::minus<>(), values, parameter(call, zero, values.dims(), axis));
  };
  const int64_t b_rank = call.tensor(b).rank();
  const bool is_conv = call.op == Op::ConvInteger || call.op == Op::QLinearConv;
  const Tensor sums = call.loaded(
      is_conv ? convolved(call, Float64, shifted(a, a_zero, -1), shifted(b, b_zero, b_rank > 0 ? 0 : -1),
                          call.named_input("B"))
              : multiplied(call, Float64, shifted(a, a_zero, -1), shifted(b, b_zero, b_rank > 1 ? b_rank - 1 : -1)));
  require(!any_element<double>(call, sums, [](double x) { return std::fabs(x) >= 0x1p31; }), "an integer overflows");
  return sums;
}

}  // namespace

Data quantize_linear(const Call& call) {
  const ElementType type = call.type_attribute("output_dtype", call.has(2) ? call.tensor(2).type() : UInt8);
  const Tensor scale = spread(call, call.tensor(1));
  const Tensor zero_point = zero_point_of(call, type);
  const auto quantized = [&](ElementType precision) {
    const Tensor quotients = map_as<float>(call, precision, std::divides<>(), call.tensor(0), scale);
    require(is_integer(type) ? !has_nan(call, quotients) : all_finite(call, quotients),
            "runtimes differ on quantizing NaN and infinity");
    if (is_integer(type)) return to_integers(call, quotients, zero_point, type);
    return converted(call, quotients, type, {.saturate = call.flag("saturate", true)});
  };
  const ElementType precision = call.type_attribute("precision", scale.type());
  require(precision == Float32 || precision == Float16 || precision == BFloat16, "the precision is not supported");
  const Tensor result = quantized(precision);
  require(precision == Float32 || result.identical_to(quantized(Float32)),
          "runtimes differ on the precision to divide in");
  return {result};
}

Data dequantize_linear(const Call& call) {
  const Tensor& data = call.tensor(0);
  const ElementType type = call.type_attribute("output_dtype", call.tensor(1).type());
  return {map_as<float>(
      call, type, [](float x, float zero, float scale) { return (x - zero) * scale; }, data,
      zero_point_of(call, data.type()), spread(call, call.tensor(1)))};
}

Data exact_product(const Call& call) { return {converted(call, integer_product(call, 0, 2, 1, 3), Int32)}; }

Data requantized_product(const Call& call) {
  const Tensor sums = integer_product(call, 0, 2, 3, 5);
  const ElementType type = call.tensor(7).type();
  require(is_integer(type), "the element type is not supported");
  const int64_t last_axis = call.tensor(3).rank() > 1 ? sums.rank() - 1 : -1;
  const Tensor b_scale = parameter(call, 4, sums.dims(), call.op == Op::QLinearConv ? 1 : last_axis);
  const auto rescale = [](double sum, double a, double b, double result) { return sum * a * b / result; };
  const Tensor scaled = map_as<double>(call, Float64, rescale, sums, parameter(call, 1), b_scale, parameter(call, 6));
  // Runtimes scale in float, and in more than one order.
  const auto is_in_doubt = [](double x) {
    return !std::isfinite(x) || (std::fabs(x) < 512 && std::fabs(x - std::floor(x) - 0.5) <= std::fabs(x) * 0x1p-21);
  };
  require(!any_element<double>(call, scaled, is_in_doubt), "a result lies halfway between two integers");
  return {to_integers(call, scaled, parameter(call, 7), type)};
}

}  // namespace onnxmill::eval::kernels
