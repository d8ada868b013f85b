#include "passes/quantize/error_budget.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onnxmill::quantization {
namespace {

/// Runs that are set aside for trying whole selections.
constexpr int64_t kConfirmingRuns = 4;
/// Above this squared error, a result is mostly noise, and errors no longer add up.
constexpr double kAdditiveUpTo = 0.1;

/// Consecutive candidates.
struct Group {
  std::span<const size_t> members;
  double excess;  ///< The squared error that they add.
};

class BudgetSearch {
 public:
  BudgetSearch(double budget, std::span<const Candidate> candidates, const std::function<double(const Trial&)>& measure,
               int64_t& runs_left)
      : budget_(budget), candidates_(candidates), measure_(measure), runs_left_(runs_left), all_(candidates.size()) {
    std::ranges::iota(all_, 0);
  }

  Selection run() {
    const double whole = measure(all_, false);
    if (whole <= budget_ || all_.empty()) return selection(all_, whole);
    const double least = measure({}, false);
    if (least >= budget_) return selection({}, least);
    floor_ = std::pow(measure({}, true), 2);
    groups_.push_back({all_, (whole * whole) - (least * least)});
    while (runs_left_ >= kConfirmingRuns + 2 && split_worst_group()) {
    }
    return confirm(least);
  }

 private:
  double measure(std::span<const size_t> taken, bool is_quick) {
    --runs_left_;
    return measure_({taken, is_quick});
  }

  double excess_of(std::span<const size_t> members) {
    return std::max(std::pow(measure(members, true), 2) - floor_, 0.0);
  }

  Selection selection(std::span<const size_t> taken, double error) const {
    Selection result{std::vector<bool>(all_.size()), error};
    for (const size_t index : taken) result.taken[index] = true;
    return result;
  }

  /// Where the kind changes nearest to the middle, or else the middle.
  size_t cut_of(std::span<const size_t> members) const {
    const size_t middle = members.size() / 2;
    const auto is_seam = [&](size_t at) { return candidates_[members[at - 1]].kind != candidates_[members[at]].kind; };
    for (size_t distance = 0; distance <= middle; ++distance) {
      if (distance < middle && is_seam(middle - distance)) return middle - distance;
      if (middle + distance < members.size() && is_seam(middle + distance)) return middle + distance;
    }
    return middle;
  }

  double gain_of(const Group& group) const {
    double gain = 0;
    for (const size_t index : group.members) gain += candidates_[index].gain;
    return gain;
  }

  bool split_worst_group() {
    // Beyond the budget, more error does not make a group more worth looking into; more to gain does.
    const auto promise = [&](const Group& group) {
      return group.members.size() < 2 ? 0 : std::min(group.excess, budget_ * budget_) * gain_of(group);
    };
    Group& worst = *std::ranges::max_element(groups_, {}, promise);
    if (promise(worst) == 0) return false;
    const size_t cut = cut_of(worst.members);
    const Group first{worst.members.first(cut), excess_of(worst.members.first(cut))};
    worst.members = worst.members.subspan(cut);
    // A small difference of two rough figures would be mostly their roughness.
    const bool can_subtract = worst.excess < kAdditiveUpTo && first.excess < worst.excess / 2;
    worst.excess = can_subtract ? worst.excess - first.excess : excess_of(worst.members);
    groups_.push_back(first);
    return true;
  }

  /// Lines the candidates up from the least error for their gain, and finds how many fit by interpolation.
  Selection confirm(double least) {
    std::ranges::stable_sort(groups_, {}, [&](const Group& group) { return group.excess / gain_of(group); });
    std::vector<size_t> order;
    std::vector<double> predicted{0};
    for (const Group& group : groups_) {
      for (const size_t index : group.members) {
        order.push_back(index);
        predicted.push_back(predicted.back() + (group.excess * candidates_[index].gain / gain_of(group)));
      }
    }
    size_t fits = 0;
    size_t exceeds = order.size();
    double correction = 1;
    const double floor = least * least;
    // The last run must not be wasted on a near miss.
    for (int64_t runs = std::min(runs_left_, kConfirmingRuns); runs > 0 && fits + 1 < exceeds; --runs) {
      const double room = ((budget_ * budget_) - floor) * (runs == 1 && fits == 0 ? 0.5 : 0.97);
      const auto beyond = std::ranges::upper_bound(predicted, room / correction) - predicted.begin();
      const size_t count = std::clamp<size_t>(beyond - 1, fits + 1, exceeds - 1);
      const double error = measure(std::span(order).first(count), false);
      (error <= budget_ ? fits : exceeds) = count;
      if (error <= budget_) least = error;
      if (predicted[count] > 0) correction = std::max(((error * error) - floor) / predicted[count], 0.1);
    }
    return selection(std::span(order).first(fits), least);
  }

  double budget_;
  std::span<const Candidate> candidates_;
  const std::function<double(const Trial&)>& measure_;
  int64_t& runs_left_;
  std::vector<size_t> all_;
  std::vector<Group> groups_;
  double floor_ = 0;  ///< The squared error of a quick trial that takes nothing.
};

}  // namespace

Selection select_within(double budget, std::span<const Candidate> candidates,
                        const std::function<double(const Trial&)>& measure, int64_t& runs_left) {
  return BudgetSearch(budget, candidates, measure, runs_left).run();
}

}  // namespace onnxmill::quantization
