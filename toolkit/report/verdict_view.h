#pragma once

#include <string>

#include "report/terminal.h"
#include "verify/verdict.h"

namespace onnxmill {

Colour colour_of(verify::Outcome outcome);

/// What `onnxmill verify` prints: each output's figures, then the verdict.
std::string describe_verdict(const verify::Verdict& verdict, const Terminal& terminal);

}  // namespace onnxmill
