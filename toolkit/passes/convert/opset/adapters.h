// The registry of adapters. It covers the default domain; each family's table stands at the end of its own file.
#pragma once

#include <span>

#include "passes/convert/opset/site.h"

namespace onnxmill::opset {

/// Takes one node across one opset boundary, or throws a Refusal.
///
/// What is the same for all operators is done after it: an attribute that the other version lacks is dropped if it
/// has its default and is refused if not, and element types that the other version lacks are widened or refused.
using Adapter = void (*)(Site& site);

/// For a direction in which that leaves nothing to do.
void as_is(Site& site);

/// The opset `version` changes an operator by more than its types.
struct Change {
  Op op;
  int version;
  Adapter up;    ///< From `version - 1`.
  Adapter down;  ///< To `version - 1`.
};

/// Spells an operator out, in the opset that introduces it, by operators that the opset before has too.
struct Expansion {
  Op op;
  Adapter expand;
};

struct Family {
  std::span<const Change> changes;
  std::span<const Expansion> expansions;
};

Family attention_adapters();
Family axes_adapters();
Family cast_adapters();
Family control_flow_adapters();
Family elementwise_adapters();
Family grid_sample_adapters();
Family indexing_adapters();
Family normalization_adapters();
Family padding_adapters();
Family pooling_adapters();
Family quantization_adapters();
Family recent_adapters();
Family reduction_adapters();
Family resize_adapters();
Family shape_adapters();

/// Null if there is none.
const Change* find_change(Op op, int version);
Adapter find_expansion(Op op);
/// Whether `version` is known to change nothing about `op` but its types and its wording.
bool changes_only_types(Op op, int version);

/// Replaces the node by the standard's own definition of it. It serves the operators that have no Expansion.
void expand_by_standard(Site& site);

/// Makes the planned node's types fit its new version, if it can be computed exactly in wider ones.
void fit_types(Site& site);

/// A list of bools, one per axis of a tensor of `rank`, that marks those which the run-time list `axes` names.
Value* mark_axes(const Site& site, Value* axes, int64_t rank);
/// Counts the `axis` or `axes` attribute from the front, as opsets below 11 need.
void positive_axes(Site& site);

}  // namespace onnxmill::opset
