#include "ir/clone.h"

namespace onnxmill {
namespace {

void copy_labels(const Value& original, Value& copy) {
  copy.name = original.name;
  copy.hint = original.hint;
  copy.kept = original.kept;
}

}  // namespace

Value* Cloner::mapped(Value* original) const {
  const auto found = copies_.find(original);
  return found == copies_.end() ? original : found->second;
}

Attribute Cloner::clone(const Attribute& attribute, const Graph& into) {
  Attribute copy = attribute;
  const auto clone_graph = [&](Graph*& graph) {
    Graph& subgraph = into.model().add_subgraph(into);
    clone(*graph, subgraph);
    graph = &subgraph;
  };
  if (auto* one = std::get_if<Graph*>(&copy.value)) clone_graph(*one);
  if (auto* many = std::get_if<std::vector<Graph*>>(&copy.value)) {
    for (Graph*& graph : *many) clone_graph(graph);
  }
  return copy;
}

Node& Cloner::clone(const Node& node, Graph& into, Node* before) {
  const bool plain = !node.is(Op::Unknown) && node.domain().empty();
  Node& copy = plain ? into.insert(node.op(), before) : into.insert(node.operator_name(), before);
  if (node.is(Op::Unknown)) copy.mark_unknown();
  if (copy.op() != node.op()) copy.set_op(node.op());
  copy.name = node.name;
  copy.name_lender = node.name_lender;
  copy.annotations = node.annotations;
  copy.kept = node.kept;
  // A copy in another model can have them only if that model has copied the ancestry.
  if (node.ancestors < into.model().ancestry.entries().size()) copy.ancestors = node.ancestors;
  for (size_t index = 0; index < node.inputs().size(); ++index) copy.set_input(index, mapped(node.input(index)));
  for (const Attribute& attribute : node.attributes()) {
    if (!attribute.is_reference() || !resolve_) {
      copy.set_attribute(clone(attribute, into));
    } else if (std::optional<Attribute> resolved = resolve_(attribute)) {
      resolved->name = attribute.name;
      // The value belongs to the caller, so references inside a graph that it holds are not ours to resolve.
      copy.set_attribute(Cloner().clone(*resolved, into));
    }
  }
  for (const Value* output : node.outputs()) {
    if (Value* value = copy.add_output(output != nullptr)) {
      copy_labels(*output, *value);
      map(output, value);
    }
  }
  return copy;
}

Value* Cloner::clone_initializer(const Value& value, Graph& into) {
  Value* copy = value.initializer() ? into.add_initializer({}, *value.initializer())
                                    : into.add_sparse_initializer({}, *value.sparse_initializer());
  copy_labels(value, *copy);
  map(&value, copy);
  return copy;
}

void Cloner::clone(const Graph& graph, Graph& into) {
  into.name = graph.name;
  into.annotations = graph.annotations;
  into.stray_hints = graph.stray_hints;
  for (const Port& port : graph.inputs()) {
    Value* input = into.add_input({}, port.declaration);
    copy_labels(*port.value, *input);
    map(port.value, input);
  }
  for (Value* value : graph.initializers()) {
    if (!value->is_graph_input()) {
      clone_initializer(*value, into);
    } else if (value->initializer()) {
      into.set_initializer(*mapped(value), *value->initializer());
    } else {
      into.set_sparse_initializer(*mapped(value), *value->sparse_initializer());
    }
  }
  for (const auto& [value, declaration] : graph.listed_initializers) {
    if (!value->is_erased()) into.listed_initializers.emplace_back(copies_.at(value), declaration);
  }
  for (const Node& node : graph) clone(node, into);
  for (const Port& port : graph.outputs()) into.add_output(mapped(port.value), port.declaration);
}

std::unique_ptr<Model> clone(const Model& model) {
  auto copy = std::make_unique<Model>();
  copy->ir_version = model.ir_version;
  copy->opset_imports = model.opset_imports;
  copy->producer_name = model.producer_name;
  copy->producer_version = model.producer_version;
  copy->annotations = model.annotations;
  copy->ancestry = model.ancestry;
  copy->has_training_info = model.has_training_info;
  copy->has_device_configurations = model.has_device_configurations;
  copy->axis_names_are_sizes = model.axis_names_are_sizes;
  copy->had_external_data = model.had_external_data;

  Cloner cloner;
  for (const Function* function : model.functions()) {
    Function& twin = copy->add_function(function->id);
    twin.required_attributes = function->required_attributes;
    twin.opset_imports = function->opset_imports;
    twin.annotations = function->annotations;
    for (const Attribute& attribute : function->attribute_defaults) {
      twin.attribute_defaults.push_back(cloner.clone(attribute, *twin.body));
    }
    cloner.clone(*function->body, *twin.body);
  }
  cloner.clone(model.graph(), copy->graph());
  if (model.is_as_read()) copy->mark_as_read();
  return copy;
}

}  // namespace onnxmill
