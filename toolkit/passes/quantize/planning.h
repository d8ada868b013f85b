// Deciding the form of each weight: by rules of thumb without samples, and by measuring with them.
#pragma once

#include <optional>
#include <stop_token>

#include "analysis/node_selection.h"
#include "passes/quantize/quantizer.h"
#include "passes/quantize/sample_runner.h"

namespace onnxmill::quantization {

struct Goal {
  int bits = 8;
  int64_t block_size = 32;
  /// Below this, the scales and the new nodes take about as much room as the integers save.
  int64_t min_elements = 0;
  bool is_calibrated = false;
};

/// The layers that the user wants quantized.
struct Filter {
  std::optional<NodeSelection> included;  ///< Absent for all.
  NodeSelection excluded;
};

/// The form that each weight would ideally take. With calibration, `fit_error_budget` may take some of that back.
Choices choose_by_rules(std::span<const Weight> weights, const Goal& goal, const Filter& filter, Rewriter& rewriter);

struct Budget {
  double max_error;
  int64_t max_runs;
};

/// Spares weights until the error at the outputs is within the budget, and gives that error. Leaves `model` as it is.
double fit_error_budget(const Model& model, Choices& choices, const Budget& budget, SampleRunner& samples,
                        Quantizer& quantizer, const std::stop_token& stop);

}  // namespace onnxmill::quantization
