// A skeleton is an encoded ModelProto whose large tensors hold a marker in place of their data, so that weights are
// never read on the way to the IR.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/input_file.h"

namespace onnxmill {

struct Marker {
  /// The TensorProto field that carries it: the highest number there is, which the standard will not reach.
  static constexpr int kField = (1 << 29) - 1;
  /// The fields that it may stand for: those whose encoding is the elements as they lie in memory.
  static const std::array<int, 3> kDataFields;

  uint64_t field;   ///< The one that the data was in.
  uint64_t offset;  ///< In the file.
  uint64_t length;  ///< In bytes.

  static std::optional<Marker> decode(std::string_view bytes);
};

/// Reads a model file, seeking past its large tensors. Throws ModelError.
std::string read_skeleton(const InputFile& file);

}  // namespace onnxmill
