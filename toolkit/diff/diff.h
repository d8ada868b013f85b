// What differs between two models, A and B, beyond the figures that each has by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/labels.h"
#include "ir/model.h"

namespace onnxmill::diff {

enum class Fate : uint8_t {
  Went,
  Came,
  Changed,
  Renamed,  ///< Nothing but its name differs.
  Merged,   ///< Of a weight: B has its contents, but as the counterpart of another weight.
};

constexpr std::string_view name_of(Fate fate) {
  switch (fate) {
    case Fate::Went: return "went";
    case Fate::Came: return "came";
    case Fate::Changed: return "changed";
    case Fate::Renamed: return "renamed";
    case Fate::Merged: return "merged";
  }
  return {};
}

template <class Label>
struct Difference {
  Fate fate;
  std::optional<Label> a;
  std::optional<Label> b;
  std::vector<std::string> changes;  ///< Such as `axis: 1 -> 2`.
};

template <class Label>
struct Differences {
  size_t same = 0;
  std::vector<Difference<Label>> entries;
};

struct WeightLabel {
  std::string name;
  std::string type;
  std::string graph;
  uint64_t bytes = 0;
};

/// An output that a graph has in both models, but takes from different places.
struct RewiredOutput {
  std::string graph;
  std::string name;
};

struct ModelDiff {
  /// In the order of A, then of B. Constant nodes count as weights and not as nodes.
  Differences<NodeLabel> nodes;
  /// The largest first.
  Differences<WeightLabel> weights;
  std::vector<RewiredOutput> rewired_outputs;
};

/// Takes time in proportion to the models. It reads the weights that may be equal, in parallel. Throws ModelError.
ModelDiff compare(const Model& a, const Model& b);

}  // namespace onnxmill::diff
