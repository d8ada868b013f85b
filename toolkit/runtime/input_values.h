// Seeded values that suit what a model does with each input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "runtime/datum.h"
#include "runtime/settings.h"

namespace onnxmill::runtime {

class InputValues {
 public:
  /// Covers the inputs that have no default. Both arguments must outlive it.
  InputValues(const Graph& graph, const InputSettings& settings);

  /// The ranges to try in turn for integers whose purpose is unknown; just one if there are none such.
  std::vector<Range> integer_guesses() const;
  /// `shapes` has an entry for each input, in order.
  Data generate(const std::vector<Ints>& shapes, Range integer_guess, size_t sample) const;

 private:
  struct Input {
    const Port* port = nullptr;
    std::optional<Range> range;
    bool is_mask = false;
  };

  std::vector<Input> inputs_;
  uint64_t seed_;
};

}  // namespace onnxmill::runtime
