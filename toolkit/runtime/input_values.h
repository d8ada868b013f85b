// Seeded values that suit what a model does with each input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "runtime/datum.h"
#include "runtime/input_roles.h"
#include "runtime/settings.h"

namespace onnxmill::runtime {

/// All but the first are edge cases, in which faults show that ordinary values hide.
enum class Filling : uint8_t { Ordinary, LeftPadded, MaskedRow, Zeros, FlatRows, Large };

/// All that decides one set of inputs.
struct InputRecipe {
  std::vector<Ints> shapes;  ///< For each input, in order.
  InputRange integers;       ///< For those whose purpose is unknown.
  size_t sample = 0;
  bool only_positive = false;  ///< Of floats.
  /// What the model itself has put in its caches. They take the place of ordinary values of the same shape.
  Data caches;
  Filling filling = Filling::Ordinary;
  double gain = 1;  ///< By how much `Filling::Large` multiplies floats.
};

class InputValues {
 public:
  /// Covers the inputs that have no default. Both arguments must outlive it.
  InputValues(const Graph& graph, const InputSettings& settings);

  /// The ranges to try in turn for integers whose purpose is unknown; just one if there are none such.
  std::vector<InputRange> integer_guesses() const;
  /// An input whose range the user has given stays in it, whatever the filling.
  Data generate(const InputRecipe& recipe) const;

 private:
  std::optional<InputRange> given_range(const InputRole& role) const;

  std::vector<InputRole> roles_;
  const InputSettings& settings_;
};

}  // namespace onnxmill::runtime
