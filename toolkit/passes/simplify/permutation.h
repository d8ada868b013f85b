#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// The order of axes that a Transpose gives. Nothing for null, and unless it is a valid permutation.
std::optional<Ints> perm_of(const Node* transpose, Rewriter& rewriter);

bool is_identity(const Ints& perm);
/// Transposes by `first` and then by `second`, which must be as long.
Ints compose(const Ints& first, const Ints& second);
Ints inverse(const Ints& perm);

/// Gives `input` itself for the identity.
Value* emit_transpose(Value* input, const Ints& perm, Rewriter& rewriter);

}  // namespace onnxmill::passes
