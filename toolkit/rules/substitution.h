#pragma once

#include <expected>
#include <string>

#include "rules/match.h"
#include "rules/opsets.h"

namespace onnxmill::rules {

/// Why a replacement was taken back.
struct Refusal {
  std::string reason;
  /// It gave a result of another type or shape, so the rule is wrong, at least here.
  bool changes_result = false;
};

/// Puts the rule's replacement in the place of a match, or leaves the model as it was.
/// With `is_lowering`, the new nodes need not suit the target yet.
std::expected<void, Refusal> substitute(const Match& match, Rewriter& rewriter, OpsetViews& views, bool is_lowering);

}  // namespace onnxmill::rules
