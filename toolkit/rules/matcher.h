#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/call_sites.h"
#include "rules/match.h"
#include "rules/opsets.h"

namespace onnxmill::rules {

/// Finds the pieces of a model that fit a rule, by backtracking.
class Matcher {
 public:
  /// Takes a match, or says why not, and the search then goes on.
  using Accept = std::function<std::expected<void, std::string>(const Match&)>;

  Matcher(Rewriter& rewriter, OpsetViews& views) : rewriter_(rewriter), views_(views) {}

  /// Whether a match that ends in `root` was accepted.
  bool search(const Rule& rule, Node& root, const Accept& accept, bool wants_reason);
  /// If it was wanted: why the try that got furthest in the last search failed.
  const std::string& reason() const { return reason_; }

 private:
  /// How much was bound at some point of the search.
  struct Mark {
    size_t nodes;
    size_t values;
    size_t attributes;
  };

  template <class... Args>
  bool miss(fmt::format_string<Args...> reason, Args&&... args);
  Mark mark() const { return {match_.nodes.size(), trail_.size(), match_.attributes.size()}; }
  void undo(Mark to);

  bool extend();
  bool try_node(const Node& wanted, Node& node);
  bool bind_outputs(const Node& wanted, Node& node);
  bool bind_attributes(const Node& wanted, const Node& node, const NodeView& view);
  bool bind_inputs(const Node& wanted, const Node& node, const NodeView& view);
  bool bind_input(const Node& wanted, const Node& node, const NodeView& view, size_t slot);
  bool may_be_omitted(const Node& node, size_t slot);
  bool fits_literal(const Literal& literal, const NodeView& view, size_t slot);
  bool bind(const Value& wanted, Operand operand);
  bool fits_declaration(const Value& wanted, Operand operand);
  bool conclude();

  Rewriter& rewriter_;
  OpsetViews& views_;
  const Accept* accept_ = nullptr;
  const Node* root_ = nullptr;
  std::optional<CallSites> calls_;
  Match match_;
  std::vector<uint32_t> trail_;  ///< The values that are bound, in order.
  size_t tries_left_ = 0;
  size_t checks_passed_ = 0;  ///< Of those that follow once all nodes are found.
  bool wants_reason_ = false;
  size_t furthest_ = 0;
  std::string reason_;
};

}  // namespace onnxmill::rules
