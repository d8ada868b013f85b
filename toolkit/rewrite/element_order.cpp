#include "rewrite/element_order.h"

#include <algorithm>

namespace onnxmill {
namespace {

using Factors = ElementOrder::Axis;

Factors flatten(const std::vector<Factors>& axes) {
  Factors factors;
  for (const Factors& axis : axes) {
    for (const size_t factor : axis) factors.push_back(factor);
  }
  return factors;
}

/// The order of `axes` that lists the factors as `goal` does, if there is one. Axes of size 1 could go anywhere, and
/// go where `goal` has its own.
std::optional<Ints> arrange(const std::vector<Factors>& axes, const std::vector<Factors>& goal) {
  Ints order;
  order.reserve(axes.size());
  const Factors wanted = flatten(goal);
  for (auto next = wanted.begin(); next != wanted.end();) {
    const auto axis = std::ranges::find_if(axes, [&](const Factors& a) { return !a.empty() && a.front() == *next; });
    if (axis == axes.end() || std::ranges::mismatch(*axis, std::span(next, wanted.end())).in1 != axis->end()) {
      return std::nullopt;
    }
    order.push_back(axis - axes.begin());
    next += std::ssize(*axis);
  }
  auto slot = goal.begin();
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    if (!axes[axis].empty()) continue;
    slot = std::ranges::find_if(slot, goal.end(), [](const Factors& a) { return a.empty(); });
    order.insert(order.begin() + std::min(slot - goal.begin(), std::ssize(order)), axis);
    if (slot != goal.end()) ++slot;
  }
  return order;
}

}  // namespace

ElementOrder::ElementOrder(const Dims& shape) {
  factors_.reserve(shape.size() + 2);
  source_.reserve(shape.size());
  for (const Dim dim : shape) {
    if (dim != 1) factors_.push_back({std::ssize(source_), dim});
    source_.push_back(dim == 1 ? Axis{} : Axis{factors_.size() - 1});
  }
  result_ = source_;
}

/// Gives the inner factor, which is new; the outer one keeps the index.
std::optional<size_t> ElementOrder::cut(size_t factor, Dim outer, Dim inner) {
  const Factor whole = factors_[factor];
  const auto outer_step = multiply(whole.step, inner);
  if (!outer_step) return std::nullopt;
  factors_[factor] = {whole.source_axis, outer, *outer_step};
  factors_.push_back({whole.source_axis, inner, whole.step});
  Axis& axis = source_[whole.source_axis];
  axis.insert(std::ranges::find(axis, factor) + 1, factors_.size() - 1);
  return factors_.size() - 1;
}

/// All factors in their present order, with the cuts undone that nothing has come between.
Factors ElementOrder::joined_factors() {
  Factors joined;
  for (const size_t index : flatten(result_)) {
    const Factor& inner = factors_[index];
    Factor* outer = joined.empty() ? nullptr : &factors_[joined.back()];
    const bool continues =
        outer && outer->source_axis == inner.source_axis && multiply(inner.size, inner.step) == outer->step;
    if (const auto size = continues ? multiply(outer->size, inner.size) : std::nullopt) {
      *outer = {inner.source_axis, *size, inner.step};
      source_[inner.source_axis].erase(std::ranges::find(source_[inner.source_axis], index));
    } else {
      joined.push_back(index);
    }
  }
  return joined;
}

// A factor that is 0 at run time does no harm: an empty tensor has nothing to get wrong but its shape.
bool ElementOrder::reshape(const Dims& shape) {
  if (std::ranges::contains(shape, Dim(0)) || std::ranges::contains(factors_, Dim(0), &Factor::size)) return false;
  Factors waiting = joined_factors();
  auto next = waiting.begin();
  result_.clear();
  result_.reserve(shape.size());
  for (Dim missing : shape) {
    Axis& axis = result_.emplace_back();
    while (missing != 1) {
      if (next == waiting.end()) return false;
      axis.push_back(*next);
      if (const auto rest = divide_exactly(missing, factors_[*next].size)) {
        missing = *rest;
        ++next;
        continue;
      }
      const auto surplus = divide_exactly(factors_[*next].size, missing);
      const auto inner = surplus ? cut(*next, missing, *surplus) : std::nullopt;
      if (!inner) return false;
      *next = *inner;
      missing = 1;
    }
  }
  return next == waiting.end();
}

bool ElementOrder::narrow(int64_t axis, int64_t offset, int64_t size) {
  if (result_[axis].size() != 1) return false;
  Factor& factor = factors_[result_[axis].front()];
  if (factor.source_axis != std::ssize(source_) - 1 || !factor.step.is_number()) return false;
  if (size < 1 || offset > factor.size.number().value_or(0) - size) return false;
  start_ += offset * *factor.step.number();
  factor.size = size;
  if (size == 1) result_[axis].clear();
  return true;
}

void ElementOrder::transpose(const Ints& perm) {
  Axes permuted;
  permuted.reserve(perm.size());
  for (const int64_t axis : perm) permuted.push_back(result_[axis]);
  result_ = std::move(permuted);
}

bool ElementOrder::keeps_order() const { return flatten(source_) == flatten(result_); }

ElementOrder::Axes ElementOrder::longest_common_runs() const {
  const Factors first_order = flatten(source_);
  Axes runs;
  runs.reserve(first_order.size());
  auto expected = first_order.end();
  for (const size_t factor : flatten(result_)) {
    const auto position = std::ranges::find(first_order, factor);
    if (position != expected) runs.emplace_back();
    runs.back().push_back(factor);
    expected = position + 1;
  }
  return runs;
}

std::optional<ElementOrder::Route> ElementOrder::route_over(const Axes& axes) const {
  const auto before = arrange(axes, source_);
  const auto after = before ? arrange(axes, result_) : std::nullopt;
  if (!after) return std::nullopt;
  Route route{.before = Dims(axes.size()), .perm = Ints(axes.size()), .after = Dims(axes.size())};
  for (size_t place = 0; place < axes.size(); ++place) {
    std::optional<Dim> size = 1;
    for (const size_t factor : axes[(*before)[place]]) size = size ? multiply(*size, factors_[factor].size) : size;
    if (!size) return std::nullopt;
    route.before[place] = *size;
  }
  for (size_t place = 0; place < axes.size(); ++place) {
    route.perm[place] = std::ranges::find(*before, (*after)[place]) - before->begin();
    route.after[place] = route.before[route.perm[place]];
  }
  return route;
}

// Transposing the last axes saves the last reshape, and transposing the first ones the first.
// Reshaping first is how attention heads are usually split, so that route comes first.
std::vector<ElementOrder::Route> ElementOrder::routes() const {
  std::vector<Route> routes;
  const Axes runs = longest_common_runs();
  for (const Axes* axes : {&result_, &source_, &runs}) {
    if (auto route = route_over(*axes)) routes.push_back(std::move(*route));
  }
  return routes;
}

}  // namespace onnxmill
