#include "runtime/axes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "runtime/ports.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::runtime {
namespace {

bool mentions(std::string_view name, std::string_view word) { return lower_case(name).contains(word); }
bool mentions_past(std::string_view name) { return mentions(name, "past") || mentions(name, "cache"); }

/// For the `ordinal`th of the axes that come first in their inputs.
int64_t batch_size(const SizeRule& rule, size_t ordinal, size_t sample) {
  constexpr std::array<int64_t, 5> kSizes{2, 3, 1, 4, 6};
  return rule.single_batch ? 1 : kSizes[(sample + ordinal) % kSizes.size()];
}

/// For the `ordinal`th of the other axes. Sizes within a sample differ, so that a mix-up of two axes shows.
int64_t inner_size(const SizeRule& rule, size_t ordinal, size_t sample) {
  constexpr std::array<int64_t, 5> kSmall{5, 13, 8, 19, 10};
  if (rule.all) return *rule.all;
  if (rule.unit == 1) return kSmall[sample % kSmall.size()] + static_cast<int64_t>(2 * (ordinal % 8));
  const auto multiple = static_cast<int64_t>(2 + ((sample + ordinal) % 4));
  return (multiple * rule.unit) - (rule.ragged ? 3 + static_cast<int64_t>(sample % 16) : 0);
}

}  // namespace

std::string axis_key(const std::string& input, size_t position) { return fmt::format("{}:{}", input, position); }

Axes::Axes(const Graph& graph, const GivenSizes& given) {
  for (const Port* input : required_inputs(graph)) add_input(*input, given);
}

void Axes::add_input(const Port& input, const GivenSizes& given) {
  const std::string& input_name = input.value->name;
  const Type& type = innermost(input.declaration.type);
  // An unknown rank is taken to be 2, unless sizes are given for more axes.
  Shape shape = type.shape.value_or(Shape(2));
  while (!type.shape && given.contains(axis_key(input_name, shape.size()))) shape.emplace_back();

  std::vector<Slot>& slots = inputs_.emplace_back();
  for (size_t position = 0; position < shape.size(); ++position) {
    const Extent& extent = shape[position];
    if (is_fixed(extent)) {
      slots.push_back({.size = *extent.number()});
      continue;
    }
    const std::string key = axis_key(input_name, position);
    const bool named = extent.name() && !extent.name()->empty() && *extent.name() != "?";
    const size_t index = axis_named(named ? *extent.name() : key, position, given);
    index_by_key_.emplace(key, index);
    slots.push_back({.axis = index});

    Axis& axis = axes_[index];
    if (const auto sizes = given.find(key); sizes != given.end()) axis.given = sizes->second;
    axis.is_last |= position + 1 == shape.size();
    if (position == 0) continue;
    const bool is_past = mentions_past(input_name);
    const bool is_mask = mentions(input_name, "mask");
    axis.is_past |= is_past && !is_mask;
    axis.is_spatial |= shape.size() == 4 && is_floating(type.element) && !is_past && !is_mask;
    axis.only_in_masks &= is_mask;
  }
}

size_t Axes::axis_named(const std::string& name, size_t position, const GivenSizes& given) {
  const auto [entry, is_new] = index_by_key_.emplace(name, axes_.size());
  if (is_new) {
    Axis& axis = axes_.emplace_back(name, position);
    axis.is_past = mentions_past(name) && !name.contains('+');
    if (const auto sizes = given.find(name); sizes != given.end()) axis.given = sizes->second;
  }
  return entry->second;
}

std::vector<std::string> Axes::keys() const { return {std::from_range, std::views::keys(index_by_key_)}; }

std::vector<std::vector<std::string>> Axes::free_groups() const {
  std::vector<std::vector<std::string>> groups;
  for (const std::vector<Slot>& slots : inputs_) {
    // Channels come first or last, so the two pairs of neighbours cover both layouts.
    for (size_t height = 2; height >= 1 && slots.size() == 4; --height) {
      const auto [first, second] = std::pair(slots[height].axis, slots[height + 1].axis);
      if (!first || !second || !is_free_spatial(*first) || !is_free_spatial(*second)) continue;
      groups.push_back({axes_[*first].name, axes_[*second].name});
    }
  }
  for (const bool batch : {false, true}) {
    for (const Axis& axis : axes_) {
      if (axis.given.empty() && (axis.position == 0) == batch) groups.push_back({axis.name});
    }
  }
  return groups;
}

std::vector<Axes::Place> Axes::repeated_slots() const {
  // A decoder repeats its axes in every layer's cache, and each place costs a run.
  constexpr size_t kMostPerAxis = 3;
  std::vector<size_t> seen(axes_.size());
  std::vector<Place> places;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    for (size_t position = 0; position < inputs_[input].size(); ++position) {
      const std::optional<size_t> axis = inputs_[input][position].axis;
      if (!axis || !axes_[*axis].given.empty()) continue;
      if (const size_t earlier = seen[*axis]++; earlier > 0 && earlier <= kMostPerAxis)
        places.emplace_back(input, position);
    }
  }
  return places;
}

