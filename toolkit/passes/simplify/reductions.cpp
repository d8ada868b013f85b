#include "passes/simplify/reductions.h"

#include <ranges>

#include "analysis/constants.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {

bool keeps_reduced_axes(const Node& reduction) { return schema::int_attribute(reduction, "keepdims", 1) != 0; }

std::optional<Ints> reduced_axes(const Node& reduction) {
  if (has(reduction, Trait::FindsIndex)) return Ints{schema::int_attribute(reduction, "axis")};
  auto axes = ints_operand(reduction, "axes");
  const bool reduces_none = axes && axes->empty() && schema::int_attribute(reduction, "noop_with_empty_axes") != 0;
  return reduces_none ? std::nullopt : axes;
}

std::optional<Ints> listed_axes(const Node& reduction, Rewriter& rewriter) {
  const auto rank = rewriter.fact(reduction.input(0)).rank();
  const auto axes = rank ? reduced_axes(reduction) : std::nullopt;
  if (!axes) return std::nullopt;
  return axes->empty() ? Ints(std::from_range, std::views::iota(int64_t{0}, *rank)) : normalize_axes(*axes, *rank);
}

Value* emit_reduction(const Node& reduction, Value* input, const Ints& axes, Rewriter& rewriter) {
  if (!has(reduction, Trait::FindsIndex)) {
    return rewriter.emit_with(reduction.op(), input, {{"axes", axes}}, attributes_except(reduction, "axes")).output();
  }
  std::vector<Attribute> attributes = attributes_except(reduction, "axis");
  attributes.emplace_back("axis", axes.front());
  return rewriter.emit(reduction.op(), {input}, std::move(attributes));
}

}  // namespace onnxmill::passes
