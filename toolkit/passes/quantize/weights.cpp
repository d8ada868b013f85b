#include "passes/quantize/weights.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/weights/gemm.h"
#include "passes/weights/weight.h"
#include "schema/attributes.h"

namespace onnxmill::quantization {
namespace {

std::optional<Layer> layer_at(const Use& use, int64_t rank) {
  Node& node = *use.node;
  const auto flag = [&](std::string_view name) { return schema::int_attribute(node, name) != 0; };
  const auto layer = [&](Role role, bool by_rows) {
    return Layer{&node, role, by_rows ? Channels::Rows : Channels::Columns};
  };
  if (use.slot > 1) return std::nullopt;
  switch (node.op()) {
    case Op::MatMul:
      return use.slot == 1 ? layer(rank == 2 ? Role::Product : Role::Other, false) : layer(Role::Other, true);
    case Op::Gemm:
      if (use.slot == 0) return layer(Role::Other, !flag("transA"));
      return layer(passes::is_plain_gemm(node) ? Role::Product : Role::Other, flag("transB"));
    case Op::Conv: return use.slot == 1 ? std::optional(layer(Role::Convolution, true)) : std::nullopt;
    case Op::ConvTranspose: return use.slot == 1 ? std::optional(layer(Role::Other, true)) : std::nullopt;
    case Op::Gather:
      if (use.slot != 0 || rank != 2 || normalize_axis(schema::int_attribute(node, "axis"), 2) != 0)
        return std::nullopt;
      return layer(Role::Embedding, true);
    default: return std::nullopt;
  }
}

bool swaps_axes(const Node& node, int64_t rank) {
  return rank == 2 && node.is(Op::Transpose) && !node.kept && !node.output()->kept &&
         !node.output()->is_graph_output() && schema::attribute<Ints>(node, "perm").value_or(Ints{1, 0}) == Ints{1, 0};
}

void add_readers(const Value& value, bool is_transposed, Weight& weight) {
  for (const Use& use : value.uses()) {
    if (auto layer = layer_at(use, weight.tensor.rank())) {
      if (is_transposed) layer->channels = flipped(layer->channels);
      weight.layers.push_back(*layer);
    } else if (!is_transposed && swaps_axes(*use.node, weight.tensor.rank())) {
      add_readers(*use.node->output(), true, weight);
    } else {
      weight.other_reader = use.node;
    }
  }
}

}  // namespace

Tensor Weight::matrix() const {
  return tensor.reshaped(channels == Channels::Rows ? Ints{channel_count(), depth()} : Ints{depth(), channel_count()});
}

Tensor Weight::factor() const { return channels == Channels::Rows ? passes::transpose_weight(tensor).value() : tensor; }

bool Weight::serves_only(Role role) const {
  return std::ranges::all_of(layers,
                             [&](const Layer& layer) { return layer.role == role && layer.channels == channels; });
}

std::vector<WeightLabel> labels_of(std::span<const Weight> weights) {
  std::vector<WeightLabel> labels;
  for (const Weight& weight : weights)
    labels.push_back({weight.value->name, weight.tensor.dims(), weight.layers.front().node->name});
  return labels;
}

std::vector<Weight> find_weights(const Model& model) {
  std::vector<Weight> weights;
  std::unordered_set<const Value*> seen;
  std::vector<size_t> positions(model.node_id_limit());
  size_t position = 0;
  for_each_node(model.graph(), [&](const Node& node) {
    positions[node.id()] = position++;
    for (Value* value : node.inputs()) {
      const auto tensor = constant_of(value);
      if (!tensor || tensor->rank() < 2 || tensor->count() == 0 || !is_floating(tensor->type())) continue;
      if (!seen.insert(value).second) continue;
      Weight weight{.value = value, .tensor = *tensor};
      add_readers(*value, false, weight);
      if (!weight.layers.empty()) weights.push_back(std::move(weight));
    }
  });
  for (Weight& weight : weights) {
    std::ranges::sort(weight.layers, {}, [&](const Layer& layer) { return positions[layer.node->id()]; });
    weight.channels = std::ranges::min(weight.layers, {}, &Layer::role).channels;
  }
  return weights;
}

}  // namespace onnxmill::quantization