/// A decoder's mask spans its cache and its new tokens.
std::optional<SizeRule::Sum> Axes::sum_by_names() const {
  std::optional<size_t> total;
  std::optional<size_t> past;
  std::optional<size_t> added;
  for (size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    if (axis.position == 0) continue;
    if (axis.only_in_masks || mentions(axis.name, "total")) {
      total = total.value_or(i);
    } else if (axis.is_past) {
      past = past.value_or(i);
    } else {
      added = added.value_or(i);
    }
  }
  if (!total || !past || !added) return std::nullopt;
  return SizeRule::Sum{*total, *past, *added};
}

std::vector<SizeRule::Sum> Axes::possible_sums() const {
  const size_t count = std::min<size_t>(axes_.size(), 5);
  std::vector<SizeRule::Sum> sums;
  for (size_t total = 0; total < count; ++total) {
    for (size_t past = 0; past < count; ++past) {
      for (size_t added = past + 1; added < count; ++added) {
        if (total != past && total != added) sums.push_back({total, past, added});
      }
    }
  }
  return sums;
}

std::vector<SizeRule> Axes::rules() const {
  using enum SizeRule::Tie;
  const std::optional<SizeRule::Sum> sum = sum_by_names();
  std::vector<SizeRule> rules;
  if (std::ranges::any_of(axes_, &Axis::is_spatial)) {
    rules = {{.sum = sum, .unit = 32, .ragged = true}, {.sum = sum, .unit = 32}};
  }
  if (sum) rules.push_back({.sum = sum});
  for (const bool single_batch : {false, true}) {
    for (const int64_t unit : {1, 32, 128, 1024}) {
      for (const SizeRule::Tie tie : {None, ByPosition, AllButBatch, AllButLast, All}) {
        rules.push_back({.tie = tie, .unit = unit, .single_batch = single_batch});
      }
      if (unit != 1 || single_batch) continue;
      for (const SizeRule::Sum& guess : possible_sums()) rules.push_back({.sum = guess});
    }
  }
  for (const int64_t size : {224, 256, 512, 3, 1}) rules.push_back({.all = size, .single_batch = true});
  return rules;
}

/// Exporters name some axes by a formula. Those with sums and products, such as "2*past + new", are understood.
std::optional<int64_t> Axes::evaluate(const std::string& formula, const Ints& sizes) const {
  int64_t sum = 0;
  for (const std::string& term : split(formula, '+')) {
    int64_t product = 1;
    for (const std::string& factor : split(term, '*')) {
      const auto axis = index_by_key_.find(factor);
      const auto number = axis == index_by_key_.end() ? parse_integer(factor) : sizes[axis->second];
      if (!number || __builtin_mul_overflow(product, *number, &product)) return std::nullopt;
    }
    if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
  }
  return sum;
}

Ints Axes::sizes(const SizeRule& rule, size_t sample) const {
  using enum SizeRule::Tie;
  const auto is_free = [&](size_t axis) { return axes_[axis].given.empty(); };
  Ints sizes;
  std::array<size_t, 2> counts{};
  for (const Axis& axis : axes_) {
    const bool is_batch = rule.tie == AllButLast ? !axis.is_last : axis.position == 0 && rule.tie != All;
    size_t ordinal = counts[is_batch ? 0 : 1]++;
    if (rule.tie != None) ordinal = rule.tie == ByPosition ? axis.position : 0;
    if (!axis.given.empty()) {
      sizes.push_back(axis.given[sample % axis.given.size()]);
    } else if (rule.empty_past && axis.is_past) {
      sizes.push_back(0);
    } else {
      sizes.push_back(is_batch ? batch_size(rule, ordinal, sample) : inner_size(rule, ordinal, sample));
    }
  }
  if (rule.step_before && rule.sum) sizes[rule.sum->added] = std::exchange(sizes[rule.sum->past], 0);
  for (size_t i = 0; i < axes_.size(); ++i) {
    const bool is_formula = axes_[i].name.contains('+') || axes_[i].name.contains('*');
    if (is_formula && is_free(i)) sizes[i] = evaluate(axes_[i].name, sizes).value_or(sizes[i]);
  }
  if (!rule.sum) return sizes;
  const auto [total, past, added] = *rule.sum;
  if (is_free(total)) {
    sizes[total] = sizes[past] + sizes[added];
  } else {
    if (is_free(added))
      sizes[added] = is_free(past) ? std::min(sizes[added], sizes[total]) : sizes[total] - sizes[past];
    if (is_free(past)) sizes[past] = sizes[total] - sizes[added];
  }
  return sizes;
}

std::vector<Ints> Axes::shapes(const SizeRule& rule, size_t sample) const {
  const Ints axis_sizes = sizes(rule, sample);
  std::vector<Ints> shapes;
  for (const std::vector<Slot>& slots : inputs_) {
    Ints& shape = shapes.emplace_back();
    for (const Slot& slot : slots) shape.push_back(slot.axis ? axis_sizes[*slot.axis] : slot.size);
  }
  return shapes;
}

}  // namespace onnxmill::runtime
