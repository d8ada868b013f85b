#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "support/input_file.h"

namespace onnxmill {

struct LoadOptions {
  /// Share one between models to bound the open files of a whole run.
  std::shared_ptr<DescriptorCache> descriptors = std::make_shared<DescriptorCache>();
  /// Files that may serve as side files wherever their symlinks lead, as a build sandbox needs.
  std::vector<std::filesystem::path> trusted_files;
};

struct LoadedModel {
  std::unique_ptr<Model> model;
  /// The model's file, then its side files, by the paths that they were reached through.
  std::vector<std::shared_ptr<const InputFile>> files;
};

/// Reads a model, as ONNX text if its name ends in `.onnxtxt`. Large weights stay in their files, which must not
/// change while the model is in use. Nodes come out in topological order. Throws ModelError.
LoadedModel load_model(const std::filesystem::path& path, const LoadOptions& options = {});

/// Reads a file that holds one TensorProto, as in a `test_data_set` folder. Throws ModelError.
Tensor load_tensor(const std::filesystem::path& path);

}  // namespace onnxmill
