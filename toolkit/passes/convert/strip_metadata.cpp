// Removes what a model says about itself: doc strings and metadata properties, in which exporters leave stack traces
// and paths, and on request the producer, node names and declared inner shapes.
//
//   before: <doc_string: "…", metadata_props: ["author": "…"]> g (x) => (y) { … }
//   after:  g (x) => (y) { … }
//
// Leaves the model's properties that `keep` names, and fields that onnxmill does not know.
#include <algorithm>

#include "ir/walk.h"
#include "passes/pass.h"

namespace onnxmill::passes {
namespace {

struct Settings {
  TextList keep;
  bool producer = false;
  bool node_names = false;
  bool value_info = false;
};

bool says_something(const Annotations& annotations) {
  return !annotations.doc.empty() || !annotations.metadata.empty();
}

class Stripper {
 public:
  Stripper(PassContext& context, const Settings& settings) : context_(context), settings_(settings) {}

  void run() {
    Model& model = context_.model();
    const size_t changes_before = context_.changes();
    for (const std::string& key : settings_.keep) {
      if (std::ranges::contains(model.annotations.metadata, key, &Property::key)) continue;
      context_.warn(fmt::format(R"(strip_metadata: the model has no property "{}" to keep)", key));
    }
    strip(model.annotations.doc);
    context_.count_changes(std::erase_if(model.annotations.metadata, [&](const Property& property) {
      return !std::ranges::contains(settings_.keep, property.key);
    }));
    if (settings_.producer) {
      strip(model.producer_name);
      strip(model.producer_version);
    }
    for (Function* function : model.functions()) {
      strip(function->annotations);
      for (Attribute& attribute : function->attribute_defaults) strip(attribute.doc);
    }
    for (Graph* graph : all_graphs(model)) strip(*graph);
    if (context_.changes() == changes_before) context_.rewriter().decline("the model has nothing to strip");
  }

 private:
  void strip(std::string& text) {
    if (!std::exchange(text, {}).empty()) context_.count_changes();
  }

  void strip(Annotations& annotations) {
    if (says_something(annotations)) context_.count_changes();
    annotations.doc.clear();
    annotations.metadata.clear();
  }

  Tensor stripped(const Tensor& tensor) {
    TensorNotes notes = tensor.notes();
    strip(notes.annotations);
    return tensor.with_notes(std::move(notes));
  }

  void strip(Value* value) {
    if (const Tensor* tensor = value->initializer(); tensor && says_something(tensor->notes().annotations)) {
      Rewriter::set_initializer(*value, stripped(*tensor));
    }
    if (value->hint && settings_.value_info) {
      value->hint.reset();
      context_.count_changes();
    } else if (value->hint && says_something(value->hint->annotations)) {
      Declaration hint = *value->hint;
      strip(hint.annotations);
      value->hint = std::make_shared<const Declaration>(std::move(hint));
    }
  }

  void strip(Node& node) {
    strip(node.annotations);
    if (settings_.node_names && !node.kept) strip(node.name);
    for (size_t i = 0; i < node.attributes().size(); ++i) {
      const Tensor* tensor = node.attributes()[i].get<Tensor>();
      if (node.attributes()[i].doc.empty() && (!tensor || !says_something(tensor->notes().annotations))) continue;
      Attribute attribute = node.attributes()[i];
      strip(attribute.doc);
      if (tensor) attribute.value = stripped(*tensor);
      context_.rewriter().set_attribute(node, std::move(attribute));
    }
  }

  void strip(Graph& graph) {
    strip(graph.annotations);
    for (size_t i = 0; i < graph.inputs().size(); ++i) strip(graph.input_declaration(i).annotations);
    for (size_t i = 0; i < graph.outputs().size(); ++i) strip(graph.output_declaration(i).annotations);
    for (Value* value : values_of(graph)) strip(value);
    for (auto& listed : graph.listed_initializers) {
      if (listed.second) strip(listed.second->annotations);
    }
    if (settings_.value_info) context_.count_changes(std::exchange(graph.stray_hints, {}).size());
    for (auto& stray : graph.stray_hints) strip(stray.second.annotations);
    for (Node& node : graph) strip(node);
  }

  PassContext& context_;
  const Settings& settings_;
};

}  // namespace

PassRecord strip_metadata() {
  return {
      .summary = "Removes doc strings and metadata properties, everywhere in the model.",
      .details =
          "Exporters leave stack traces and file paths in them. Applications may read labels or settings from the "
          "model's own properties; list those under `keep`.",
      .effects = {.metadata = true},
      .options =
          {
              {"keep", OptionType::List, "The keys of the model's properties that stay.", TextList{}},
              {"producer", OptionType::Flag, "Also remove the producer's name and version.", false},
              {"node_names", OptionType::Flag, "Also remove the names of nodes.", false},
              {"value_info", OptionType::Flag, "Also remove the declared types of inner values.", false},
          },
      .example =
          R"(<ir_version: 10, opset_import: ["" : 21], doc_string: "from net.py", metadata_props: ["run" : "7"]>
g (float[N] x) => (float[N] y) {
  y = Relu(x)
})",
      .create = [](const Options& options) -> Pass {
        const Settings settings{options.get<TextList>("keep"), options.get<bool>("producer"),
                                options.get<bool>("node_names"), options.get<bool>("value_info")};
        return [=](PassContext& context) { Stripper(context, settings).run(); };
      },
  };
}

}  // namespace onnxmill::passes
