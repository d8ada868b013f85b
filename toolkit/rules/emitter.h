#pragma once

#include <span>
#include <vector>

#include "rewrite/builder.h"
#include "rules/match.h"
#include "rules/opsets.h"

namespace onnxmill::rules {

/// Writes the rule's replacement at the insertion point, in the opset there, and gives a value for each output of the
/// match. Throws Unsupported, and then leaves nodes behind for a `sweep`.
Values emit_replacement(const Match& match, Rewriter& rewriter, OpsetViews& views);

}  // namespace onnxmill::rules
