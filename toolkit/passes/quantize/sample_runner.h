// Runs a model, and quantized versions of it, on the user's samples.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/sampler.h"

namespace onnxmill::quantization {

class SampleRunner {
 public:
  /// Throws ModelError if there are no samples for the model.
  SampleRunner(const runtime::Sampler& sampler, std::span<const std::filesystem::path> patterns, const Model& model);

  void run_all(const Model& model, const runtime::Sampler::Visit& visit) const { sampler_.run(model, sets_, visit); }

  /// Makes this the model that others are compared with. `work` is its multiply-adds on the average sample.
  void set_reference(const Model& model, double work);
  /// The relative error of the worst output. A quick figure comes from as many samples as take a moment.
  double error_of(const Model& model, bool is_quick) const;

 private:
  /// Some elements of an output, spread evenly, so that memory does not grow with the outputs.
  struct Excerpt {
    Ints dims;
    bool is_floating;
    std::vector<double> numbers;
  };
  using Excerpts = std::map<std::string, Excerpt>;

  static Excerpts excerpts_of(const runtime::Data& outputs);

  const runtime::Sampler& sampler_;
  std::vector<runtime::DataSet> sets_;
  std::vector<runtime::DataSet> judging_sets_;
  std::vector<Excerpts> references_;
  size_t quick_count_ = 1;
};

}  // namespace onnxmill::quantization
