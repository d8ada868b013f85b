#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "analysis/fact.h"
#include "ir/model.h"

namespace onnxmill {

/// Bounds on whole numbers. Doubles hold them exactly wherever they are narrow enough to be of use.
struct Interval {
  double low = 0;
  double high = 0;

  bool lies_within(const Interval& outer) const { return low >= outer.low && high <= outer.high; }
};

/// The whole numbers that an integer, bool or floating type holds without a gap.
Interval whole_numbers_of(ElementType type);

/// Proves bounds on the elements of integer and bool tensors.
class IntegerRanges {
 public:
  explicit IntegerRanges(std::function<const Fact&(const Value*)> fact) : fact_(std::move(fact)) {}

  /// Those of its type, where nothing better is known.
  Interval of(const Value* value);
  /// Of the node's first output as if nothing could overflow. Empty for an operator that it has no rule for.
  std::optional<Interval> without_overflow(const Node& node);

 private:
  Interval settle(const Value& value) const;
  std::optional<Interval> by_rule(const Node& node) const;
  std::optional<Interval> hull_of_data(const Node& node) const;

  std::function<const Fact&(const Value*)> fact_;
  std::unordered_map<const Value*, Interval> known_;
};

}  // namespace onnxmill
