#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "ir/model.h"
#include "support/input_file.h"

namespace onnxmill {

struct LoadOptions {
  /// Share one between models to bound the open files of a whole run.
  std::shared_ptr<DescriptorCache> descriptors = std::make_shared<DescriptorCache>();
  /// The canonical paths of files that a side file may be a symlink to, as a build sandbox needs. May be null.
  std::shared_ptr<const std::unordered_set<std::string>> trusted_files;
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

/// The canonical paths of the files that `--trust` names, and of all under the directories that it names.
/// Throws UsageError.
std::shared_ptr<const std::unordered_set<std::string>> trusted_files(const std::vector<std::filesystem::path>& paths);

}  // namespace onnxmill
