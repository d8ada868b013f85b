#include "explain/attempt.h"

#include <exception>
#include <memory>

#include "explain/numbering.h"
#include "ir/clone.h"
#include "rewrite/observer.h"

namespace onnxmill::explain {
namespace {

class Rehearsal final : public RewriteObserver {
 public:
  Rehearsal(const Model& model, const Target& target)
      : clone_(clone(model)),
        rewriter_(*clone_, target),
        copies_(model.node_id_limit()),
        originals_(clone_->node_id_limit()) {
    const std::vector<const Node*> nodes = in_order(model);
    size_t index = 0;
    for_each_node(*clone_, [&](Node& copy) {
      originals_[copy.id()] = nodes[index];
      copies_[nodes[index++]->id()] = &copy;
    });
    clone_->observer = this;
  }

  /// Adds to the attempt what it sees, and gives whether it came close.
  bool run(Attempt& attempt) {
    Node* root = copies_[attempt.root->id()];
    if (!root || root->is_erased()) return false;
    // Patterns take for granted what operators have meant since then.
    if (root->opset() < kOldestOpset) return true;
    attempt_ = &attempt;
    const size_t known_reasons = attempt.reasons.size();
    rewriter_.insert_before(*root);
    bool fires = true;
    try {
      fires = attempt.pattern->rewrite(*root, rewriter_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it got as far as writing what the opset lacks.
    }
    rewriter_.sweep();
    if (fires) attempt.reasons.resize(known_reasons);
    return fires || attempt.reasons.size() > known_reasons;
  }

  void examined(const Node& node, bool is_shared) override {
    if (node.id() < originals_.size()) attempt_->looks.push_back({originals_[node.id()], is_shared});
  }
  void declined(const Node* /*node*/, const std::string& reason) override { attempt_->reasons.push_back(reason); }

 private:
  std::unique_ptr<Model> clone_;
  Rewriter rewriter_;
  std::vector<Node*> copies_;
  std::vector<const Node*> originals_;
  Attempt* attempt_ = nullptr;
};

}  // namespace

std::vector<Attempt> rehearse(const Model& model, const Target& target, std::span<const Attempt> turned_away) {
  std::vector<Attempt> close;
  if (turned_away.empty()) return close;
  Rehearsal rehearsal(model, target);
  for (Attempt attempt : turned_away) {
    if (rehearsal.run(attempt)) close.push_back(std::move(attempt));
  }
  return close;
}

}  // namespace onnxmill::explain
