// Edits that make a copy of a model fit to be compared. None of them reaches an output of the tool. Each leaves alone
// what it cannot find the type of, and throws ModelError if a node does not fit its operator's signature.
#pragma once

#include <set>
#include <string>

#include "ir/model.h"

namespace onnxmill::verify {

/// The names of the results of the operators that `fix_draws` replaces.
std::set<std::string> names_of_draws(const Model& model);

/// Makes the operators that draw normal or uniform numbers give the same ones in every run of every model. With
/// `by_name`, results with different names get different draws; otherwise the draws depend only on the shape.
void fix_draws(Model& model, bool by_name);

/// Has every float16 result really rounded to float16, as on hardware that computes with it.
void round_float16(Model& model);

/// Scales each sum of products and each row taken from a table by a new scalar input, the one named by `nudge_input`
/// for its type. A factor that is a step from 1 changes all later rounding, even in a model without floating inputs.
/// Gives the types for which it added an input.
std::set<ElementType> add_nudges(Model& model);
std::string nudge_input(ElementType type);

}  // namespace onnxmill::verify
