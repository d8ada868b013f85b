// Renames inputs and outputs, all at once, so that two may swap names.
//
//   before: g (x) => (y) { y = Relu(x) }        with inputs: {x: image}
//   after:  g (image) => (y) { y = Relu(image) }
//
// An inner value that has the new name gets another. Fails for a name that the model lacks, for a new name that another
// input, output or kept value has, and for a model with training graphs, which refer to values by name.
#include <map>

#include "ir/walk.h"
#include "passes/convert/lookup.h"
#include "passes/pass.h"
#include "rewrite/identity.h"
#include "support/error.h"

namespace onnxmill::passes {
namespace {

struct Renaming {
  TextMap inputs;
  TextMap outputs;
  bool ignore_missing = false;
};

std::vector<std::string> new_names(std::string_view kind, std::span<const Port> ports, const TextMap& renamed,
                                   bool ignore_missing) {
  const ValueLookup lookup(kind, ports);
  for (const auto& entry : renamed) {
    if (!ignore_missing) lookup.get(entry.first);
  }
  std::vector<std::string> names;
  for (const Port& port : ports) {
    const auto found = renamed.find(port.value->name);
    names.push_back(found == renamed.end() ? port.value->name : found->second);
  }
  return names;
}

void require_distinct_names(Graph& graph) {
  std::map<std::string_view, const Value*> owners;
  const auto claim = [&](const Value* value) {
    if (owners.emplace(value->name, value).first->second != value) {
      throw ModelError("two values would be named \"{}\"; choose another name", value->name);
    }
  };
  for (const Port& port : graph.inputs()) claim(port.value);
  for (const Port& port : graph.outputs()) claim(port.value);
  for (const Value* value : values_of(graph)) {
    if (value->kept) claim(value);
  }
  std::erase_if(graph.stray_hints, [&](const auto& stray) { return owners.contains(stray.first); });
}

void rename_ports(PassContext& context, const Renaming& renaming) {
  Model& model = context.model();
  Graph& graph = model.graph();
  const auto inputs = new_names("input", graph.inputs(), renaming.inputs, renaming.ignore_missing);
  const auto outputs = new_names("output", graph.outputs(), renaming.outputs, renaming.ignore_missing);
  const size_t changes_before = context.changes();
  const auto give = [&](Value& value, const std::string& name) {
    if (std::exchange(value.name, name) != name) context.count_changes();
  };
  for (size_t i = 0; i < inputs.size(); ++i) give(*graph.inputs()[i].value, inputs[i]);

  std::map<const Value*, Value*> passed_through;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Value* output = graph.outputs()[i].value;
    if (output->is_graph_input() && output->name != outputs[i]) {
      if (!identity_can_give(*output)) {
        throw ModelError(
            "\"{}\" is an input and an output, and the opset has no Identity for its type; give both one name",
            output->name);
      }
      Value*& copy = passed_through[output];
      context.rewriter().insert_at_end(graph);
      if (!copy) copy = context.rewriter().emit(Op::Identity, {output});
      context.rewriter().set_output(graph, i, output = copy);
    }
    give(*output, outputs[i]);
  }
  if (context.changes() == changes_before) {
    context.rewriter().decline("no input or output has a name to change");
    return;
  }
  if (model.has_training_info) throw ModelError("the model's training graphs refer to its values by name");
  require_distinct_names(graph);
}

TextMap names_from(const Options& options, const std::string& option) {
  const auto& names = options.get<TextMap>(option);
  for (const auto& [old_name, new_name] : names) {
    if (new_name.empty()) throw UsageError("the new name of \"{}\" is empty", old_name);
  }
  return names;
}

}  // namespace

PassRecord rename() {
  return {
      .summary = "Renames inputs and outputs.",
      .details = "Their order stays. Two may swap names, and an inner value that has the new name gets another.",
      .effects = {.names = true},
      .options =
          {
              {"inputs", OptionType::Map, "For each input to rename, its new name.", TextMap{}},
              {"outputs", OptionType::Map, "For each output to rename, its new name.", TextMap{}},
              {"ignore_missing", OptionType::Flag, "Ignore the names that a model lacks, instead of failing the model.",
               false},
          },
      .example = R"(g (float[N] x) => (float[N] y) {
  y = Relu(x)
})",
      .example_options = "{inputs: {x: features}, outputs: {y: scores}}",
      .create = [](const Options& options) -> Pass {
        const Renaming renaming{names_from(options, "inputs"), names_from(options, "outputs"),
                                options.get<bool>("ignore_missing")};
        if (renaming.inputs.empty() && renaming.outputs.empty()) throw UsageError("rename needs `inputs` or `outputs`");
        return [=](PassContext& context) { rename_ports(context, renaming); };
      },
  };
}

}  // namespace onnxmill::passes
