#include "passes/simplify/reductions.h"

#include <algorithm>
#include <array>

#include "analysis/constants.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

using enum Op;
constexpr std::array kReductions{ArgMax,    ArgMin,     ReduceL1,  ReduceL2,   ReduceLogSum, ReduceLogSumExp,
                                 ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum,    ReduceSumSquare};

bool has_single_axis(const Node& reduction) { return reduction.is(ArgMax) || reduction.is(ArgMin); }

}  // namespace

std::vector<Op> reduction_operators() { return {kReductions.begin(), kReductions.end()}; }

bool is_reduction(const Node& node) { return std::ranges::contains(kReductions, node.op()); }

bool keeps_reduced_axes(const Node& reduction) { return schema::int_attribute(reduction, "keepdims", 1) != 0; }

std::optional<Ints> reduced_axes(const Node& reduction) {
  if (has_single_axis(reduction)) return Ints{schema::int_attribute(reduction, "axis")};
  auto axes = ints_operand(reduction, "axes");
  const bool reduces_none = axes && axes->empty() && schema::int_attribute(reduction, "noop_with_empty_axes") != 0;
  return reduces_none ? std::nullopt : axes;
}

Value* emit_reduction(const Node& reduction, Value* input, const Ints& axes, Rewriter& rewriter) {
  if (!has_single_axis(reduction)) {
    return rewriter.emit_with(reduction.op(), input, {{"axes", axes}}, attributes_except(reduction, "axes")).output();
  }
  std::vector<Attribute> attributes = attributes_except(reduction, "axis");
  attributes.emplace_back("axis", axes.front());
  return rewriter.emit(reduction.op(), {input}, std::move(attributes));
}

}  // namespace onnxmill::passes
