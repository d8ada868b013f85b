#pragma once

#include <optional>
#include <string>

#include "ir/model.h"

namespace onnxmill {

/// Checks order, scopes, use lists and imports. Describes the first thing that is wrong; empty if nothing is.
std::optional<std::string> find_broken_invariant(const Model& model);

}  // namespace onnxmill
