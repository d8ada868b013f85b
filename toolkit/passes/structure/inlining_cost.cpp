#include "passes/structure/inlining_cost.h"

#include <algorithm>
#include <unordered_map>

#include "ir/walk.h"
#include "rewrite/inline_call.h"

namespace onnxmill::passes {
namespace {

/// What protobuf spends on tags and lengths, roughly.
constexpr size_t kFraming = 4;

size_t stored_size(const Attribute& attribute) {
  size_t size = attribute.name.size() + attribute.doc.size() + attribute.unmodeled.size() + (2 * kFraming);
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

size_t stored_size(const std::vector<Property>& metadata) {
  size_t size = 0;
  for (const Property& entry : metadata)
    size += entry.key.size() + entry.value.size() + entry.unmodeled.size() + kFraming;
  return size;
}

/// The nodes of its subgraphs not counted.
double stored_size(const Node& node) {
  size_t size = node.name.size() + node.op_type().size() + node.annotations.doc.size() + (2 * kFraming);
  for (const auto values : {node.inputs(), node.outputs()}) {
    for (const Value* value : values) size += (value ? value->name.size() : 0) + kFraming;
  }
  for (const Attribute& attribute : node.attributes()) size += stored_size(attribute);
  size += node.domain().size() + node.annotations.unmodeled.size() + stored_size(node.annotations.metadata);
  return static_cast<double>(size);
}

double inlined_size(const Graph& graph, std::unordered_map<const Graph*, double>& known) {
  if (const auto found = known.find(&graph); found != known.end()) return found->second;
  double size = 0;
  for_each_node(graph, [&](const Node& node) {
    const Function* callee = graph.model().callee(node);
    // Even a function that only passes its operands on takes work to inline.
    size += callee ? inlined_size(*callee->body, known) + kFraming : stored_size(node);
  });
  return known[&graph] = size;
}

}  // namespace

double inlining_growth(const Model& model) {
  double present = 0;
  for_each_node(model, [&](const Node& node) { present += stored_size(node); });
  std::unordered_map<const Graph*, double> known;
  return std::max(0.0, inlined_size(model.graph(), known) - present);
}

double handed_down_bytes(const Node& call, const Function& callee) {
  double size = 0;
  const size_t inherited = stored_size(call.annotations.metadata);
  for_each_node(*callee.body, [&](const Node& node) {
    if (node.annotations.metadata.empty()) size += static_cast<double>(inherited);
    for (const Attribute& attribute : node.attributes()) {
      const Attribute* given = attribute.is_reference() ? referenced(attribute, call, callee) : nullptr;
      if (given && !given->get<Tensor>()) size += static_cast<double>(stored_size(*given));
    }
  });
  return size;
}

}  // namespace onnxmill::passes
