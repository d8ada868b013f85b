// A skeleton is an encoded ModelProto whose large tensors hold a marker in place of their data. The codec only
// ever sees skeletons, so weights are neither parsed nor serialized.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/input_file.h"

namespace onnxmill {

/// The most that protobuf can read.
inline constexpr uint64_t kMaxMessageBytes = INT32_MAX;

struct Marker {
  /// The TensorProto field that carries it: the highest number there is, which the standard will not reach.
  static constexpr int kField = (1 << 29) - 1;

  uint64_t field;   ///< The one that the data belongs in: `raw_data`, `float_data` or `double_data`.
  uint64_t place;   ///< When reading, an offset in the file. When writing, the writer's number for the tensor.
  uint64_t length;  ///< In bytes.

  std::string encoded() const;
  static std::optional<Marker> decode(std::string_view bytes);
};

/// Reads a model file, seeking past its large tensors. Throws ModelError.
std::string read_skeleton(const InputFile& file);

/// An encoded message with gaps that tensors' data is to fill.
struct Layout {
  struct Gap {
    size_t position;  ///< In `bytes`.
    Marker marker;
  };

  std::string bytes;
  std::vector<Gap> gaps;

  /// With the gaps filled.
  uint64_t size() const;
};

/// Turns each marker into a gap, with the enclosing lengths as they will be once it is filled.
Layout plan_layout(std::string_view skeleton);

}  // namespace onnxmill
