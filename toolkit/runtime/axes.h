// The dynamic axes of a model's inputs, and sizes for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/graph.h"

namespace onnxmill::runtime {

/// By the name of an axis or by `INPUT:AXIS`, the sizes that it must take in turn.
using GivenSizes = std::map<std::string, std::vector<int64_t>>;

/// A guess at what a model demands of its sizes. Files do not say, so guesses are tried until the model runs.
struct SizeRule {
  enum class Tie : uint8_t { None, ByPosition, AllButBatch, AllButLast, All };

  /// Three axes, by index, of which the first is the sum of the others.
  struct Sum {
    size_t total = 0;
    size_t past = 0;
    size_t added = 0;
  };

  Tie tie = Tie::None;  ///< Which axes get equal sizes.
  std::optional<Sum> sum;
  int64_t unit = 1;            ///< Sizes other than the batch's are multiples of it,
  bool ragged = false;         ///< plus a remainder,
  std::optional<int64_t> all;  ///< or are all this.
  bool single_batch = false;
  bool empty_past = false;
  /// The step before: the past of `sum` is still empty, and what is added is as long as that past will be.
  bool step_before = false;
};

class Axes {
 public:
  /// An axis of an input, both by position.
  using Place = std::pair<size_t, size_t>;

  Axes() = default;
  /// Covers the inputs that have no default.
  Axes(const Graph& graph, const GivenSizes& given);

  /// The most telling first.
  std::vector<SizeRule> rules() const;
  /// For each input, in order, its dimensions in that sample. Different samples get different sizes.
  std::vector<Ints> shapes(const SizeRule& rule, size_t sample) const;
  /// The keys that `given` can have for this model.
  std::vector<std::string> keys() const;
  /// The names of axes without given sizes, in groups whose size is worth choosing together: first the height and width
  /// of images, then each axis alone, with the batch last.
  std::vector<std::vector<std::string>> free_groups() const;
  /// A few of the places at which an axis without given sizes appears once more.
  std::vector<Place> repeated_slots() const;

 private:
  struct Axis {
    std::string name;
    size_t position = 0;   ///< In the first input that has it.
    bool is_last = false;  ///< In any input.
    bool is_spatial = false;
    bool is_past = false;
    bool only_in_masks = true;
    std::vector<int64_t> given;
  };
  /// A declared dimension: an axis, or else a fixed size.
  struct Slot {
    std::optional<size_t> axis;
    int64_t size = 0;
  };

  void add_input(const Port& input, const GivenSizes& given);
  size_t axis_named(const std::string& name, size_t position, const GivenSizes& given);
  bool is_free_spatial(size_t axis) const { return axes_[axis].is_spatial && axes_[axis].given.empty(); }
  std::optional<SizeRule::Sum> sum_by_names() const;
  std::vector<SizeRule::Sum> possible_sums() const;
  Ints sizes(const SizeRule& rule, size_t sample) const;
  std::optional<int64_t> evaluate(const std::string& formula, const Ints& sizes) const;

  std::vector<Axis> axes_;
  std::map<std::string, size_t, std::less<>> index_by_key_;
  std::vector<std::vector<Slot>> inputs_;
};

/// "input:2", which names an axis whether or not the model does.
std::string axis_key(const std::string& input, size_t position);

}  // namespace onnxmill::runtime
