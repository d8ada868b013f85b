#include "passes/composites/normalization.h"

#include <algorithm>

#include "analysis/constants.h"
#include "ir/numbers.h"
#include "passes/composites/arithmetic.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// A scale of ones that is longer than this is made only where a real scale is about to take its place.
constexpr int64_t kMaxOnes = 8192;

Value* radicand(const Value* value) {
  const Node* root = sole_producer(value, Op::Sqrt);
  return root ? root->input(0) : nullptr;
}

/// The `v` of `1 / sqrt(v)`, or null.
Value* inverse_radicand(const Value* value, Rewriter& rewriter) {
  if (const Node* reciprocal = sole_producer(value, Op::Reciprocal)) return radicand(reciprocal->input(0));
  if (const Node* div = sole_producer(value, Op::Div)) {
    const Value* one = div->input(0);
    if (single_number(one) != 1 || rewriter.fact(one).rank() > rewriter.fact(div->input(1)).rank().value_or(1)) {
      return nullptr;
    }
    return radicand(div->input(1));
  }
  const auto power = with_number(value, Op::Pow, rewriter);
  return power && power->number == -0.5 ? power->operand : nullptr;
}

/// The `x` of `x^2`, or null.
const Value* squared_operand(const Value* value, Rewriter& rewriter) {
  if (const Node* mul = producer(value, Op::Mul)) return mul->input(0) == mul->input(1) ? mul->input(0) : nullptr;
  const Node* pow = producer(value, Op::Pow);
  const auto power = pow ? with_number(*pow, rewriter) : std::nullopt;
  return power && power->number == 2 ? power->operand : nullptr;
}

std::optional<RootMeanSquare> match_mean_square(Value* x, const Value* value, Rewriter& rewriter) {
  if (!value) return std::nullopt;
  float epsilon = 0;
  if (const auto sum = with_number(value, Op::Add, rewriter)) {
    epsilon = static_cast<float>(sum->number);
    value = sum->operand;
  }
  const Node* mean = sole_producer(value, Op::ReduceMean);
  if (!mean || epsilon < 0) return rewriter.decline("the root is not of a mean plus an epsilon");
  const auto axis = first_averaged_axis(mean, rewriter);
  if (!axis) return rewriter.decline("the mean is not over the last axes, or drops them");
  const Value* squared = squared_operand(mean->input(0), rewriter);
  if (!squared) return rewriter.decline("the mean is not of a square");
  return RootMeanSquare{x, squared, *axis, epsilon};
}

/// The sizes of the axes from `axis` on, if they are static and none is empty.
std::optional<Ints> normalized_shape(const Value* x, int64_t axis, Rewriter& rewriter) {
  const auto& shape = rewriter.fact(x).shape;
  const auto first = shape ? normalize_axis(axis, std::ssize(*shape)) : std::nullopt;
  if (!first) return std::nullopt;
  auto sizes = numbers_of(std::span(*shape).subspan(*first));
  return sizes && element_count(*sizes) > 0 ? sizes : std::nullopt;
}

/// Whether `parameter` has one element per normalized position of `x`, or the target takes any that broadcasts.
bool fits(const Value* parameter, const Value* x, int64_t axis, Rewriter& rewriter) {
  const auto normalized = normalized_shape(x, axis, rewriter);
  const auto own = rewriter.fact(parameter).static_shape();
  if (is_dequantized(parameter)) return rewriter.decline("the scale or bias is quantized");
  if (!rewriter.target().has(Quirk::NormsNeedExactParameters) &&
      broadcasts_into(rewriter.fact(parameter), rewriter.fact(x)))
    return true;
  const bool is_exact = normalized && own && own->size() >= normalized->size() &&
                        std::ssize(*own) <= rewriter.fact(x).rank() &&
                        std::equal(normalized->rbegin(), normalized->rend(), own->rbegin()) &&
                        element_count(*own) == element_count(*normalized);
  return is_exact || rewriter.decline("the scale or bias does not have the shape of the normalized axes");
}

bool is_scaled_next(const Node& root, int64_t axis, Rewriter& rewriter) {
  const Node* mul = root.output()->only_user();
  if (!mul || !mul->is(Op::Mul) || is_protected(*mul) || &mul->graph() != &root.graph()) return false;
  return fits(mul->input(mul->input(0) == root.output() ? 1 : 0), root.output(), axis, rewriter);
}

