#pragma once

#include <cstdint>
#include <optional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// `Softmax(scale * query x key + mask) x value`, over tensors of [batch, heads, sequence, size].
struct SpelledAttention {
  Value* query = nullptr;
  /// Where their heads were repeated, the key and the value may still have a fifth axis, of size 1, after the heads.
  Value* key = nullptr;
  Value* value = nullptr;
  /// The last two axes of `key` are still swapped, as MatMul wants them.
  bool key_is_transposed = true;
  /// Null without a cache. Otherwise the Concats that put the past ahead of `key` and `value`.
  Node* key_cache = nullptr;
  Node* value_cache = nullptr;

  Value* mask = nullptr;
  /// The mask must be expanded to a row for each query and a column for each key.
  bool spreads_mask = false;
  float scale = 1;
  /// The tensors are float16, but Softmax works in float.
  bool widens_softmax = false;
  /// Rows of weights that are NaN, as fully masked ones are, count as zeros.
  bool zeroes_nan_rows = false;

  int64_t heads = 0;
  int64_t value_heads = 0;  ///< Also of the key. Divides `heads`.
  int64_t value_size = 0;
};

/// Recognises attention that ends in the MatMul `root`, and looks through repeated heads and a cache.
std::optional<SpelledAttention> match_attention(const Node& root, Rewriter& rewriter);

}  // namespace onnxmill::passes
