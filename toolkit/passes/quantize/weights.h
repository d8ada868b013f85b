// What there is to quantize in a model.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/model.h"
#include "passes/quantize/rounding.h"

namespace onnxmill::quantization {

enum class Role : uint8_t {
  Product,      ///< `x * W`, by MatMul or a Gemm without coefficients.
  Embedding,    ///< A Gather of rows.
  Convolution,  ///< Conv.
  Other,        ///< ConvTranspose, and any other MatMul or Gemm.
};

/// A node that reads a weight, directly or through a Transpose.
struct Layer {
  Node* node;
  Role role;
  Channels channels;  ///< Where its output channels, or its tokens, lie in the weight as it is stored.
};

/// A float32 or float16 constant that some layer reads. It is quantized once, for all of them.
struct Weight {
  Value* value;
  Tensor tensor;
  std::vector<Layer> layers;
  Channels channels;         ///< Those of the layer that matters most.
  const Node* other_reader;  ///< One that is no layer, or null.

  /// The tensor with all axes merged but that of the channels.
  Tensor matrix() const;
  int64_t channel_count() const { return channels == Channels::Rows ? tensor.dims().front() : tensor.dims().back(); }
  /// The elements of one channel.
  int64_t depth() const { return tensor.count() / channel_count(); }
  /// For a product: the [depth, channels] matrix that the input is multiplied by.
  Tensor factor() const;
  /// Whether each layer has that role, and its channels where the weight has them.
  bool serves_only(Role role) const;
};

/// How files and reports name a weight.
struct WeightLabel {
  std::string name;
  Ints shape;
  std::string layer;  ///< The name of its first layer's node, which may be empty.
};

std::vector<WeightLabel> labels_of(std::span<const Weight> weights);

/// In the order of the graph, which a clone of the model shares. Function bodies are left out.
std::vector<Weight> find_weights(const Model& model);

}  // namespace onnxmill::quantization
