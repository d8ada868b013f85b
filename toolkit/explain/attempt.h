#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/model.h"
#include "rewrite/pattern.h"

namespace onnxmill::explain {

/// One offer of a root to a pattern.
struct Attempt {
  struct Look {
    const Node* node;
    bool is_shared;
  };

  const Pattern* pattern = nullptr;
  std::string name;
  const Node* root = nullptr;
  bool is_admitted = false;
  bool has_fired = false;
  std::vector<Look> looks;
  std::vector<std::string> reasons;
};

/// The driver turns a pattern away before it has matched anything, as for an opset that is too low. That is worth
/// telling only where it would have come close. So this runs such attempts on a clone of the model, and gives those
/// that did, with the nodes that they looked at. So a pattern that has a `min_opset` of its own, or is `inexact`, must
/// edit only through the Rewriter that it is given.
std::vector<Attempt> rehearse(const Model& model, const Target& target, std::span<const Attempt> turned_away);

}  // namespace onnxmill::explain
