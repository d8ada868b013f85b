#include "rewrite/succession.h"

namespace onnxmill {
namespace {

Ancestry::Set with_node(Ancestry::Set set, const Node& node) {
  return node.graph().model().ancestry.add({node.name, node.op(), set, node.ancestors});
}

bool has_true_name(const Node& node) {
  return !node.name.empty() && (node.name_lender == Op::End || node.is(node.name_lender));
}

}  // namespace

void lend_name(const Node& node, Node& heir) {
  heir.name_lender = node.name_lender == Op::End ? node.op() : node.name_lender;
  heir.name = node.name;
}

void inherit(Node& heir, const Node& node) {
  if (heir.name != node.name || heir.ancestors != node.ancestors) heir.ancestors = with_node(heir.ancestors, node);
}

void Succession::add_heir(Node& node) {
  heirs_.push_back(&node);
  heir_operators_.set(std::to_underlying(node.op()));
}

void Succession::add_erased(const Node& node) {
  if (heirs_.empty() || node.is(Op::Constant)) return;
  if (!heir_operators_[std::to_underlying(node.op())]) {
    for_all_ = with_node(for_all_, node);
    return;
  }
  Legacy& legacy = by_operator_[node.op()];
  legacy.nodes = with_node(legacy.nodes, node);
  if (!legacy.namesake && has_true_name(node) && !node.is(Op::Unknown)) legacy.namesake = &node;
}

void Succession::settle() {
  for (Node* heir : heirs_) {
    Ancestry& ancestry = heir->graph().model().ancestry;
    heir->ancestors = ancestry.join(heir->ancestors, for_all_);
    const auto own = by_operator_.find(heir->op());
    if (own == by_operator_.end()) continue;
    Legacy& legacy = own->second;
    heir->ancestors = ancestry.join(heir->ancestors, legacy.nodes);
    if (legacy.namesake && heir->name_lender != Op::End && !heir->is_erased() && !has_true_name(*heir))
      lend_name(*std::exchange(legacy.namesake, nullptr), *heir);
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
