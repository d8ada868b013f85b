#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include "rules/match.h"
#include "rules/opsets.h"

namespace onnxmill::rules {

/// How the result of a replacement is proven to differ from that of the match. The rule is then wrong, at least there.
enum class Change : uint8_t { None, TypeOrRank, Sizes };

/// Why a replacement was taken back.
struct Refusal {
  std::string reason;
  Change change = Change::None;
};

/// Puts the rule's replacement in the place of a match, or leaves the model as it was.
/// With `is_lowering`, the new nodes need not suit the target yet.
std::expected<void, Refusal> substitute(const Match& match, Rewriter& rewriter, OpsetViews& views, bool is_lowering);

}  // namespace onnxmill::rules
