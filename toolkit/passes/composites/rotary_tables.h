// Proves that the tables of a rotary embedding treat both members of each pair of features alike.
#pragma once

#include <cstdint>
#include <optional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// Which features of the last axis are rotated together.
enum class Pairing : uint8_t {
  Halves,       ///< i and i + size / 2
  Interleaved,  ///< 2i and 2i + 1
};

/// A tensor whose last axis holds the features of two others in pairs.
struct Joined {
  Value* first;
  Value* second;
  Pairing pairing;
};

/// Reads a Concat of two equal halves, or a stack of two tensors whose new axis is merged into the last.
std::optional<Joined> match_join(const Value* value, Rewriter& rewriter);

/// How the first member of each pair in a table relates to the second.
enum class Members : uint8_t { Equal, Opposite };

/// Follows a table with `size` columns back to a constant, or to where its columns were doubled.
bool has_pairs(const Value* table, Members members, Pairing pairing, int64_t size, Rewriter& rewriter);

}  // namespace onnxmill::passes
