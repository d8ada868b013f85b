#pragma once

#include <span>
#include <string_view>

#include "passes/pass.h"

namespace onnxmill {

struct RegisteredPass {
  std::string_view family;  ///< The folder that it lives in.
  PassRecord record;
};

/// Every pass, in the order of `passes.def`.
std::span<const RegisteredPass> all_passes();

/// Null if there is no such pass.
const PassRecord* find_pass(std::string_view name);

}  // namespace onnxmill
