#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>

#include "ir/model.h"

namespace onnxmill {

enum class ExternalData : uint8_t {
  Auto,    ///< A side file if the weights came from one, or if the model would not fit in one file.
  Always,  ///< A side file in any case, even an empty one, so that a build can name it beforehand.
  Never,   ///< A model that does not fit in one file is an error.
};

struct SaveOptions {
  ExternalData external_data = ExternalData::Auto;
  /// Smaller tensors stay in the model's file. So do those that steer a shape, whatever their size.
  uint64_t size_threshold = 1024;
  /// In the side file, a tensor of at least this size starts at a multiple of it.
  uint64_t alignment = 4096;

  bool operator==(const SaveOptions&) const = default;
};

struct SavedModel {
  uint64_t bytes = 0;  ///< Of both files.
  bool has_side_file = false;
};

/// `NAME.onnx.data` for `NAME.onnx`.
std::filesystem::path side_file_of(const std::filesystem::path& model_path);

/// Writes the model straight to `path`, as ONNX text if that ends in `.onnxtxt`, and if need be to its side file.
/// The bytes depend only on the model, the options and the file's name. Throws ModelError or Cancelled.
SavedModel save_model(const Model& model, const std::filesystem::path& path, const SaveOptions& options = {},
                      const std::stop_token& stop = {});

}  // namespace onnxmill
