// What `onnxmill rules` prints.
#pragma once

#include <span>
#include <string>

#include "report/terminal.h"
#include "verify/rule_test.h"

namespace onnxmill {

/// There is a verdict for each rule.
std::string describe_rule_verdicts(std::span<const rules::Rule> rules, std::span<const verify::RuleVerdict> verdicts,
                                   const Terminal& terminal);
std::string rule_verdicts_json(std::span<const rules::Rule> rules, std::span<const verify::RuleVerdict> verdicts);

/// A JSON Schema of rule files, for editors.
std::string rules_schema();

}  // namespace onnxmill
