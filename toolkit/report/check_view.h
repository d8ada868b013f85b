#pragma once

#include <span>
#include <string>

#include "batch/check.h"
#include "report/terminal.h"

namespace onnxmill {

std::string describe_checks(std::span<const CheckResult> results, const Target& target, const Terminal& terminal);
std::string checks_json(std::span<const CheckResult> results, const Target& target);

}  // namespace onnxmill
