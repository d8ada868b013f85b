#include "rewrite/succession.h"

namespace onnxmill {
namespace {

Ancestry::Set with_node(Ancestry::Set set, const Node& node) {
  return node.graph().model().ancestry.add({node.name, node.op(), set, node.ancestors});
}

}  // namespace

void inherit(Node& heir, const Node& node) {
  if (heir.name != node.name || heir.ancestors != node.ancestors) heir.ancestors = with_node(heir.ancestors, node);
}

void Succession::add_heir(Node& node) {
  heirs_.push_back(&node);
  heir_operators_.set(std::to_underlying(node.op()));
}

void Succession::add_erased(const Node& node) {
  if (heirs_.empty() || node.is(Op::Constant)) return;
  Ancestry::Set& set = heir_operators_[std::to_underlying(node.op())] ? by_operator_[node.op()] : for_all_;
  set = with_node(set, node);
}

void Succession::settle() {
  for (Node* heir : heirs_) {
    Ancestry& ancestry = heir->graph().model().ancestry;
    heir->ancestors = ancestry.join(heir->ancestors, for_all_);
    if (const auto own = by_operator_.find(heir->op()); own != by_operator_.end())
      heir->ancestors = ancestry.join(heir->ancestors, own->second);
  }
  clear();
}

void Succession::clear() {
  if (heirs_.empty()) return;
  heirs_.clear();
  heir_operators_.reset();
  by_operator_.clear();
  for_all_ = Ancestry::kNone;
}

}  // namespace onnxmill
