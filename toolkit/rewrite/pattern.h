#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ir/node.h"
#include "rewrite/rewriter.h"

namespace onnxmill {

/// What a pattern does with a root. It is made of a function `(Node& root, Rewriter&)` that gives one of two things:
/// - a `Value*`, which then replaces the root's output, or null if the pattern does not apply;
/// - a `bool`, if it makes its own edits: whether it has.
struct Rewrite : std::function<bool(Node& root, Rewriter& rewriter)> {
  template <std::invocable<Node&, Rewriter&> Function>
  Rewrite(Function rewrite)  // NOLINT(google-explicit-constructor): a pattern lists its function as it is.
      : function([rewrite = std::move(rewrite)](Node& root, Rewriter& rewriter) mutable {
          const auto result = rewrite(root, rewriter);
          if constexpr (std::is_pointer_v<decltype(result)>) {
            if (result) rewriter.replace(root.output(), result);
          }
          return static_cast<bool>(result);
        }) {}
};

/// A local rewrite, offered each node of the operators in `roots`, in every graph and function body.
///
/// It checks first and edits second: if it does not apply, it has changed nothing. Each success must bring the graph
/// nearer to a form on which no pattern fires. It is never offered a node that `is_protected`. The root is best the
/// last node of what is matched, with the rest reached by `producer`; the other nodes then go by themselves once
/// nothing uses them. Once more than the root has matched, it says why it stops, with `Rewriter::decline`.
struct Pattern {
  std::string name;
  std::vector<Op> roots;  ///< Empty for every node.
  Rewrite rewrite;
  int min_opset = kOldestOpset;
  /// It regroups or refactors floating-point arithmetic, so it is not offered a root whose last bit matters.
  bool inexact = false;
};

/// Marks all of a pass's patterns as `inexact`.
inline std::vector<Pattern> inexact(std::vector<Pattern> patterns) {
  for (Pattern& pattern : patterns) pattern.inexact = true;
  return patterns;
}

}  // namespace onnxmill
