#pragma once

#include <bitset>
#include <cstddef>
#include <span>
#include <stop_token>
#include <vector>

#include "rewrite/pattern.h"
#include "rewrite/rewriter.h"

namespace onnxmill {

/// Applies patterns until none fires: at most one walk over the model, then the nodes that edits have touched.
class Driver {
 public:
  Driver(Rewriter& rewriter, std::span<const Pattern> patterns, std::stop_token stop);

  /// Gives how often each pattern fired. Throws Cancelled, and ModelError if the patterns undo each other.
  std::vector<size_t> run();

 private:
  using OpSet = std::bitset<kOpCount>;

  bool may_find_a_root() const;
  void walk(Graph& graph);
  void visit(Node& node);
  void try_patterns(Node& node);
  bool attempt(const Pattern& pattern, Node& node, int opset);

  Rewriter& rewriter_;
  std::span<const Pattern> patterns_;
  std::stop_token stop_;
  std::vector<OpSet> roots_;  ///< Of each pattern.
  OpSet all_roots_;
  std::vector<size_t> counts_;
  size_t rewrites_left_;
};

}  // namespace onnxmill
