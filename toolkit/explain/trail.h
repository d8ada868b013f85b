// What happened to the nodes that `--explain` names, as plain values for the reports.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/labels.h"

namespace onnxmill::explain {

enum class Action : uint8_t {
  Replaced,  ///< By its heirs. The `others` went with it.
  Merged,    ///< With its heir, an older node that computes the same.
  Folded,
  Removed,
  Copied,  ///< With the graph that it was in. Its heirs are the copies.
  Changed,
  Declined,  ///< The `others` hold the pattern's root, unless that is the node itself.
  Tried,     ///< A pattern looked at it, and found too little of its form to give a reason.
  Protected,
};

inline constexpr std::array kActions{Action::Replaced, Action::Merged, Action::Folded,
                                     Action::Removed,  Action::Copied, Action::Changed,
                                     Action::Declined, Action::Tried,  Action::Protected};
inline constexpr auto kActionNames = std::to_array<std::string_view>(
    {"replaced", "merged", "folded", "removed", "copied", "changed", "declined", "tried", "protected"});

constexpr std::string_view name_of(Action action) { return kActionNames[static_cast<size_t>(action)]; }

struct Event {
  Action action;
  std::string detail;
  std::vector<size_t> heirs;  ///< Indices into `Trail::nodes`.
  std::vector<NodeLabel> others;
  std::string stage;
  std::string pass;     ///< Empty if it holds for all passes.
  std::string pattern;  ///< Or the user's rule. Empty if the pass has none.
};

struct FollowedNode {
  NodeLabel label;  ///< As in the input, or as it was made.
  std::vector<Event> events;
  std::optional<NodeLabel> in_output;
};

/// The nodes that were asked for and all that came of them, each once.
struct Trail {
  /// Those that were asked for come first, in the order of the input.
  std::vector<FollowedNode> nodes;
  size_t asked = 0;
  /// What was asked for and matches no node of this model.
  std::vector<std::string> unmatched;
};

}  // namespace onnxmill::explain