Value* ones(ElementType type, const Ints& shape, Rewriter& rewriter) {
  const std::vector<double> elements(element_count(shape).value_or(0), 1);
  return rewriter.constant(tensor_of_doubles(type, shape, elements), "ones");
}

/// The `op` that produces `value` for one use, has no bias, and gives no statistics.
const Node* unbiased(const Value* value, Op op, Rewriter& rewriter) {
  const Node* norm = sole_producer(value, op);
  if (!norm || (!norm->input(2) && !norm->output(1) && !norm->output(2))) return norm;
  return rewriter.decline("the normalization has a bias already, or gives its statistics");
}

const Node* unscaled(const Value* value, Op op, Rewriter& rewriter) {
  const Node* norm = unbiased(value, op, rewriter);
  if (!norm || constant_equals(norm->input(1), 1)) return norm;
  return rewriter.decline("the normalization has a scale already");
}

}  // namespace

std::optional<int64_t> first_averaged_axis(const Node* mean, Rewriter& rewriter) {
  const auto axes = kept_axes(mean, rewriter);
  if (!axes || axes->front() != -std::ssize(*axes) || std::ranges::adjacent_find(*axes) != axes->end()) {
    return std::nullopt;
  }
  return axes->front();
}

std::optional<RootMeanSquare> match_root_mean_square(const Node& root, Rewriter& rewriter) {
  const Node* padded = root.is(Op::Div) ? producer(root.input(1), Op::Add) : nullptr;
  if (padded && producer(padded->input(0), Op::Sqrt)) return rewriter.decline("the epsilon is outside the root");
  if (root.is(Op::Div)) return match_mean_square(root.input(0), radicand(root.input(1)), rewriter);
  if (!root.is(Op::Mul)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const Value* mean_square = inverse_radicand(root.input(1 - side), rewriter);
    if (const auto found = match_mean_square(root.input(side), mean_square, rewriter)) return found;
  }
  return std::nullopt;
}

Value* replace_with_normalization(Node& root, Op op, const RootMeanSquare& found, Rewriter& rewriter) {
  const auto shape = normalized_shape(found.input, found.axis, rewriter);
  if (!shape) return rewriter.decline("the normalized axes are not static");
  if (!can_fuse(op, root, rewriter)) return nullptr;
  if (element_count(*shape) > kMaxOnes && !is_scaled_next(root, found.axis, rewriter))
    return rewriter.decline("it has no scale, and one of ones would be large");
  Value* scale = ones(result_type(root, rewriter), *shape, rewriter);
  return rewriter.emit(op, {found.input, scale}, {{"axis", found.axis}, {"epsilon", found.epsilon}});
}

Value* absorb_parameter(Op op, Node& root, Rewriter& rewriter) {
  const bool is_scale = root.is(Op::Mul);
  for (const size_t side : {0, 1}) {
    const Node* norm = (is_scale ? unscaled : unbiased)(root.input(side), op, rewriter);
    Value* given = root.input(1 - side);
    if (!norm || !fits(given, norm->input(0), schema::int_attribute(*norm, "axis"), rewriter)) continue;
    if (is_scale) return rewriter.emit_like(*norm, {norm->input(0), given}).output();
    return rewriter.emit_like(*norm, {norm->input(0), norm->input(1), given}).output();
  }
  return nullptr;
}

Value* absorb_casts(Op op, Node& cast, Rewriter& rewriter) {
  const Node* norm = unscaled(cast.input(0), op, rewriter);
  const Node* widen = norm ? producer(norm->input(0), Op::Cast) : nullptr;
  if (!widen) return nullptr;
  Value* x = widen->input(0);
  const ElementType type = result_type(cast, rewriter);
  if (schema::int_attribute(*norm, "stash_type") != 1 || result_type(*widen, rewriter) != ElementType::Float32 ||
      result_type(*norm, rewriter) != ElementType::Float32 || rewriter.fact(x).element != type ||
      bit_width(type) != 16) {
    return rewriter.decline("the Casts do not go from a 16-bit type to float and back");
  }
  const auto shape = normalized_shape(x, schema::int_attribute(*norm, "axis"), rewriter);
  if (!shape || rewriter.fact(norm->input(1)).static_shape() != shape)
    return rewriter.decline("the scale does not have the shape of the normalized axes");
  if (!can_fuse(op, cast, rewriter)) return nullptr;
  return rewriter.emit_like(*norm, {x, ones(type, *shape, rewriter)}).output();
}

}  // namespace onnxmill::passes
