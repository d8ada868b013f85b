// Shape analysis finds the places where a size that depends on the inputs meets a fixed one. For each, a bisection over
// the size of an axis looks for the smallest at which the two are equal. That needs no run, and no algebra.
#include "runtime/demanded_sizes.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "analysis/constants.h"
#include "analysis/shape_analysis.h"
#include "ir/clone.h"
#include "runtime/ports.h"
#include "schema/attributes.h"
#include "schema/signature.h"
#include "support/error.h"

namespace onnxmill::runtime {
namespace {

/// An axis of a value, or without one the number of its elements, must be `size`.
struct SizeDemand {
  const Value* value = nullptr;
  std::optional<int64_t> axis;
  int64_t size = 0;
};

class DemandFinder {
 public:
  explicit DemandFinder(const Model& model) : shapes_(model) {
    for (const Port* input : required_inputs(model.graph())) visit_input(*input);
    for (const Node& node : model.graph()) visit(node);
  }

  std::vector<SizeDemand> demands;

 private:
  std::optional<int64_t> fixed(const Value* value, int64_t axis) { return shapes_.fact(value).size(axis); }

  void demand(const Value* value, int64_t axis, std::optional<int64_t> size) {
    if (size && shapes_.fact(value).dim(axis) && !fixed(value, axis)) demands.push_back({value, axis, *size});
  }

  /// The analysis works some sizes out by itself.
  void visit_input(const Port& input) {
    const Shape shape = input.declaration.type.shape.value_or(Shape());
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const auto size = fixed(input.value, axis);
      if (size && !is_fixed(shape[axis])) demands.push_back({input.value, axis, *size});
    }
  }

  void visit(const Node& node) {
    const Value* x = node.input(0);
    const Value* weight = node.input(1);
    switch (node.op()) {
      case Op::Conv:
      case Op::ConvInteger: {
        const int64_t groups = schema::int_attribute(node, "group", 1);
        return demand(x, 1, fixed(weight, 1).transform([&](int64_t channels) { return channels * groups; }));
      }
      case Op::ConvTranspose:
      case Op::BatchNormalization:
      case Op::InstanceNormalization: return demand(x, 1, fixed(weight, 0));
      case Op::MatMul:
      case Op::MatMulInteger: return demand(x, -1, fixed(weight, shapes_.fact(weight).rank() == 1 ? 0 : -2));
      case Op::Gemm:
        return demand(x, 1 - schema::int_attribute(node, "transA"),
                      fixed(weight, schema::int_attribute(node, "transB")));
      case Op::RNN:
      case Op::GRU:
      case Op::LSTM: return demand(x, 2, fixed(weight, 2));
      case Op::Reshape: return visit_reshape(node);
      case Op::LayerNormalization:
      case Op::RMSNormalization: return visit_broadcast(x, weight);
      default: break;
    }
    if (!has(node, Trait::Broadcasts)) return;
    visit_broadcast(x, weight);
    visit_broadcast(weight, x);
  }

  void visit_broadcast(const Value* value, const Value* other) {
    for (int64_t axis = -shapes_.fact(other).rank().value_or(0); axis < 0; ++axis) {
      if (const auto size = fixed(other, axis); size > 1) demand(value, axis, size);
    }
  }

  void visit_reshape(const Node& node) {
    const auto target = constant_ints(node.input(1));
    if (!target || std::ranges::contains(*target, 0) || shapes_.fact(node.input(0)).static_shape()) return;
    if (const auto count = element_count(*target)) demands.push_back({node.input(0), std::nullopt, *count});
  }

  ShapeAnalysis shapes_;
};

class SizeSolver {
 public:
  SizeSolver(const Model& original, Model& copy) : original_(original), copy_(copy) {}

  GivenSizes solve(GivenSizes sizes) {
    // A model that fails for other reasons may have many demands that no size meets.
    constexpr int kMostSearches = 8;
    const std::vector<SizeDemand> demands = DemandFinder(copy_).demands;
    auto next = demands.begin();
    for (int search = 0; search < kMostSearches && next != demands.end(); ++search) {
      ShapeAnalysis shapes = analyze_at(sizes);
      next = std::find_if(next, demands.end(), [&](const SizeDemand& demand) {
        return size_in(shapes, demand).value_or(demand.size) != demand.size;
      });
      if (next != demands.end()) meet(*next++, sizes);
    }
    return sizes;
  }

 private:
  ShapeAnalysis analyze_at(const GivenSizes& sizes) {
    const Axes axes(original_.graph(), sizes);
    const std::vector<Ints> shapes = axes.shapes({.unit = 32, .single_batch = true}, 0);
    const Ports inputs = required_inputs(copy_.graph());
    for (size_t i = 0; i < inputs.size(); ++i) {
      Type& type = copy_.graph().input_declaration(inputs[i]->value->input_position()).type;
      if (type.kind == Type::Kind::Tensor) type = Type::tensor(type.element, shapes[i]);
    }
    return ShapeAnalysis(copy_);
  }

  static std::optional<int64_t> size_in(ShapeAnalysis& shapes, const SizeDemand& demand) {
    const Fact& fact = shapes.fact(demand.value);
    if (demand.axis) return fact.size(*demand.axis);
    return fact.static_shape().and_then([](const Ints& dims) { return element_count(dims); });
  }

  /// What `demand` asks about, if the axes of `group` have `size`; 0 if that is unknown.
  int64_t size_with(const SizeDemand& demand, GivenSizes sizes, std::span<const std::string> group, int64_t size) {
    for (const std::string& axis : group) sizes[axis] = {size};
    ShapeAnalysis shapes = analyze_at(sizes);
    return size_in(shapes, demand).value_or(0);
  }

  void meet(const SizeDemand& demand, GivenSizes& sizes) {
    constexpr int64_t kLargest = int64_t{1} << 20U;
    const auto bears_on_it = [&](const std::string& axis) {
      return size_with(demand, sizes, {&axis, 1}, kLargest / 2) != size_with(demand, sizes, {&axis, 1}, kLargest);
    };
    for (const std::vector<std::string>& group : Axes(original_.graph(), sizes).free_groups()) {
      if (!std::ranges::all_of(group, bears_on_it)) continue;
      const auto size_at = [&](int64_t size) { return size_with(demand, sizes, group, size); };
      const auto candidates = std::views::iota(int64_t{1}, kLargest);
      const int64_t least = 1 + (std::ranges::lower_bound(candidates, demand.size, {}, size_at) - candidates.begin());
      if (size_at(least) != demand.size) continue;
      for (const std::string& axis : group) sizes[axis] = {least};
      return;
    }
  }

  const Model& original_;
  Model& copy_;  ///< Its inputs are declared anew for each trial.
};

}  // namespace

GivenSizes demanded_sizes(const Model& model, GivenSizes given) {
  const std::unique_ptr<Model> copy = clone(model);
  try {
    schema::check_signatures(*copy);
    return SizeSolver(model, *copy).solve(given);
  } catch (const ModelError&) {
    return given;  // The runtime runs some nodes that the analysis does not accept.
  }
}

}  // namespace onnxmill::runtime
