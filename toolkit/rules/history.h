#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "rules/match.h"

namespace onnxmill::rules {

/// Which rewrite wrote which node of a model. It tells a rule's own output, and rules that undo each other.
class History {
 public:
  /// Only rewrites of one run can form a cycle.
  void begin_run(const Model& model);

  /// Whether the match is nothing but what the same rule once wrote.
  bool is_own_output(const Match& match) const;
  /// The nodes from `first_new_id` on have taken the place of the match. Throws ModelError if rules go round in a
  /// cycle.
  void record(const Match& match, size_t first_new_id);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Rewrite {
    const Rule* rule;
    uint32_t parent;  ///< The rewrite of this run with the least `depth` among those that wrote the matched nodes.
    /// How many rewrites lie between it and the nearest node that the run began with. Only a cycle has no bound.
    uint32_t depth;
    bool is_closed;  ///< `parent` wrote all of the matched nodes.
  };

  uint32_t writer_of(const Node* node) const { return node->id() < writers_.size() ? writers_[node->id()] : kNone; }
  bool has_one_writer(const Match& match) const;
  [[noreturn]] void report_cycle() const;

  std::vector<Rewrite> rewrites_;
  std::vector<uint32_t> writers_;  ///< By node.
  size_t first_of_run_ = 0;
  size_t limit_ = 0;
};

}  // namespace onnxmill::rules
