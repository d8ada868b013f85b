#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "rules/rule.h"

namespace onnxmill::rules {

/// A model that is the match of a rule and nothing else.
struct TrialModel {
  std::unique_ptr<Model> model;  ///< Null if what was drawn makes no valid model.
  std::string label;             ///< Its inputs and attributes; or why there is none.
};

/// Draws the types, shapes, constants and attributes that the rule and the example leave open. The same seed gives the
/// same model. The rule's conditions only guide the draw, so the rule may not fire on it.
TrialModel draw_trial_model(const Rule& rule, const Example& example, uint64_t seed);

}  // namespace onnxmill::rules
