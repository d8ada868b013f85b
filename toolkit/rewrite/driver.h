#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "rewrite/pattern.h"
#include "rewrite/rewriter.h"

namespace onnxmill {

/// Applies patterns until none fires: at most one walk over the model, then the nodes that edits have touched.
class Driver {
 public:
  /// Takes up to 64 patterns.
  Driver(Rewriter& rewriter, std::span<const Pattern> patterns, std::stop_token stop);

  /// Gives how often each pattern fired. Throws Cancelled, and ModelError if the patterns undo each other.
  std::vector<size_t> run();

 private:
  /// A bit for each pattern.
  using PatternSet = uint64_t;

  bool may_find_a_root() const;
  void walk(const Graph& graph);
  void visit(Node& node);
  void try_patterns(Node& node, PatternSet candidates);
  bool attempt(const Pattern& pattern, Node& node, int opset);

  Rewriter& rewriter_;
  std::span<const Pattern> patterns_;
  std::stop_token stop_;
  std::array<PatternSet, kOpCount> patterns_by_root_{};
  std::vector<size_t> counts_;
  size_t rewrites_left_;
};

}  // namespace onnxmill
