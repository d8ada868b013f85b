// What a model does with each of its inputs, as far as that tells which values suit it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "runtime/settings.h"

namespace onnxmill::runtime {

struct InputRole {
  enum class Mask : uint8_t {
    None,
    Flags,     ///< 1 keeps a position, and 0 hides it.
    Additive,  ///< It is added to attention scores: 0 keeps a position, and the lowest number hides it.
  };

  const Port* port = nullptr;
  Mask mask = Mask::None;
  /// The indices that are valid in every table that it selects from.
  std::optional<InputRange> indices;
  /// A constant that it is tested for, such as a sample rate.
  std::optional<double> tested_for;
  /// Its values bear on how large a tensor gets or how long a loop runs, as the speed of a voice does.
  bool steers_work = false;
};

/// For the inputs that have no default, in order.
std::vector<InputRole> input_roles(const Graph& graph);

}  // namespace onnxmill::runtime
