// How a pass runs a model on the user's inputs, as calibration does.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "ir/model.h"
#include "runtime/data_files.h"
#include "runtime/datum.h"
#include "runtime/settings.h"

namespace onnxmill::runtime {

class WorkerPool;

/// ONNX Runtime, and the user's inputs for one model. No worker starts until it is used.
class Sampler {
 public:
  using Visit = std::function<void(const Data& outputs)>;

  Sampler(WorkerPool& workers, SessionSettings settings, ModelPlace place, std::stop_token stop)
      : workers_(workers), settings_(std::move(settings)), place_(std::move(place)), stop_(std::move(stop)) {}

  const ModelPlace& place() const { return place_; }
  /// False if the passes run only to be explained, and must leave the user's files as they are.
  bool may_save() const { return may_save_; }
  void forbid_saving() { may_save_ = false; }

  /// The sets of inputs that `patterns` name, or else those beside the model that fit it. There may be none.
  std::vector<DataSet> find(std::span<const std::filesystem::path> patterns, const Model& model) const;

  /// Runs any version of the model on each set in turn, with the runtime's optimizations on. Throws ModelError if the
  /// data does not fit, or if the model does not run.
  void run(const Model& model, std::span<const DataSet> sets, const Visit& visit) const;

 private:
  WorkerPool& workers_;
  SessionSettings settings_;
  ModelPlace place_;
  std::stop_token stop_;
  bool may_save_ = true;
};

}  // namespace onnxmill::runtime
