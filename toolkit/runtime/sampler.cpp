#include "runtime/sampler.h"

#include <ranges>
#include <unordered_map>

#include "ir/clone.h"
#include "runtime/session.h"
#include "runtime/tensors.h"
#include "runtime/user_data.h"
#include "support/error.h"

namespace onnxmill::runtime {
namespace {

/// In an order that a copy of the graph shares.
std::vector<Value*> values_in_order(const Graph& graph) {
  std::vector<Value*> values = graph.initializers();
  for (const Port& input : graph.inputs()) values.push_back(input.value);
  for (const Node& node : graph) values.append_range(node.outputs());
  return values;
}

std::string observed_name(size_t index) { return fmt::format("onnxmill.observed.{}", index); }

/// A copy of the model that gives `values` in place of its outputs.
std::unique_ptr<Model> with_outputs(const Model& model, std::span<const Value* const> values) {
  std::unique_ptr<Model> copy = clone(model);
  Graph& graph = copy->graph();
  std::unordered_map<const Value*, Value*> copies;
  for (const auto [value, its_copy] : std::views::zip(values_in_order(model.graph()), values_in_order(graph))) {
    copies.emplace(value, its_copy);
  }
  graph.remove_outputs([](size_t /*index*/) { return true; });
  for (size_t i = 0; i < values.size(); ++i) {
    Node& identity = graph.insert(Op::Identity);
    identity.set_input(0, copies.at(values[i]));
    identity.add_output()->name = observed_name(i);
    graph.add_output(identity.output(), {});
  }
  return copy;
}

}  // namespace

size_t Sampler::observe(const Model& model, std::span<const Value* const> values, const Visit& visit,
                        std::span<const std::filesystem::path> data) const {
  const std::vector<DataSet> sets = find_data(data, model_, dir_);
  if (sets.empty() || values.empty()) return sets.size();
  Session session(workers_, settings_, {}, stop_);
  if (const auto loaded = session.load(*with_outputs(model, values), Mode::Plain); !loaded) {
    throw ModelError("ONNX Runtime cannot load the model: {}", loaded.error().message);
  }
  size_t count = 0;
  for (const DataSet& set : sets) {
    const auto inputs = read_inputs(set, model.graph());
    if (!inputs && set.may_be_unrelated) continue;
    if (!inputs) throw ModelError("{}", inputs.error());
    auto outputs = session.run(*inputs);
    if (!outputs)
      throw ModelError("the model does not run on {}: {}", set.path.filename().string(), outputs.error().message);
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < values.size(); ++i)
      tensors.push_back(to_tensor(outputs->extract(observed_name(i)).mapped()));
    visit(tensors);
    ++count;
  }
  return count;
}

}  // namespace onnxmill::runtime
