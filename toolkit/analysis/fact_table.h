#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/fact.h"
#include "analysis/inference.h"
#include "analysis/polynomial.h"
#include "ir/value.h"

namespace onnxmill {

/// The facts of one model's values, and the unknowns in them. For analysis/ only.
class FactTable {
 public:
  /// Null if none is recorded. A fact stays where it is when others are added.
  const Fact* find(const Value& value) const { return value.id() < by_value_.size() ? by_value_[value.id()] : nullptr; }

  /// Stores `found`, with an unknown in each gap. A gap gets the same unknown each time, so that inferring a
  /// node again changes nothing unless more is known. Gives true if the fact changed.
  bool record(const Value& value, const PartialFact& found);

  /// What a value that no node produces is: an initializer, or an input of the model or of a function.
  PartialFact of_leaf(const Value& value);

 private:
  Dim unknown(const Value& value, Atom::Kind kind, size_t index, std::string name = {});
  std::optional<Dims> complete_contents(const Value& value, const Fact& fact, const PartialFact& found);
  Dim input_dimension(const Value& input, size_t axis, const std::string* name);
  PartialFact of_model_input(const Value& input);

  DimPool pool_;
  std::deque<Fact> facts_;
  std::vector<Fact*> by_value_;
  boost::unordered_flat_map<uint64_t, Dim> unknowns_;
  std::map<std::string, Dim> named_dimensions_;
};

/// All that a constant tells.
PartialFact partial_fact_of(const Tensor& tensor);

}  // namespace onnxmill
