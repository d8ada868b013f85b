#include "runtime/sampler.h"

#include "runtime/session.h"
#include "runtime/user_data.h"
#include "support/error.h"

namespace onnxmill::runtime {

std::vector<DataSet> Sampler::find(std::span<const std::filesystem::path> patterns, const Model& model) const {
  std::vector<DataSet> sets = find_data(patterns, place_.model, place_.dir);
  std::erase_if(sets, [&](const DataSet& set) { return set.may_be_unrelated && !read_inputs(set, model.graph()); });
  return sets;
}

void Sampler::run(const Model& model, std::span<const DataSet> sets, const Visit& visit) const {
  Session session(workers_, settings_, {}, stop_);
  if (const auto loaded = session.load(model, Mode::Optimized); !loaded) {
    throw ModelError("ONNX Runtime cannot load the model: {}", loaded.error().message);
  }
  for (const DataSet& set : sets) {
    const auto inputs = read_inputs(set, model.graph());
    if (!inputs) throw ModelError("{}", inputs.error());
    const auto outputs = session.run(*inputs);
    if (!outputs) {
      throw ModelError("the model does not run on {}: {}", set.path.filename().string(), outputs.error().message);
    }
    visit(*outputs);
  }
}

}  // namespace onnxmill::runtime
