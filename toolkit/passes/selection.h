#pragma once

#include <string>

#include "analysis/node_selection.h"
#include "passes/pass.h"

namespace onnxmill::passes {

/// The nodes that the options `PREFIX_nodes` and `PREFIX_ops` name. Warns of each entry that selects none.
NodeSelection select_nodes(PassContext& context, const Options& options, const std::string& prefix);

}  // namespace onnxmill::passes
