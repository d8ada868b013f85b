#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ir/element_type.h"

namespace onnxmill::runtime {

/// An input or output of a model. The worker uses it too, so it needs nothing of the toolkit's library.
struct Datum {
  enum class Kind : uint8_t { Absent, Tensor, Sequence, Map };

  Kind kind = Kind::Absent;
  ElementType element = ElementType::Undefined;
  std::vector<int64_t> dims;
  std::vector<std::byte> bytes;  ///< Laid out as in `raw_data`.
  std::vector<std::string> strings;
  std::vector<Datum> items;  ///< The members of a sequence, or the tensor of a map's keys and that of its values.

  bool operator==(const Datum&) const = default;
};

/// Inputs or outputs by name.
using Data = std::map<std::string, Datum>;

}  // namespace onnxmill::runtime
