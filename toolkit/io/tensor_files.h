#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "io/load.h"
#include "support/input_file.h"

namespace onnxmill {

/// The files that one model's tensors lie in: its own, and the side files that it names.
class TensorFiles {
 public:
  TensorFiles(const std::filesystem::path& model_path, LoadOptions options);

  const std::shared_ptr<const InputFile>& model_file() const { return files_.front(); }
  /// The model's file, then the side files in the order in which they were first named.
  const std::vector<std::shared_ptr<const InputFile>>& all() const { return files_; }

  /// Both throw ModelError unless the range lies in a file that the model may name.
  FileRange in_model_file(uint64_t offset, uint64_t length) const;
  /// Without a length, the range runs to the end of the file.
  FileRange in_side_file(const std::string& location, uint64_t offset, std::optional<uint64_t> length);
  /// Tensors over the same range share their elements, even those that are small enough to be read at once.
  Tensor tensor_in(const FileRange& range, ElementType type, Ints dims);

 private:
  std::shared_ptr<const InputFile> open_side_file(const std::string& location);
  bool may_read(const std::filesystem::path& side_file) const;

  LoadOptions options_;
  std::vector<std::shared_ptr<const InputFile>> files_;
  std::map<std::string, std::shared_ptr<const InputFile>> by_location_;
  std::map<std::tuple<const InputFile*, uint64_t, uint64_t, ElementType, int64_t>, Tensor> small_tensors_;
};

}  // namespace onnxmill
