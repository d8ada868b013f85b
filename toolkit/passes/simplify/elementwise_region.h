// Elementwise operators do not care how elements are arranged, so a rearrangement can pass through any number of them.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Elementwise nodes of one graph whose results are read by each other alone, except for the last.
class ElementwiseRegion {
 public:
  /// The nodes that lead from values for which `is_source` holds to `last`. Empty if there are no such values nearby.
  /// A caller that can adapt other nodes to the rearrangement lets them in by `also_joins`.
  ElementwiseRegion(Node& last, const Target& target, const std::function<bool(const Value&)>& is_source,
                    const std::function<bool(const Node&)>& also_joins = {});

  bool empty() const { return nodes_.empty(); }
  /// What the nodes read from outside, each once: the sources and all other operands.
  std::span<Value* const> inputs() const { return inputs_; }
  /// Whether nothing outside depends on the value, so that its producer goes with the region.
  bool is_only_reader_of(const Value& value) const;

  /// Emits one of those other nodes for new data.
  using EmitOther = std::function<Value*(const Node&, const std::vector<Value*>& data)>;
  /// Emits the nodes again, reading `replacements` for `inputs()`, and gives the last result.
  Value* emit(std::span<Value* const> replacements, Rewriter& rewriter, const EmitOther& emit_other = {}) const;

 private:
  void grow_from(Node& last, const Target& target, const std::function<bool(const Node&)>& also_joins);

  std::vector<Node*> nodes_;  ///< In order.
  std::vector<Value*> inputs_;
};

}  // namespace onnxmill::passes
