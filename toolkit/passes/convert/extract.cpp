// Cuts out the part of the main graph that lies between named values.
//
//   before: g (x) => (y) { a = Relu(x)  b = Neg(a)  y = Exp(b) }        with inputs: [a], outputs: [b]
//   after:  g (a) => (b) { b = Neg(a) }
//
// Fails for a name that the main graph lacks, for a value whose type or rank is unknown, and for a model with training
// graphs, which may refer to anything.
#include <set>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/convert/lookup.h"
#include "passes/pass.h"
#include "passes/structure/functions.h"
#include "support/error.h"

namespace onnxmill::passes {
namespace {

ValueLookup lookup_in(const Graph& graph) {
  ValueLookup values("value", {});
  for (Value* value : values_of(graph)) values.add(value);
  return values;
}

bool is_complete(const Type& type) {
  if (type.kind != Type::Kind::Tensor) return type.kind != Type::Kind::Unknown;
  return type.element != ElementType::Undefined && type.shape;
}

Port port_for(Value& value, Rewriter& rewriter) {
  if (const Port* port = port_of(value)) return {&value, {port->declaration.type, port->declaration.annotations}};
  Type type = to_type(rewriter.fact(&value));
  if (!is_complete(type) && value.hint) type = value.hint->type;
  if (!is_complete(type)) {
    throw ModelError("the type or the rank of \"{}\" is unknown; declare it in the model's value_info", value.name);
  }
  return {&value, {std::move(type)}};
}

void extract_between(PassContext& context, const TextList& input_names, const TextList& output_names) {
  Model& model = context.model();
  Graph& graph = model.graph();
  if (model.has_training_info) throw ModelError("nothing can be extracted from a model with training graphs");
  const ValueLookup values = lookup_in(graph);
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  for (const std::string& name : input_names) inputs.push_back(port_for(values.get(name), context.rewriter()));
  for (const Port& input : inputs) {
    if (model.is_as_read() || (!is_constant(input.value) && !context.rewriter().fact(input.value).contents)) continue;
    throw ModelError(
        R"("{}" has a constant value, which earlier passes may have folded into other nodes; put extract first)",
        input.value->name);
  }
  for (const std::string& name : output_names) outputs.push_back(port_for(values.get(name), context.rewriter()));

  const size_t node_count = graph.node_count();
  context.rewriter().set_interface(inputs, outputs);
  if (graph.node_count() == node_count) context.rewriter().decline("the outputs need every node");
  erase_unused_functions(context.rewriter());
  for (const Port& port : graph.inputs().first(graph.inputs().size() - inputs.size())) {
    if (inputs.empty() || port.value->initializer()) continue;
    context.warn(
        fmt::format("input \"{}\" was not listed, but the outputs depend on it, so it stays", port.value->name));
  }
  context.count_changes();
}

TextList distinct_names(const Options& options, const std::string& option) {
  const auto& names = options.get<TextList>(option);
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) throw UsageError("\"{}\" is listed twice in `{}`", name, option);
  }
  return names;
}

}  // namespace

PassRecord extract() {
  return {
      .summary = "Cuts out the part of the model that lies between named values.",
      .details =
          "Any value of the main graph can become an input or an output; its type is inferred. Of the old inputs, "
          "those stay that the outputs still depend on. The passes before it keep the values that it names.",
      .effects = {.extent = true},
      .options =
          {
              {.name = "inputs",
               .type = OptionType::List,
               .summary = "The values that become inputs.",
               .default_value = TextList{},
               .names_values = true},
              {.name = "outputs",
               .type = OptionType::List,
               .summary = "The values that become the outputs. By default the model keeps its outputs.",
               .default_value = TextList{},
               .names_values = true},
          },
      .example = R"(g (float[N] x) => (float[N] y) {
  a = Relu(x)
  b = Neg(a)
  y = Exp(b)
})",
      .example_options = "{inputs: [a], outputs: [b]}",
      .create = [](const Options& options) -> Pass {
        const TextList inputs = distinct_names(options, "inputs");
        const TextList outputs = distinct_names(options, "outputs");
        if (inputs.empty() && outputs.empty()) throw UsageError("extract needs `inputs` or `outputs`");
        return [=](PassContext& context) { extract_between(context, inputs, outputs); };
      },
  };
}

}  // namespace onnxmill::passes
