// Inputs that the original runs on, with what it gives for them.
#pragma once

#include <expected>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "runtime/axes.h"
#include "runtime/data_files.h"
#include "runtime/session.h"

namespace onnxmill::runtime {

struct Sample {
  std::string label;  ///< For messages: a file's name, or the shapes of generated inputs.
  Data inputs;
  Data outputs;
};

/// One or more samples, or the reason why there are none.
using Baseline = std::expected<std::vector<Sample>, std::string>;

/// Runs the original, which is `graph` and is loaded in `session`, on the user's data, or else on generated inputs.
/// `fixed` holds the axes that the candidate takes at one size only. Throws ModelError if data cannot be read.
Baseline run_original(Session& session, const Graph& graph, const std::vector<DataSet>& data,
                      const InputSettings& settings, const GivenSizes& fixed);

}  // namespace onnxmill::runtime
