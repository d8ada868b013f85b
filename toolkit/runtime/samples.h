// Inputs that a model runs on, with what it gives for them.
#pragma once

#include <expected>
#include <string>
#include <vector>

#include "ir/model.h"
#include "runtime/axes.h"
#include "runtime/data_files.h"
#include "runtime/session.h"

namespace onnxmill::runtime {

struct Sample {
  std::string label;  ///< For messages: a file's name, or a description of generated inputs.
  Data inputs;
  Data outputs;
  /// It was generated to find faults, and may lie outside of what the model was made for.
  bool is_edge_case = false;
  /// Axes of one name differ in it. The runtime takes them to be equal wherever it plans ahead.
  bool parts_axes = false;
};

struct SampleRequest {
  std::vector<DataSet> data;
  InputSettings settings;
  /// Axes that must have one size, by `INPUT:AXIS`. Data of other sizes is left out.
  GivenSizes fixed;
  /// Whether to try different sizes for axes that share a name.
  bool parts_shared_axes = true;
  /// How many times larger than usual the large floats are.
  double gain = 1;
};

/// One or more samples, the ordinary ones first, or the reason why there are none.
using Samples = std::expected<std::vector<Sample>, std::string>;

/// Runs `model`, which is loaded in `session`, on the user's data, or else on generated inputs.
/// Throws ModelError if data cannot be read.
Samples collect_samples(Session& session, const Model& model, const SampleRequest& request);

}  // namespace onnxmill::runtime
