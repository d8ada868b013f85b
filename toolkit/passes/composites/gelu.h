#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

struct SpelledGelu {
  Value* input;
  bool uses_tanh;
};

/// Recognises the formula of Gelu that ends in the Mul or Div `root`, in any grouping.
std::optional<SpelledGelu> match_gelu(const Node& root, Rewriter& rewriter);

}  // namespace onnxmill::passes
