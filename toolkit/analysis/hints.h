#pragma once

#include "analysis/fact.h"

namespace onnxmill {

/// Whether a declared type differs from what is proven, or fixes a size that is not proven to be fixed. A runtime would
/// fold that size into the nodes that read it. Where not even the rank is known, the declared shape is not doubted.
bool is_stale(const Type& declared, const Fact& fact);

/// The declaration with the proven numbers in place of names and gaps; nothing if it has them all.
std::optional<Declaration> with_proven_sizes(const Declaration& declared, const Fact& fact);

}  // namespace onnxmill
