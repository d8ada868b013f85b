#include "rewrite/head_view.h"

#include <algorithm>

#include "analysis/constants.h"
#include "rewrite/element_order.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

constexpr size_t kMaxSteps = 12;

/// Moves on to `value`, whose producer reads what `order` describes. Gives false if that cannot be followed.
bool follow_step(ElementOrder& order, const Value& value, Rewriter& rewriter) {
  const Node& node = *value.producer();
  const int64_t rank = std::ssize(order.axes());
  const auto& shape = rewriter.fact(&value).shape;
  if (!shape || std::ranges::contains(*shape, Dim())) return false;
  if (node.is(Op::Transpose)) {
    const auto perm = normalize_axes(schema::attribute<Ints>(node, "perm").value_or(Ints()), rank);
    if (!perm || std::ssize(*perm) != rank) return false;
    order.transpose(*perm);
    return true;
  }
  if (has(node, Trait::Reshapes)) return order.reshape(*shape);

  const auto axis = normalize_axis(schema::int_attribute(node, "axis"), rank);
  if (!axis) return false;
  const auto size_of = [&](const Value* part) { return rewriter.fact(part).dim(*axis).value_or(0).number(); };
  if (node.is(Op::Gather)) {
    const auto index = constant_ints(node.input(1));
    if (!index || index->size() != 1) return false;
    const auto position = normalize_axis(index->front(), size_of(node.input(0)).value_or(0));
    return position && order.narrow(*axis, *position, 1) && order.reshape(*shape);
  }
  int64_t offset = 0;
  for (const Value* part : node.outputs().first(value.output_index())) {
    const int64_t size = size_of(part).value_or(0);
    if (size < 1 || __builtin_add_overflow(offset, size, &offset)) return false;
  }
  return order.narrow(*axis, offset, size_of(&value).value_or(0));
}

constexpr int64_t kOpen = -1;

/// Leaves `kOpen` in the permutation for axes of size 1.
std::optional<HeadView> view_of(const ElementOrder& order, const Dims& base) {
  const int64_t last = std::ssize(base) - 1;
  HeadView view{.start = order.start()};
  std::optional<int64_t> head_step;
  for (const ElementOrder::Axis& axis : order.axes()) {
    if (axis.size() > 1) return std::nullopt;
    int64_t source = axis.empty() ? kOpen : order.factor(axis.front()).source_axis;
    if (source == last) {
      const ElementOrder::Factor& run = order.factor(axis.front());
      (run.step == 1 ? view.head_size : view.heads) = run.size.number().value_or(0);
      if (run.step == 1) ++source;
      if (run.step != 1) head_step = run.step.number().value_or(0);
    }
    if (source != kOpen && std::ranges::contains(view.perm, source)) return std::nullopt;
    view.perm.push_back(source);
  }
  for (int64_t axis = std::ssize(view.perm) - 1; axis >= 0 && view.perm.size() > base.size() + 1; --axis) {
    if (view.perm[axis] != kOpen) continue;
    view.perm.erase(view.perm.begin() + axis);
    view.unit_axes.insert(view.unit_axes.begin(), axis);
  }
  if (view.perm.size() != base.size() + 1 || head_step.value_or(view.head_size) != view.head_size) return std::nullopt;
  return view;
}

void place_open_axes(Ints& perm, const Ints& preferred) {
  if (std::ranges::equal(perm, preferred, [](int64_t own, int64_t wanted) { return own == kOpen || own == wanted; })) {
    perm = preferred;
  }
  for (int64_t source = 0; source < std::ssize(perm); ++source) {
    if (!std::ranges::contains(perm, source)) *std::ranges::find(perm, kOpen) = source;
  }
}

bool is_transparent(const Node& node) { return !is_protected(node) && !in_quantized_group(node); }

}  // namespace

bool is_rearrangement(const Node& node) { return has(node, Trait::Rearranges) && is_transparent(node); }

std::vector<Value*> layout_sources(const Value* value) {
  std::vector<Value*> sources;
  while (sources.size() < kMaxSteps) {
    const Node* node = value->producer();
    if (!node || !(node->is(Op::Split) || node->is(Op::Gather) ? is_transparent(*node) : is_rearrangement(*node)))
      break;
    value = sources.emplace_back(node->input(0));
  }
  return sources;
}

std::optional<HeadView> head_view(const Value* value, Value* base, const Ints& preferred, Rewriter& rewriter) {
  const auto& shape = rewriter.fact(base).shape;
  if (!shape || shape->empty() || shape->back().number() < 1) return std::nullopt;
  if (rewriter.fact(value).rank() <= std::ssize(*shape) || std::ranges::contains(*shape, Dim())) {
    return std::nullopt;
  }
  std::vector<const Value*> path;
  for (; value != base; value = value->producer()->input(0)) path.push_back(value);
  ElementOrder order(*shape);
  for (const Value* step : std::views::reverse(path)) {
    if (!follow_step(order, *step, rewriter)) return std::nullopt;
  }
  auto view = view_of(order, *shape);
  if (!view) return std::nullopt;
  view->base = base;
  place_open_axes(view->perm, preferred);
  return view;
}

}  // namespace onnxmill
