#include "passes/simplify/layout.h"

#include <algorithm>

namespace onnxmill::passes {
namespace {

using Factors = Layout::Axis;

Factors flatten(const std::vector<Factors>& axes) {
  Factors factors;
  for (const Factors& axis : axes) factors.insert(factors.end(), axis.begin(), axis.end());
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

Layout::Layout(const Dims& shape) {
  for (const Dim dim : shape) {
    source_.push_back(dim == 1 ? Axis{} : Axis{sizes_.size()});
    if (dim != 1) sizes_.push_back(dim);
  }
  result_ = source_;
}

/// Gives the inner factor, which is new; the outer one keeps the index.
size_t Layout::cut(size_t factor, Dim outer, Dim inner) {
  sizes_[factor] = outer;
  sizes_.push_back(inner);
  for (Axis& axis : source_) {
    if (const auto found = std::ranges::find(axis, factor); found != axis.end())
      axis.insert(found + 1, sizes_.size() - 1);
  }
  return sizes_.size() - 1;
}

// A factor that is 0 at run time does no harm: an empty tensor has nothing to get wrong but its shape.
bool Layout::reshape(const Dims& shape) {
  const Dim zero = 0;
  if (std::ranges::contains(shape, zero) || std::ranges::contains(sizes_, zero)) return false;
  Factors waiting = flatten(result_);
  auto next = waiting.begin();
  result_.clear();
  for (Dim missing : shape) {
    Axis& axis = result_.emplace_back();
    while (missing != 1) {
      if (next == waiting.end()) return false;
      axis.push_back(*next);
      if (const auto rest = divide_exactly(missing, sizes_[*next])) {
        missing = *rest;
        ++next;
      } else if (const auto surplus = divide_exactly(sizes_[*next], missing)) {
        *next = cut(*next, missing, *surplus);
        missing = 1;
      } else {
        return false;
      }
    }
  }
  return next == waiting.end();
}

void Layout::transpose(const Ints& perm) {
  Axes permuted;
  for (const int64_t axis : perm) permuted.push_back(result_[axis]);
  result_ = std::move(permuted);
}

bool Layout::keeps_order() const { return flatten(source_) == flatten(result_); }

Layout::Axes Layout::longest_common_runs() const {
  const Factors first_order = flatten(source_);
  Axes runs;
  auto expected = first_order.end();
  for (const size_t factor : flatten(result_)) {
    const auto position = std::ranges::find(first_order, factor);
    if (position != expected) runs.emplace_back();
    runs.back().push_back(factor);
    expected = position + 1;
  }
  return runs;
}

std::optional<Layout::Route> Layout::route_over(const Axes& axes) const {
  const auto before = arrange(axes, source_);
  const auto after = arrange(axes, result_);
  if (!before || !after) return std::nullopt;
  Route route;
  for (const int64_t axis : *before) {
    Dims factors;
    for (const size_t factor : axes[axis]) factors.push_back(sizes_[factor]);
    const auto size = product(factors);
    if (!size) return std::nullopt;
    route.before.push_back(*size);
  }
  for (const int64_t axis : *after) {
    route.perm.push_back(std::ranges::find(*before, axis) - before->begin());
    route.after.push_back(route.before[route.perm.back()]);
  }
  return route;
}

// Transposing the last axes saves the last reshape, and transposing the first ones the first.
// Reshaping first is how attention heads are usually split, so that route comes first.
std::vector<Layout::Route> Layout::routes() const {
  std::vector<Route> routes;
  for (const Axes& axes : {result_, source_, longest_common_runs()}) {
    if (auto route = route_over(axes)) routes.push_back(std::move(*route));
  }
  return routes;
}

}  // namespace onnxmill::passes
