// The registry of adapters. It covers the default domain; adapters.def lists them.
#pragma once

#include "passes/convert/opset/site.h"

namespace onnxmill::opset {

/// Takes one node across one opset boundary, or throws Unsupported.
///
/// What is the same for all operators is done after it: an attribute that the other version lacks is dropped if it
/// has its default and is refused if not, and element types that the other version lacks are widened or refused.
using Adapter = void(Site& site);

/// For a direction in which that leaves nothing to do.
void as_is(Site& site);
/// Spells the node out by other operators. It is the way down for an operator that the older opset lacks.
void by_lowering(Site& site);
/// Does that only if the node sets an attribute that the older version lacks.
void lower_if_attributes_are_new(Site& site);

#define ONNXMILL_CHANGE(version, up, down, ...) Adapter up, down;
#include "passes/convert/opset/adapters.def"
#undef ONNXMILL_CHANGE

/// What a version changes about an operator, beyond its types.
struct Change {
  Adapter* up;    ///< From the version before.
  Adapter* down;  ///< To the version before.
};

/// Null if there is none.
const Change* find_change(Op op, int version);
/// Whether `version` is known to change nothing about `op` but its types and its wording.
bool changes_only_types(Op op, int version);

/// Makes the planned node's types fit its new version, if it can be computed exactly in wider ones.
void fit_types(Site& site);

/// A list of bools, one per axis of a tensor of `rank`, that marks those which the run-time list `axes` names.
Value* mark_axes(Site& site, Value* axes, int64_t rank);
inline void axes_to_input(Site& site) { site.attribute_to_input("axes", 1); }
/// Counts the `axis` or `axes` attribute from the front, as opsets below 11 need.
void positive_axes(Site& site);

}  // namespace onnxmill::opset
