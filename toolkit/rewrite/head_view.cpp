#include "rewrite/head_view.h"

#include <algorithm>

#include "analysis/constants.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

constexpr size_t kMaxSteps = 12;

/// `size` positions, `step` apart, along an axis of the base. No run has size 1.
struct Run {
  int64_t axis;
  Dim size;
  int64_t step = 1;
};

/// Outermost first.
using Runs = std::vector<Run>;

/// Appends a run, as part of the last one if it continues that.
void append(Runs& runs, const Run& run) {
  if (!runs.empty() && runs.back().axis == run.axis && multiply(run.size, run.step) == Dim(runs.back().step)) {
    if (const auto size = multiply(runs.back().size, run.size)) {
      runs.back() = {run.axis, *size, run.step};
      return;
    }
  }
  runs.push_back(run);
}

/// Where in the base the elements of a value lie.
class Layout {
 public:
  explicit Layout(const Dims& base) : last_(std::ssize(base) - 1) {
    for (const Dim size : base) axes_.push_back(size == 1 ? Runs{} : Runs{{std::ssize(axes_), size}});
  }

  const std::vector<Runs>& axes() const { return axes_; }
  int64_t start() const { return start_; }

  /// Moves on to `value`, whose producer reads the current one. Gives false if that cannot be followed.
  bool follow(const Value& value, Rewriter& rewriter) {
    const Node& node = *value.producer();
    const auto& shape = rewriter.fact(&value).shape;
    if (!shape || std::ranges::contains(*shape, Dim())) return false;
    if (node.is(Op::Transpose)) return transpose(node);
    if (!node.is(Op::Split) && !node.is(Op::Gather)) return reshape(*shape);

    const auto axis = normalize_axis(schema::int_attribute(node, "axis"), std::ssize(axes_));
    if (!axis) return false;
    const auto size_of = [&](const Value* part) { return rewriter.fact(part).dim(*axis).value_or(0).number(); };
    if (node.is(Op::Gather)) {
      const auto index = constant_ints(node.input(1));
      if (!index || index->size() != 1) return false;
      const auto position = normalize_axis(index->front(), size_of(node.input(0)).value_or(0));
      return position && narrow(*axis, *position, 1) && reshape(*shape);
    }
    int64_t offset = 0;
    for (const Value* part : node.outputs().first(value.output_index())) {
      const int64_t size = size_of(part).value_or(0);
      if (size < 1 || __builtin_add_overflow(offset, size, &offset)) return false;
    }
    return narrow(*axis, offset, size_of(&value).value_or(0));
  }

 private:
  bool transpose(const Node& node) {
    const auto perm = normalize_axes(schema::attribute<Ints>(node, "perm").value_or(Ints()), std::ssize(axes_));
    if (!perm || perm->size() != axes_.size()) return false;
    std::vector<Runs> moved;
    for (const int64_t axis : *perm) moved.push_back(axes_[axis]);
    axes_ = std::move(moved);
    return true;
  }

  bool reshape(const Dims& shape) {
    Runs all;
    for (const Runs& runs : axes_) {
      for (const Run& run : runs) append(all, run);
    }
    axes_.assign(shape.size(), {});
    auto run = all.begin();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (Dim missing = shape[axis]; missing != 1;) {
        if (run == all.end()) return false;
        if (const auto rest = divide_exactly(missing, run->size)) {
          axes_[axis].push_back(*run++);
          missing = *rest;
          continue;
        }
        const int64_t size = run->size.number().value_or(0);
        const int64_t outer = missing.number().value_or(0);
        if (size < 1 || outer < 1 || size % outer != 0) return false;
        axes_[axis].push_back({run->axis, outer, run->step * (size / outer)});
        run->size = size / outer;
        missing = 1;
      }
    }
    return run == all.end();
  }

  bool narrow(int64_t axis, int64_t offset, int64_t size) {
    Runs& runs = axes_[axis];
    if (runs.size() != 1 || runs.front().axis != last_) return false;
    if (size < 1 || offset > runs.front().size.number().value_or(0) - size) return false;
    start_ += offset * runs.front().step;
    runs.front().size = size;
    if (size == 1) runs.clear();
    return true;
  }

  int64_t last_;
  std::vector<Runs> axes_;
  int64_t start_ = 0;
};

constexpr int64_t kOpen = -1;

/// Leaves `kOpen` in the permutation for axes of size 1.
std::optional<HeadView> view_of(const Layout& layout, const Dims& base) {
  const int64_t last = std::ssize(base) - 1;
  HeadView view{.start = layout.start()};
  std::optional<int64_t> head_step;
  for (const Runs& runs : layout.axes()) {
    if (runs.size() > 1) return std::nullopt;
    int64_t source = runs.empty() ? kOpen : runs.front().axis;
    if (source == last) {
      const Run& run = runs.front();
      (run.step == 1 ? view.head_size : view.heads) = run.size.number().value_or(0);
      if (run.step == 1) ++source;
      if (run.step != 1) head_step = run.step;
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

bool is_rearrangement(const Node& node) {
  constexpr std::array kOps{Op::Flatten, Op::Reshape, Op::Squeeze, Op::Transpose, Op::Unsqueeze};
  return std::ranges::contains(kOps, node.op()) && is_transparent(node);
}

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
  Layout layout(*shape);
  for (const Value* step : std::views::reverse(path)) {
    if (!layout.follow(*step, rewriter)) return std::nullopt;
  }
  auto view = view_of(layout, *shape);
  if (!view) return std::nullopt;
  view->base = base;
  place_open_axes(view->perm, preferred);
  return view;
}

}  // namespace onnxmill
