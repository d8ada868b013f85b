#include "bench/generated_graphs.h"

#include <algorithm>
#include <set>

#include "ir/clone.h"
#include "ir/walk.h"
#include "pipeline/run_stage.h"
#include "report/pass_reference.h"
#include "support/error.h"

namespace onnxmill::bench {
namespace {

void add_suffix(Value* value, const std::string& suffix) {
  if (value) value->name += suffix;
}

/// Adds a copy of the main graph of `part` that shares no value with what is there.
void append_copy(const Model& part, Graph& into, const std::string& suffix) {
  const Graph& graph = part.graph();
  Cloner cloner;
  for (const Port& port : graph.inputs()) {
    Value* input = into.add_input(port.value->name + suffix, {port.declaration.type});
    if (const Tensor* fallback = port.value->initializer()) into.set_initializer(*input, *fallback);
    cloner.map(port.value, input);
  }
  for (const Value* value : graph.initializers()) {
    if (!value->is_graph_input()) add_suffix(cloner.clone_initializer(*value, into), suffix);
  }
  for (const Node& node : graph) {
    for (Value* output : cloner.clone(node, into).outputs()) add_suffix(output, suffix);
  }
  for (const Port& port : graph.outputs()) into.add_output(cloner.mapped(port.value), {port.declaration.type});
}

/// The first copy keeps its names, to which the options of an example may refer. Functions are not multiplied.
std::unique_ptr<Model> multiplied(const Model& part, size_t nodes) {
  size_t nodes_per_copy = 0;
  for_each_node(part.graph(), [&](const Node&) { ++nodes_per_copy; });
  if (nodes_per_copy == 0) throw ModelError("the example has no nodes");
  auto model = clone(part);
  for (size_t copy = 1; copy * nodes_per_copy < nodes; ++copy) {
    append_copy(part, model->graph(), fmt::format("_{}", copy));
  }
  return model;
}

/// Brings along the functions and imports that the copy may need.
void append_model(const Model& part, Model& into, const std::string& suffix) {
  for (const OpsetImport& entry : part.opset_imports) {
    if (!imported_version(into.opset_imports, entry.domain)) into.opset_imports.push_back(entry);
  }
  for (const Function* function : part.functions()) {
    if (into.find_function(function->id)) continue;
    Function& twin = into.add_function(function->id);
    twin.required_attributes = function->required_attributes;
    twin.opset_imports = function->opset_imports;
    Cloner cloner;
    for (const Attribute& attribute : function->attribute_defaults) {
      twin.attribute_defaults.push_back(cloner.clone(attribute, *twin.body));
    }
    cloner.clone(*function->body, *twin.body);
  }
  append_copy(part, into.graph(), suffix);
}

}  // namespace

std::unique_ptr<Model> graph_for_pass(const PassRecord& pass, size_t nodes) {
  return multiplied(*example_model(pass), nodes);
}

std::unique_ptr<Model> mixed_graph(size_t nodes) {
  constexpr int kOpset = 21;
  const Plan conversion = Plan::parse(fmt::format("passes: [convert_opset: {{target: {}}}]", kOpset));
  const Plan usual = Plan::load({});
  Model mixture;
  mixture.ir_version = 10;
  mixture.opset_imports = {{.version = kOpset}};
  mixture.graph().name = "mixture";
  std::set<std::string_view> taken;
  for_each_pass(usual.stage_plan(0).steps, [&](const Step& step) {
    if (!taken.insert(step.record->name).second) return;
    const auto example = example_model(*step.record);
    run_stage(*example, conversion.stage_plan(0));
    append_model(*example, mixture, fmt::format("_{}", step.record->name));
  });
  return multiplied(mixture, nodes);
}

}  // namespace onnxmill::bench
