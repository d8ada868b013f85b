#pragma once

#include <expected>
#include <string>

#include "ir/graph.h"
#include "verify/data_files.h"
#include "verify/datum.h"

namespace onnxmill::verify {

/// The inputs of `graph` that a data set gives, in the types that it declares, or why the set does not fit it.
/// Throws ModelError if a file cannot be read.
std::expected<Data, std::string> read_inputs(const DataSet& set, const Graph& graph);

}  // namespace onnxmill::verify
