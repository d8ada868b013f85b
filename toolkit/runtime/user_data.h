#pragma once

#include <expected>
#include <string>

#include "ir/graph.h"
#include "runtime/data_files.h"
#include "runtime/datum.h"

namespace onnxmill::runtime {

/// The inputs of `graph` that a data set gives, in the types that it declares, or why the set does not fit it.
/// Throws ModelError if a file cannot be read.
std::expected<Data, std::string> read_inputs(const DataSet& set, const Graph& graph);

/// Writes the inputs that are tensors as an `.npz` file. Throws ModelError.
void write_inputs(const Data& inputs, const std::filesystem::path& path);

}  // namespace onnxmill::runtime
