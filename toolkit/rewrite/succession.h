// Which nodes take the place of those that a rewrite erases, so that the user can still name the old ones.
#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "ir/model.h"

namespace onnxmill {

/// Makes `node`, and its ancestors, ancestors of `heir`.
void inherit(Node& heir, const Node& node);

/// Gives `heir` the name of `node`, which the writer adapts if their operators differ.
void lend_name(const Node& node, Node& heir);

/// The heirs of one rewrite are the nodes that it makes or edits. An erased node passes to those of them that apply its
/// operator, and if none does, to all. With no heirs, as when a constant is folded, it is forgotten.
///
/// An heir that has the name of another operator takes that of an erased node of its own operator instead.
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
  struct Legacy {
    Ancestry::Set nodes = Ancestry::kNone;
    const Node* namesake = nullptr;
  };

  std::map<Op, Legacy> by_operator_;
  Ancestry::Set for_all_ = Ancestry::kNone;
};

}  // namespace onnxmill
