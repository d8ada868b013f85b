#include "passes/structure/inlining_cost.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "ir/walk.h"

namespace onnxmill::passes {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
/// The checker allows no deeper nesting of calls.
constexpr int kMaxDepth = 100;
/// What protobuf spends on tags and lengths, roughly.
constexpr size_t kFraming = 4;

size_t stored_size(const Attribute& attribute) {
  size_t size = attribute.name.size() + (2 * kFraming);
  if (const auto* tensor = attribute.get<Tensor>()) size += tensor->byte_size();
  if (const auto* text = attribute.get<std::string>()) size += text->size();
  if (const auto* numbers = attribute.get<Ints>()) size += numbers->size() * kFraming;
  if (const auto* numbers = attribute.get<std::vector<float>>()) size += numbers->size() * kFraming;
  if (const auto* sparse = attribute.get<SparseTensor>())
    size += sparse->values.byte_size() + sparse->indices.byte_size();
  if (const auto* texts = attribute.get<std::vector<std::string>>()) {
    for (const std::string& text : *texts) size += text.size() + kFraming;
  }
  for (const Graph* graph : attribute.graphs()) {
    for (const Value* value : graph->initializers())
      size += value->initializer() ? value->initializer()->byte_size() : 0;
  }
  return size;
}

/// The nodes of its subgraphs not counted.
double stored_size(const Node& node) {
  size_t size = node.name.size() + node.op_type().size() + node.annotations.doc.size() + (2 * kFraming);
  for (const auto values : {node.inputs(), node.outputs()}) {
    for (const Value* value : values) size += (value ? value->name.size() : 0) + kFraming;
  }
  for (const Attribute& attribute : node.attributes()) size += stored_size(attribute);
  for (const Property& entry : node.annotations.metadata) size += entry.key.size() + entry.value.size() + kFraming;
  return static_cast<double>(size);
}

class InlinedSizes {
 public:
  double of(const Graph& graph, int depth = 0) {
    if (depth > kMaxDepth) return kEndless;
    // While a body is being measured it counts as endless, which is right if it is reached again.
    if (const auto [known, is_new] = sizes_.try_emplace(&graph, kEndless); !is_new) return known->second;
    double size = 0;
    for_each_node(graph, [&](const Node& node) {
      const Function* callee = graph.model().callee(node);
      size += callee ? of(*callee->body, depth + 1) : stored_size(node);
    });
    return sizes_[&graph] = size;
  }

 private:
  std::unordered_map<const Graph*, double> sizes_;
};

}  // namespace

double inlining_growth(const Model& model) {
  double present = 0;
  for_each_node(model, [&](const Node& node) { present += stored_size(node); });
  return std::max(0.0, InlinedSizes().of(model.graph()) - present);
}

}  // namespace onnxmill::passes
