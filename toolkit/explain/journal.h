#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "explain/trail.h"
#include "ir/model.h"

namespace onnxmill::explain {

/// A trail between two stages. It holds for the model that the first leaves, and for its clones.
struct Bookmark {
  Trail trail;
  /// For each followed node that is still there: its position in the model, and its index in the trail.
  std::vector<std::pair<size_t, size_t>> positions;
};

/// Starts a trail at the nodes that the words stand for: names of nodes, with wildcards, names of their outputs, or
/// operators.
Bookmark start_trail(const Model& model, std::span<const std::string> words);

/// Keeps the trail while one stage works on a model.
class Journal {
 public:
  Journal(const Model& model, Bookmark bookmark, std::string stage);

  bool follows(const Node& node) const { return followed_.contains(node.id()); }
  /// In the order of their making.
  std::vector<const Node*> followed() const;
  /// Gives the node's index in the trail.
  size_t follow(const Node& node);
  void drop(const Node& node) { followed_.erase(node.id()); }

  /// For a node that is followed. What is said again, in a later round, is listed once.
  void add(const Node& node, Event event);
  /// Takes back why a pattern declined at `root`, or at any root if that is null.
  void retract(const Node& node, std::string_view pattern, const std::vector<NodeLabel>* root);
  /// Credits the pass with the events since the last call.
  void end_pass(std::string_view pass);

  Bookmark finish() &&;

 private:
  struct Entry {
    const Node* node;
    size_t index;
  };

  const Model& model_;
  Trail trail_;
  std::string stage_;
  std::map<uint32_t, Entry> followed_;  ///< By id.
  std::vector<size_t> uncredited_;      ///< The nodes that have events of the current pass.
};

/// With the name that the node would be written under, but for clashes.
NodeLabel current_label(const Node& node);

}  // namespace onnxmill::explain
