// Where the user's own inputs for a model are.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

namespace onnxmill::runtime {

/// The files that hold one set of inputs: one `.npz`, or the `input_N.pb` of a folder, in order.
struct DataSet {
  std::filesystem::path path;
  std::vector<std::filesystem::path> files;
  /// It lay in the model's folder under a name that does not say which model it is for.
  bool may_be_unrelated = false;
};

/// Where a model was found.
struct ModelPlace {
  std::filesystem::path model;
  std::filesystem::path dir;  ///< Its folder within the input directory.

  /// The pattern with `{dir}` and `{stem}` filled in.
  std::filesystem::path locate(const std::filesystem::path& pattern) const;
};

/// What `patterns` name, whether it exists or not, or else what lies beside the model. In a pattern,
/// `dir` replaces `{dir}`. No folder is listed, so the cost does not grow with the number of neighbours.
std::vector<DataSet> find_data(std::span<const std::filesystem::path> patterns, const std::filesystem::path& model,
                               const std::filesystem::path& dir);

}  // namespace onnxmill::runtime
