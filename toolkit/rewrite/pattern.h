#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/node.h"
#include "rewrite/rewriter.h"

namespace onnxmill {

/// A local rewrite, offered each node of the operators in `roots`, in every graph and function body.
///
/// It checks first and edits second: it either gives false and has changed nothing, or edits through the Rewriter and
/// gives true. Each success must bring the graph nearer to a form on which no pattern fires. It is never offered a
/// node that `is_protected`. The root is best the last node of what is matched, with the rest reached by `producer`;
/// the other nodes then go by themselves once nothing uses them. Once more than the root has matched, it says why it
/// stops, with `Rewriter::decline`.
struct Pattern {
  std::string name;
  std::vector<Op> roots;  ///< Empty for every node.
  std::function<bool(Node& root, Rewriter& rewriter)> rewrite;
  /// Before opset 7, broadcasting and several operators meant something else.
  int min_opset = 7;
  /// It regroups or refactors floating-point arithmetic, so it is not offered a root whose last bit matters.
  bool inexact = false;
};

/// Marks all of a pass's patterns as `inexact`.
inline std::vector<Pattern> inexact(std::vector<Pattern> patterns) {
  for (Pattern& pattern : patterns) pattern.inexact = true;
  return patterns;
}

}  // namespace onnxmill
