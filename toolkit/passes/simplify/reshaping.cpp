#include "passes/simplify/reshaping.h"

#include "analysis/fact.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int kAllowZeroOpset = 14;

/// The axes of `longer` that `shorter` lacks, if all of them have size 1.
std::optional<Ints> extra_unit_axes(const Dims& longer, const Dims& shorter) {
  Ints axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

std::optional<ReshapePlan> plan_with_constants(const Dims& from, const Dims& to, ElementType type,
                                               const Rewriter& rewriter) {
  if (from == to) return ReshapePlan{};
  if (is_squeezable(type)) {
    const auto runs = [&](Op op) { return rewriter.target().runs(op, rewriter.opset(), type); };
    if (auto axes = extra_unit_axes(to, from); axes && runs(Op::Unsqueeze))
      return ReshapePlan{.op = Op::Unsqueeze, .operand = std::move(*axes)};
    if (auto axes = extra_unit_axes(from, to); axes && runs(Op::Squeeze))
      return ReshapePlan{.op = Op::Squeeze, .operand = std::move(*axes)};
  }
  auto target = constant_reshape_target(Fact{.shape = from}, to);
  if (!target) return std::nullopt;
  return ReshapePlan{.op = Op::Reshape, .operand = std::move(*target)};
}

/// A zero in a target copies a dimension of the input, so on another input the same target may mean something else.
std::optional<ReshapePlan> plan_with_target_of(const Node& reshape, const Fact& from, Rewriter& rewriter) {
  if (!reshape.is(Op::Reshape) || !reshape.input(1)) return std::nullopt;
  ReshapePlan plan{.op = Op::Reshape, .target = reshape.input(1)};
  plan.allow_zero = schema::int_attribute(reshape, "allowzero") != 0;
  if (plan.allow_zero) return plan;

  const std::optional<Dims>& target = rewriter.fact(plan.target).contents;
  if (!target) return std::nullopt;
  const Fact& input = rewriter.fact(reshape.input(0));
  const Fact& result = rewriter.fact(reshape.output());
  bool same_meaning = true;
  for (int64_t axis = 0; axis < std::ssize(*target); ++axis) {
    const bool never_copies = proven_different((*target)[axis], 0) || (input.shape && !input.dim(axis));
    const auto copied = from.dim(axis);
    same_meaning &= never_copies || (copied && (copied == input.dim(axis) || copied == result.dim(axis)));
  }
  if (same_meaning) return plan;
  plan.allow_zero = true;
  return rewriter.opset() >= kAllowZeroOpset && result.shape == target ? std::optional(plan) : std::nullopt;
}

}  // namespace

bool is_reshaping(const Node* node) { return node && has(*node, Trait::Reshapes) && !is_protected(*node); }

Value* ReshapePlan::emit(Value* input, Rewriter& rewriter) const {
  if (op == Op::Identity) return input;
  if (op != Op::Reshape) return rewriter.emit_with(op, input, {{"axes", operand}}).output();
  std::vector<Attribute> attributes;
  if (allow_zero) attributes.emplace_back("allowzero", int64_t{1});
  return rewriter.emit(op, {input, target ? target : rewriter.constant(Tensor::list(operand))}, std::move(attributes));
}

std::optional<ReshapePlan> plan_reshape(const Dims& from, const Dims& to, std::span<Node* const> donors,
                                        Rewriter& rewriter) {
  const ElementType type = rewriter.fact(donors.empty() ? nullptr : donors.back()->output()).element;
  if (auto plan = plan_with_constants(from, to, type, rewriter)) return plan;
  for (const Node* donor : donors) {
    if (rewriter.fact(donor->output()).shape != to) continue;
    if (auto plan = plan_with_target_of(*donor, Fact{.shape = from}, rewriter)) return plan;
  }
  return std::nullopt;
}

std::optional<ReshapePlan> plan_shortcut(const Fact& from, const Node& last, Rewriter& rewriter) {
  if (const std::optional<Dims>& to = rewriter.fact(last.output()).shape; from.shape && to) {
    if (auto plan = plan_with_constants(*from.shape, *to, rewriter.fact(last.output()).element, rewriter)) return plan;
  }
  return plan_with_target_of(last, from, rewriter);
}

}  // namespace onnxmill::passes
