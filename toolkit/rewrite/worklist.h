#pragma once

#include <deque>
#include <vector>

#include "ir/node.h"

namespace onnxmill {

/// Nodes that deserve another look, first in first out, each at most once.
class Worklist {
 public:
  void push(Node& node) {
    if (node.id() >= queued_.size()) queued_.resize(2 * (size_t{node.id()} + 1));
    if (queued_[node.id()]) return;
    queued_[node.id()] = true;
    nodes_.push_back(&node);
  }

  /// Null when nothing is left. Passes over nodes that were erased while they waited.
  Node* pop() {
    while (!nodes_.empty()) {
      Node* node = nodes_.front();
      nodes_.pop_front();
      queued_[node->id()] = false;
      if (!node->is_erased()) return node;
    }
    return nullptr;
  }

 private:
  std::deque<Node*> nodes_;
  std::vector<bool> queued_;
};

}  // namespace onnxmill
