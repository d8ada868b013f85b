#include "schema/bodies.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "schema/attributes.h"

namespace onnxmill::schema {
namespace {

/// libonnx divides by a scale of 0 if the input is all zeros. Runtimes take 1 then.
constexpr const char* kDynamicQuantizeLinear = R"(
    zero = Constant <value = float {0}> ()  one = Constant <value = float {1}> ()
    steps = Constant <value = float {255}> ()
    least = ReduceMin <keepdims = 0> (x)  low = Min(least, zero)
    most = ReduceMax <keepdims = 0> (x)  high = Max(most, zero)
    range = Sub(high, low)
    step = Div(range, steps)
    has_range = Greater(range, zero)
    y_scale = Where(has_range, step, one)
    low_steps = Div(low, y_scale)  offset = Neg(low_steps)  whole_offset = Round(offset)
    y_zero_point = Cast <to = 2> (whole_offset)
    y = QuantizeLinear(x, y_scale, y_zero_point))";

/// libonnx fails on a batch of one, and gives NaN for aligned corners on an axis of size 1, which ONNX Runtime puts
/// at 1. Empty unless the number of spatial axes is known.
std::optional<std::string> affine_grid(const Node& node, std::span<const Type> types) {
  const auto has_size = [&](size_t input, size_t axis, int64_t size) {
    const auto& shape = types[input].shape;
    const int64_t* found = shape && axis < shape->size() ? (*shape)[axis].number() : nullptr;
    return found && *found == size;
  };
  const int axes = has_size(0, 1, 2) || has_size(1, 0, 4) ? 2 : has_size(0, 1, 3) || has_size(1, 0, 5) ? 3 : 0;
  if (axes == 0) return std::nullopt;
  const bool aligns_corners = int_attribute(node, "align_corners") != 0;
  const int type = types[0].element == ElementType::Float64 ? 11 : 1;
  // The last column of `theta` is the offset, and the others go with the axes from the innermost on.
  std::string text = fmt::format(
      R"(zero = Constant <value_int = 0> ()  one = Constant <value_int = 1> ()  last = Constant <value_int = -1> ()
         unit = Cast <to = {0}> (one)
         spatial_axes = Constant <value_ints = [1, 2{1}]> ()
         wide_theta = Cast <to = {0}> (theta)
         columns = Unsqueeze(wide_theta, spatial_axes)
         sum0 = Gather <axis = -1> (columns, last))",
      type, axes == 3 ? ", 3" : "");
  for (int axis = 0; axis < axes; ++axis) {
    text += fmt::format(
        R"( index{0} = Constant <value_int = {0}> ()  from_end{0} = Sub(last, index{0})
           count{0} = Gather(size, from_end{0})  length{0} = Cast <to = {2}> (count{0})
           indices{0} = Range(zero, count{0}, one)  steps{0} = Cast <to = {2}> (indices{0})
           gaps{0} = Sub(length{0}, unit)  some_gaps{0} = Max(gaps{0}, unit)
           span{0} = Add(gaps{0}, gaps{0})  middle{0} = Sub(span{0}, some_gaps{0})
           doubled{0} = Add(steps{0}, steps{0})  centered{0} = Sub(doubled{0}, {3}{0})
           positions{0} = Div(centered{0}, {4}{0})
           inner_axes{0} = Constant <value_ints = [{5}]> ()  spread{0} = Unsqueeze(positions{0}, inner_axes{0})
           column{0} = Gather <axis = -1> (columns, index{0})
           term{0} = Mul(spread{0}, column{0})
           sum{1} = Add(sum{0}, term{0}))",
        axis, axis + 1, type, aligns_corners ? "middle" : "gaps", aligns_corners ? "some_gaps" : "length",
        fmt::join(std::views::iota(1, axis + 2), ", "));
  }
  return text + fmt::format(" grid = Cast <to = {}> (sum{})", std::to_underlying(types[0].element), axes);
}

/// libonnx's Elu(x / alpha) * alpha holds only for a positive alpha.
constexpr const char* kCeluOfAnyAlpha = R"(
    alpha_float = Constant <value_float: float = @alpha> ()  alpha = Cast <to = {0}> (alpha_float)
    zero_float = Constant <value_float = 0.0> ()  zero = Cast <to = {0}> (zero_float)
    quotient = Div(X, alpha)  power = Exp(quotient)  scaled = Mul(power, alpha)  curve = Sub(scaled, alpha)
    is_positive = Greater(X, zero)  Y = Where(is_positive, X, curve))";

