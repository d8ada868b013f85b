#include "rewrite/driver.h"

#include "rewrite/match.h"
#include "support/error.h"

namespace onnxmill {
namespace {

/// Far more rewrites than patterns that converge can make. Each leaves a kilobyte or two behind.
size_t rewrite_limit(const Model& model) { return (size_t{1} << 15) + (16 * model.value_id_limit()); }

}  // namespace

Driver::Driver(Rewriter& rewriter, std::span<const Pattern> patterns, std::stop_token stop)
    : rewriter_(rewriter),
      patterns_(patterns),
      stop_(std::move(stop)),
      counts_(patterns.size()),
      rewrites_left_(rewrite_limit(rewriter.model())) {
  for (auto index = static_cast<uint32_t>(patterns.size()); index-- > 0;) {
    for (const Op op : patterns[index].roots) add_root(op, index);
    for (size_t op = 0; patterns[index].roots.empty() && op < kOpCount; ++op) add_root(static_cast<Op>(op), index);
  }
}

inline void Driver::add_root(Op op, uint32_t pattern) {
  offers_.push_back({pattern, std::exchange(first_offers_[std::to_underlying(op)], offers_.size())});
  finds_a_root_ |= rewriter_.model().outline().contains(op);
}

inline void Driver::visit(Node& node) {
  if (rewriter_.shapes_.is_stale(node.id())) rewriter_.shapes_.refresh(node);
  if (first_offers_[std::to_underlying(node.op())] != 0) try_patterns(node);
}

std::vector<size_t> Driver::run() {
  throw_if_stopped(stop_);
  // Once for each run is enough, since no value that an inexact pattern touches is sensitive.
  if (std::exchange(rewriter_.edited_since_sensitivity_, false)) rewriter_.sensitivity_.reset();
  // The walk refreshes stale facts and offers roots.
  if (rewriter_.shapes_.take_invalidated() || finds_a_root_) {
    const Model& model = rewriter_.model();
    const auto wants = [this, &shapes = rewriter_.shapes_](Op op, uint32_t id) {
      return first_offers_[std::to_underlying(op)] != 0 || shapes.is_stale(id);
    };
    const auto walk = [&](const Graph& graph) {
      model.outline().walk(graph, wants, [this](Node& node) { visit(node); });
    };
    walk(model.graph());
    for (const Function* function : model.functions()) walk(*function->body);
  }
  while (Node* node = rewriter_.worklist_.pop()) visit(*node);
  rewriter_.shapes_.apply_proven_input_sizes();
  if (observer_) observer_->patterns_done(rewriter_.target());
  return counts_;
}

[[gnu::always_inline]] inline bool Driver::attempt(const Pattern& pattern, Node& node) {
  rewriter_.insert_before(node);
  if (observer_) observer_->offered(pattern, node);
  if (opset_ < pattern.min_opset && !node.is(Op::Unknown)) {
    return rewriter_.decline("the model's opset is below {}", pattern.min_opset);
  }
  if (pattern.inexact && rewriter_.last_bit_matters(node.output())) {
    return rewriter_.decline("the result goes on to a rounding, a comparison or a size, where its last bit matters");
  }
  std::vector<Decline>* declines = rewriter_.declines_;
  const size_t earlier_declines = declines ? declines->size() : 0;
  rewriter_.succession_.clear();
  if (observer_) observer_->admitted();
  const bool has_fired = pattern.rewrite(node, rewriter_);
  if (observer_) observer_->returned(has_fired);
  if (has_fired && declines) declines->resize(earlier_declines);
  return has_fired;
}

void Driver::try_patterns(Node& node) {
  throw_if_stopped(stop_);
  // Dead nodes have nothing to gain, and replacing outputs that nothing reads would never end.
  if (!node.is_used()) return;
  if (is_protected(node)) {
    rewriter_.insert_before(node);
    rewriter_.decline("the node is kept, or takes an attribute from its function's caller");
    return;
  }
  if (std::exchange(graph_, &node.graph()) != &node.graph()) opset_ = node.opset();
  for (uint32_t offer = first_offers_[std::to_underlying(node.op())]; offer != 0; offer = offers_[offer].next) {
    const Pattern& pattern = patterns_[offers_[offer].pattern];
    if (!attempt(pattern, node)) continue;
    rewriter_.erase_unused();
    rewriter_.succession_.settle();
    ++counts_[offers_[offer].pattern];
    if (--rewrites_left_ == 0) throw ModelError(R"(the pattern "{}" keeps firing without end)", pattern.name);
    if (!node.is_erased()) rewriter_.worklist_.push(node);
    return;
  }
}

}  // namespace onnxmill
