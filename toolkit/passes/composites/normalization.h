// What LayerNormalization and RMSNormalization have in common.
//
// Each is fused in steps: the division by the deviation becomes the operator with a scale of ones, which then takes in
// the casts, the scale and the bias around it.
#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxmill::passes {

/// `input / sqrt(mean(squared^2) + epsilon)`, with the mean over all axes from `axis` on.
struct RootMeanSquare {
  Value* input;
  const Value* squared;
  int64_t axis;  ///< Negative.
  float epsilon;
};

std::optional<RootMeanSquare> match_root_mean_square(const Node& root, Rewriter& rewriter);

/// The first of the axes, counted from the end, if a ReduceMean keeps its dimensions and works on the last ones.
std::optional<int64_t> first_averaged_axis(const Node* mean, Rewriter& rewriter);

/// The normalization `op` of `found.input` that can replace `root`, if the normalized axes are static.
Value* replace_with_normalization(Node& root, Op op, const RootMeanSquare& found, Rewriter& rewriter);

/// `op(x, ones) * scale` becomes `op(x, scale)`, and `op(x, scale) + bias` becomes `op(x, scale, bias)`.
Value* absorb_parameter(Op op, Node& root, Rewriter& rewriter);

/// `Cast(op(Cast<float>(x), ones))` becomes `op(x, ones)`, which works in float anyway.
Value* absorb_casts(Op op, Node& cast, Rewriter& rewriter);

}  // namespace onnxmill::passes