/// libonnx fails on an empty batch or sequence.
std::string rotary_embedding(const Node& node, const Type& input) {
  const int64_t heads = int_attribute(node, "num_heads");
  const int64_t rotated_size = int_attribute(node, "rotary_embedding_dim");
  const bool is_packed = input.shape ? input.shape->size() == 3 : heads > 0;
  std::string text = fmt::format(
      R"(zero = Constant <value_ints = [0]> ()  one = Constant <value_ints = [1]> ()  two = Constant <value_ints = [2]> ()
         three = Constant <value_ints = [3]> ()  four = Constant <value_ints = [4]> ()
         heads = Constant <value_ints = [{0}]> ()  width = Shape <start = -1> (X)  head_size = {1}
         cut_shape = Concat <axis = 0> (zero, zero, heads, head_size)  x = {2}
         size = {3}  half = Div(size, two))",
      heads, is_packed ? "Div(width, heads)" : "Identity(width)", is_packed ? "Reshape(X, cut_shape)" : "Identity(X)",
      rotated_size > 0 ? fmt::format("Constant <value_ints = [{}]> ()", rotated_size) : "Identity(head_size)");
  for (const std::string_view table : {"cos", "sin"}) {
    text += fmt::format(" {0}_rows = {1}({0}_cache{2})  {0}_all = Unsqueeze({0}_rows, {3})  {0} = {4}({0}_all{5})",
                        table, node.input(3) ? "Gather" : "Identity", node.input(3) ? ", position_ids" : "",
                        is_packed ? "two" : "one", rotated_size > 0 ? "Slice" : "Identity",
                        rotated_size > 0 ? ", zero, half, three" : "");
  }
  const bool interleaves = int_attribute(node, "interleaved") != 0;
  text += interleaves ? " x1 = Slice(x, zero, size, three, two)  x2 = Slice(x, one, size, three, two)"
                      : " x1 = Slice(x, zero, half, three)  x2 = Slice(x, half, size, three)";
  text += R"( x1_cos = Mul(x1, cos)  x2_sin = Mul(x2, sin)  y1 = Sub(x1_cos, x2_sin)
              x1_sin = Mul(x1, sin)  x2_cos = Mul(x2, cos)  y2 = Add(x1_sin, x2_cos))";
  text += interleaves ? R"( even = Unsqueeze(y1, four)  odd = Unsqueeze(y2, four)  pairs = Concat <axis = 4> (even, odd)
                            paired_shape = Concat <axis = 0> (zero, zero, zero, size)
                            rotated = Reshape(pairs, paired_shape))"
                      : " rotated = Concat <axis = 3> (y1, y2)";
  text += rotated_size > 0 ? " rest = Slice(x, size, head_size, three)  y = Concat <axis = 3> (rotated, rest)"
                           : " y = Identity(rotated)";
  return text + (is_packed ? " merged_shape = Concat <axis = 0> (zero, zero, width)  Y = Reshape(y, merged_shape)"
                           : " Y = Identity(y)");
}

/// libonnx takes the variance as E[x²] - E[x]², which cancels badly.
std::string mean_variance_normalization(ElementType type, int opset) {
  const auto mean = [&](std::string_view of) {
    return fmt::format("ReduceMean {}",
                       opset < 18 ? fmt::format("<axes: ints = @axes> ({})", of) : fmt::format("({}, axes)", of));
  };
  return fmt::format(
      R"({0} x = Cast <to = {3}> (X)  mean = {1}  deviation = Sub(x, mean)  square = Mul(deviation, deviation)  variance = {2}
         epsilon_float = Constant <{5}> ()  epsilon = Cast <to = {3}> (epsilon_float)
         spread = Sqrt(variance)  divisor = Add(spread, epsilon)  y = Div(deviation, divisor)
         Y = Cast <to = {4}> (y))",
      opset < 18 ? "" : "axes = Constant <value_ints: ints = @axes> ()", mean("x"), mean("square"),
      std::to_underlying(opset >= 29 && bit_width(type) < 32 ? ElementType::Float32 : type), std::to_underlying(type),
      opset >= 29 ? "value_float: float = @epsilon" : "value = float {1e-9}");
}

}  // namespace

std::optional<std::string> corrected_body(const Node& node, std::span<const Type> types, int opset) {
  switch (node.op()) {
    case Op::AffineGrid: return affine_grid(node, types);
    case Op::Attention: return attention_body(node, types);
    case Op::Celu:
      if (float_attribute(node, "alpha") > 0) return std::nullopt;
      return fmt::format(kCeluOfAnyAlpha, std::to_underlying(types[0].element));
    case Op::DynamicQuantizeLinear: return kDynamicQuantizeLinear;
    case Op::MeanVarianceNormalization: return mean_variance_normalization(types[0].element, opset);
    case Op::RotaryEmbedding: return rotary_embedding(node, types[0]);
    default: return recent_body(node, types);
  }
}

}  // namespace onnxmill::schema
