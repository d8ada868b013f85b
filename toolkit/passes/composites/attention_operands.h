// What the fused attention operators have in common: the forms of their operands and of their result.
#pragma once

#include <optional>

#include "passes/composites/attention.h"
#include "passes/composites/common_size.h"
#include "rewrite/builder.h"

namespace onnxmill::passes {

/// Whether the operands and the result are proven to have the packed form: [batch, sequence, heads * size].
bool can_pack(const SpelledAttention& found, const Node& root, Rewriter& rewriter);

/// Writes the operands of a fused operator, ahead of the root of the match. They are packed if they can be, and have
/// four axes otherwise. All have the same batch, and the key is as long as the value.
class AttentionOperands {
 public:
  AttentionOperands(Builder& build, SpelledAttention found, const Node& root);

  bool is_packed() const { return is_packed_; }
  const Values& query_key_value() const { return operands_; }
  /// All masks as one that is added, or null.
  Value* mask() const { return mask_; }
  /// Gives a mask a column for each key, and if so asked a row for each query.
  Value* spread(Value* mask, bool over_queries);
  /// The part that one of the cache's Concats puts ahead of the new keys or values.
  Value* past(const Node& cache);
  /// Puts the operator's result in the place of the match. `all_values` is its value, with the past if there is one.
  void replace_result(Value* result, Value* all_values);

 private:
  void unfold();
  void pack();
  void stretch();

  Builder& build_;
  SpelledAttention found_;
  Value* replaced_;
  Values operands_;
  Value* mask_;
  bool is_packed_ = false;
  std::optional<CommonSize> batch_;
  std::optional<CommonSize> queries_;
  std::optional<CommonSize> keys_;
};

}  // namespace onnxmill::passes
