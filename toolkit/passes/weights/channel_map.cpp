#include "passes/weights/channel_map.h"

#include <algorithm>
#include <cmath>

#include "analysis/constants.h"
#include "ir/numbers.h"
#include "passes/weights/gemm.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

/// Turns the map that adds a constant into the one for `op`, whose operand number `index` that constant is.
ChannelMap map_for(Op op, size_t index, ChannelMap map) {
  for (size_t channel = 0; channel < map.scale.size(); ++channel) {
    double& scale = map.scale[channel];
    double& shift = map.shift[channel];
    if (op == Op::Mul) scale = std::exchange(shift, 0);
    if (op == Op::Div) scale = 1 / std::exchange(shift, 0);
    if (op == Op::Sub) (index == 0 ? scale : shift) *= -1;
  }
  return map;
}

}  // namespace

bool ChannelMap::scales() const {
  return std::ranges::any_of(scale, [](double number) { return number != 1; });
}

bool ChannelMap::shifts() const {
  return std::ranges::any_of(shift, [](double number) { return number != 0; });
}

bool ChannelMap::is_sound() const {
  return all_finite(scale) && all_finite(shift) && !std::ranges::contains(scale, 0.0);
}

bool ChannelMap::may_overflow(ElementType type) const {
  const double limit = type == ElementType::Float16 ? 1 : 0x1p24;
  return std::ranges::any_of(scale, [&](double number) { return std::abs(number) > limit; });
}

std::optional<ChannelMap> compose(const ChannelMap& first, const ChannelMap& second) {
  ChannelMap both = first.is_uniform() ? second : first;
  if (!second.fits(both.axis, both.size())) return std::nullopt;
  for (int64_t channel = 0; channel < both.size(); ++channel) {
    both.scale[channel] = first.scale_at(channel) * second.scale_at(channel);
    both.shift[channel] = (first.shift_at(channel) * second.scale_at(channel)) + second.shift_at(channel);
  }
  return both.is_sound() ? std::optional(std::move(both)) : std::nullopt;
}

std::optional<ChannelMap> as_shift(const Value* value) {
  const auto tensor = constant_of(value);
  if (!tensor || !is_floating(tensor->type()) || tensor->count() == 0 || tensor->count() > kMaxChannels) {
    return std::nullopt;
  }
  int64_t axis = -1;
  if (tensor->count() > 1) {
    const auto found = std::ranges::find(tensor->dims(), tensor->count());
    if (found == tensor->dims().end()) return std::nullopt;
    axis = found - tensor->dims().end();
  }
  auto numbers = to_doubles(*tensor);
  if (!numbers || !all_finite(*numbers)) return std::nullopt;
  return ChannelMap{axis, std::vector<double>(numbers->size(), 1), std::move(*numbers)};
}

std::optional<ChannelArithmetic> match_channel_arithmetic(const Node& node, Rewriter& rewriter) {
  if (!node.is(Op::Mul) && !node.is(Op::Div) && !node.is(Op::Add) && !node.is(Op::Sub)) return std::nullopt;
  const size_t index = is_constant(node.input(1)) || node.is(Op::Div) ? 1 : 0;
  Value* input = node.input(1 - index);
  if (!is_floating_constant(node.input(index))) return std::nullopt;
  auto constant = as_shift(node.input(index));
  if (!constant) return rewriter.decline("the constant is not finite, or varies along several axes");
  if (reads_dequantized(node)) return rewriter.decline(kQuantizedGroup);
  if (rewriter.fact(node.input(index)).rank() > rank_of(input, rewriter).value_or(0))
    return rewriter.decline("the constant may raise the rank");
  ChannelMap map = map_for(node.op(), index, std::move(*constant));
  if (!map.is_sound()) return rewriter.decline("the scale is zero or infinite");
  return ChannelArithmetic{input, std::move(map)};
}

bool keeps_shape(const ChannelArithmetic& arithmetic, Rewriter& rewriter) {
  const ChannelMap& map = arithmetic.map;
  return map.is_uniform() || rewriter.fact(arithmetic.input).dim(map.axis) == Dim(map.size()) ||
         rewriter.decline("the constant may widen its operand");
}

std::optional<int64_t> rank_of(const Value* value, Rewriter& rewriter) {
  if (const auto rank = rewriter.fact(value).rank()) return rank;
  const Node* node = value->producer();
  if (node && (node->is(Op::Conv) || node->is(Op::ConvTranspose))) return rewriter.fact(node->input(1)).rank();
  return node && is_gemm_of_matrices(*node) ? std::optional<int64_t>(2) : std::nullopt;
}

std::optional<Tensor> channel_tensor(ElementType type, std::span<const double> numbers, int64_t axis) {
  Ints dims(-axis, 1);
  if (!dims.empty()) dims.front() = std::ssize(numbers);
  Tensor tensor = tensor_of_doubles(type, std::move(dims), numbers);
  const auto held = to_doubles(tensor);
  return held && all_finite(*held) ? std::optional(std::move(tensor)) : std::nullopt;
}

}  // namespace onnxmill::passes
