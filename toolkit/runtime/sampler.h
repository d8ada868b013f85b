// How a pass runs the model that it works on, as calibration does.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "ir/model.h"
#include "runtime/data_files.h"
#include "runtime/settings.h"

namespace onnxmill::runtime {

class WorkerPool;

/// ONNX Runtime, and the user's inputs for one model. No worker starts until it is used.
class Sampler {
 public:
  using Visit = std::function<void(std::span<const Tensor> values)>;

  /// `model` is the file that the model was read from, and `dir` its folder within the input directory.
  Sampler(WorkerPool& workers, SessionSettings settings, std::filesystem::path model, std::filesystem::path dir,
          std::stop_token stop)
      : workers_(workers),
        settings_(std::move(settings)),
        model_(std::move(model)),
        dir_(std::move(dir)),
        stop_(std::move(stop)) {}

  /// Runs the model as it now is on each set of the user's inputs, and hands `visit` what `values` held in that run.
  /// They must be tensors of the main graph. The inputs are those that `data` names, as for verification, or else those
  /// beside the model. Gives the number of sets, which may be 0. Throws ModelError if the data does not fit, or if the
  /// model does not run.
  size_t observe(const Model& model, std::span<const Value* const> values, const Visit& visit,
                 std::span<const std::filesystem::path> data = {}) const;

 private:
  WorkerPool& workers_;
  SessionSettings settings_;
  std::filesystem::path model_;
  std::filesystem::path dir_;
  std::stop_token stop_;
};

}  // namespace onnxmill::runtime
