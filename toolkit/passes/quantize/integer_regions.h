// Which nodes of a convolutional network pass integers to each other. Each change between floats and integers costs a
// conversion and a change of layout, so a convolution gains only as part of a region with enough work in it.
#pragma once

#include <span>
#include <vector>

#include "passes/quantize/statistics.h"
#include "passes/quantize/weights.h"

namespace onnxmill::quantization {

/// Whether the weight has one layer, of a kind that has `Form::Integer`.
bool can_run_on_integers(const Weight& weight);

/// Of the weight of a convolution.
int64_t input_channels(const Weight& weight);

/// The convolutions, and the sums, pools and joins that lead from one to another, in the order of the graph.
std::vector<Node*> integer_nodes(std::span<Node* const> convolutions, Rewriter& rewriter);

/// The output of such a node, or of the Relu or Clip after it, which the range of the integers takes care of.
Value* result_of(const Node& node);

/// The operands of such a node that are integers.
std::span<Value* const> integer_operands(const Node& node);

/// Those of the convolutions that were seen on the samples, and lie in a region that runs faster on integers.
std::vector<Node*> worthwhile_convolutions(std::span<Node* const> convolutions, const Activations& activations,
                                           Rewriter& rewriter);

}  // namespace onnxmill::quantization
