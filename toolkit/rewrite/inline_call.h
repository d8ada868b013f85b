#pragma once

#include <vector>

#include "rewrite/rewriter.h"

namespace onnxmill {

/// What a reference in the body stands for: the call's attribute, else the function's default, else null, which leaves
/// the operator's own default.
const Attribute* referenced(const Attribute& reference, const Node& call, const Function& callee);

/// Whether the call's operands, results and attributes fit the function, so that `inline_call` may be used.
bool call_fits(const Node& call, const Function& callee);

/// Puts a copy of the body ahead of the call, which the next `sweep` erases. References get the call's attributes or
/// the function's defaults, and domains that the caller lacks are imported. Where both import a domain, the caller's
/// version applies, so first check that the body means the same under it.
void inline_call(Node& call, const Function& callee, Rewriter& rewriter);

}  // namespace onnxmill
