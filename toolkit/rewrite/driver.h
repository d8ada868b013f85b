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
  Driver(Rewriter& rewriter, std::span<const Pattern> patterns, std::stop_token stop);

  /// Gives how often each pattern fired. Throws Cancelled, and ModelError if the patterns undo each other.
  std::vector<size_t> run();

 private:
  /// A link in the list of the patterns that have one operator as a root.
  struct Offer {
    uint32_t pattern;
    uint32_t next;  ///< Zero at the end.
  };

  void add_root(Op op, uint32_t pattern);
  void visit(Node& node);
  void try_patterns(Node& node);
  bool attempt(const Pattern& pattern, Node& node);

  Rewriter& rewriter_;
  RewriteObserver* observer_ = rewriter_.model().observer;
  std::span<const Pattern> patterns_;
  std::stop_token stop_;
  std::array<uint32_t, kOpCount + 1> first_offers_{};  ///< By operator.
  std::vector<Offer> offers_{1};
  bool finds_a_root_ = false;
  const Graph* graph_ = nullptr;  ///< Of the latest root.
  int opset_ = 0;                 ///< Of that graph.
  std::vector<size_t> counts_;
  size_t rewrites_left_;
};

}  // namespace onnxmill
