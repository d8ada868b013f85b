// Sets what a model says about itself.
//
//   before: g (x) => (y) { … }                                   with properties: {license: MIT}
//   after:  <metadata_props: ["license": "MIT"]> g (x) => (y) { … }
//
// Properties and fields that it is not given stay.
#include <algorithm>

#include "passes/pass.h"
#include "support/error.h"

namespace onnxmill::passes {
namespace {

void set_all(PassContext& context, const Options& options) {
  Model& model = context.model();
  const auto set = [&](std::string& field, const std::string* text) {
    if (text && field == *text) context.rewriter().decline("the model says \"{}\" already", field);
    if (text && std::exchange(field, *text) != *text) context.count_changes();
  };
  set(model.annotations.doc, options.find<std::string>("doc"));
  set(model.producer_name, options.find<std::string>("producer_name"));
  set(model.producer_version, options.find<std::string>("producer_version"));
  set(model.graph().name, options.find<std::string>("graph_name"));

  std::vector<Property>& properties = model.annotations.metadata;
  for (const auto& [key, value] : options.get<TextMap>("properties")) {
    const auto found = std::ranges::find(properties, key, &Property::key);
    if (found == properties.end()) {
      properties.push_back({key, value});
      context.count_changes();
    } else {
      set(found->value, &value);
    }
  }
}

}  // namespace

PassRecord set_metadata() {
  return {
      .summary = "Sets the model's metadata properties, doc string, producer or graph name.",
      .details = "A property that exists gets the new value, and the others stay.",
      .effects = {.metadata = true},
      .options =
          {
              {"properties", OptionType::Map, "The value by key.", TextMap{}},
              {"doc", OptionType::Text, "The model's doc string."},
              {"producer_name", OptionType::Text, "The name of the tool that made the model."},
              {"producer_version", OptionType::Text, "Its version."},
              {"graph_name", OptionType::Text, "The name of the main graph."},
          },
      .example = R"(g (float[N] x) => (float[N] y) {
  y = Relu(x)
})",
      .example_options = "{properties: {license: MIT}}",
      .create = [](const Options& options) -> Pass {
        const auto* graph_name = options.find<std::string>("graph_name");
        if (graph_name && graph_name->empty())
          throw UsageError("a graph must have a name, so `graph_name` cannot be empty");
        return [=](PassContext& context) { set_all(context, options); };
      },
  };
}

}  // namespace onnxmill::passes
