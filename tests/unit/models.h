#pragma once

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <string_view>

#include "io/text.h"
#include "ir/walk.h"

namespace onnxmill {

/// A model from the text of its graph.
inline std::unique_ptr<Model> model_of(std::string_view graph, int opset = 21) {
  return parse_model(fmt::format(R"(<ir_version: 10, opset_import: ["" : {}]> {})", opset, graph));
}

/// The first value of that name in any graph.
inline Value* value_named(const Model& model, std::string_view name) {
  for (const Graph* graph : all_graphs(model)) {
    std::vector<Value*> values = graph->initializers();
    for (const Port& port : graph->inputs()) values.push_back(port.value);
    for (const Node& node : *graph) values.append_range(node.outputs());
    for (Value* value : values) {
      if (value && value->name == name) return value;
    }
  }
  throw std::out_of_range("no such value");
}

}  // namespace onnxmill
