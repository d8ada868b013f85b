// Which nodes take the place of those that a rewrite erases, so that the user can still name the old ones.
#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "ir/model.h"

namespace onnxmill {

/// Makes `node`, and its ancestors, ancestors of `heir`.
void inherit(Node& heir, const Node& node);

/// The heirs of one rewrite are the nodes that it makes or edits. An erased node passes to those of them that apply its
/// operator, and if none does, to all. With no heirs, as when a constant is folded, it is forgotten.
class Succession {
 public:
  void add_heir(Node& node);
  /// For a node that is about to be erased, once all heirs are known.
  void add_erased(const Node& node);
  /// Gives the heirs their ancestors, and clears.
  void settle();
  void clear();

 private:
  std::vector<Node*> heirs_;
  std::bitset<kOpCount> heir_operators_;
  std::map<Op, Ancestry::Set> by_operator_;
  Ancestry::Set for_all_ = Ancestry::kNone;
};

}  // namespace onnxmill
