#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// An Add of `mask` to the scores, or a Where that has it as its condition.
struct MaskStep {
  Value* mask = nullptr;
  std::optional<double> fill;  ///< What the Where puts in the place of a hidden score.
  bool hides_where_true = false;
  bool lacks_heads = false;  ///< It is applied to scores of three axes.
};

/// `Softmax(scale * query x key + mask) x value`, over tensors of [batch, heads, sequence, size].
struct SpelledAttention {
  Value* query = nullptr;
  /// Where their heads were repeated, the key and the value may still have a fifth axis, of size 1, after the heads.
  Value* key = nullptr;
  Value* value = nullptr;
  /// The last two axes of `key` are still swapped, as MatMul wants them.
  bool key_is_transposed = true;
  /// The tensors are of [batch * heads, sequence, size] instead.
  bool is_folded = false;
  /// Null without a cache. Otherwise the Concats that put the past ahead of `key` and `value`.
  Node* key_cache = nullptr;
  Node* value_cache = nullptr;

  std::vector<MaskStep> masks;  ///< In the order in which they are applied.
  float scale = 1;
  /// The tensors are float16, but Softmax works in float.
  bool widens_softmax = false;
  /// Rows of weights that are NaN, as fully masked ones are, count as zeros.
  bool zeroes_nan_rows = false;

  /// The sizes that the operands and the masks broadcast to.
  Dim batch;
  Dim queries;
  Dim keys;
  int64_t heads = 0;
  int64_t value_heads = 0;  ///< Also of the key. Divides `heads`.
  int64_t value_size = 0;
};

/// Recognises attention that ends in the MatMul `root`, and looks through repeated heads.
std::optional<SpelledAttention> match_attention(const Node& root, Rewriter& rewriter);

/// Whether the key and the value are proven to need no broadcasting.
bool has_full_keys(const SpelledAttention& found, Rewriter& rewriter);

/// Looks through the Concats of a cache, if a node in the place of `root` can stand in for them.
void match_cache(SpelledAttention& found, const Node& root, Rewriter& rewriter);

/// The tensor of four or five axes whose heads `value` repeats, each a number of times in a row; or null. The Expand
/// that repeats them may also have stretched its batch and its sequence.
Value* before_repeat(const Value* value, Rewriter& rewriter);

}  // namespace onnxmill::passes
