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
      roots_(patterns.size()),
      counts_(patterns.size()),
      rewrites_left_(rewrite_limit(rewriter.model())) {
  for (size_t index = 0; index < patterns.size(); ++index) {
    if (patterns[index].roots.empty()) roots_[index].set();
    for (const Op op : patterns[index].roots) roots_[index].set(std::to_underlying(op));
    all_roots_ |= roots_[index];
  }
}

std::vector<size_t> Driver::run() {
  throw_if_stopped(stop_);
  // Once for each run is enough, since no value that an inexact pattern touches is sensitive.
  if (std::exchange(rewriter_.edited_since_sensitivity_, false)) rewriter_.sensitivity_.reset();
  // The walk refreshes stale facts and offers roots. With neither to do, it would only drag the graph through the
  // cache.
  if (rewriter_.shapes_.take_invalidated() || may_find_a_root()) {
    walk(rewriter_.model().graph());
    for (const Function* function : rewriter_.model().functions()) walk(*function->body);
  }
  while (Node* node = rewriter_.worklist_.pop()) visit(*node);
  rewriter_.shapes_.apply_proven_input_sizes();
  return counts_;
}

bool Driver::may_find_a_root() const {
  for (size_t op = 0; op < kOpCount; ++op) {
    if (all_roots_[op] && rewriter_.model().has_had(static_cast<Op>(op))) return true;
  }
  return false;
}

// Most nodes are of no interest to a pass, so this loop is its own rather than `for_each_node` with a call for each.
void Driver::walk(Graph& graph) {
  for (Node& node : graph) {
    visit(node);
    if (!node.has_subgraphs()) continue;
    for (Graph* subgraph : node.subgraphs()) walk(*subgraph);
  }
}

inline void Driver::visit(Node& node) {
  if (rewriter_.shapes_.is_stale(node)) rewriter_.shapes_.refresh(node);
  if (all_roots_[std::to_underlying(node.op())]) try_patterns(node);
}

bool Driver::attempt(const Pattern& pattern, Node& node, int opset) {
  rewriter_.insert_before(node);
  if (opset < pattern.min_opset && !node.is(Op::Unknown)) {
    return rewriter_.decline("the model's opset is below {}", pattern.min_opset);
  }
  if (pattern.inexact && rewriter_.last_bit_matters(node.output())) {
    return rewriter_.decline("the result goes on to a rounding, a comparison or a size, where its last bit matters");
  }
  std::vector<Decline>* declines = rewriter_.declines_;
  const size_t earlier_declines = declines ? declines->size() : 0;
  rewriter_.succession_.clear();
  if (!pattern.rewrite(node, rewriter_)) return false;
  if (declines) declines->resize(earlier_declines);
  return true;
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
  const int opset = node.opset();
  for (size_t index = 0; index < patterns_.size(); ++index) {
    const Pattern& pattern = patterns_[index];
    if (!roots_[index][std::to_underlying(node.op())] || !attempt(pattern, node, opset)) continue;
    rewriter_.erase_unused();
    rewriter_.succession_.settle();
    ++counts_[index];
    if (--rewrites_left_ == 0) throw ModelError(R"(the pattern "{}" keeps firing without end)", pattern.name);
    if (!node.is_erased()) rewriter_.worklist_.push(node);
    return;
  }
}

}  // namespace onnxmill
