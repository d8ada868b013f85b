#pragma once

#include <string>
#include <vector>

namespace onnxmill {

/// The encoded protobuf fields of a message that the IR has no member for: unknown fields, fields that no pass cares
/// about, and fields that are present but empty. They are written back as they came.
using Unmodeled = std::string;

struct Property {
  std::string key;
  std::string value;
  Unmodeled unmodeled;

  bool operator==(const Property&) const = default;
};

/// What a part of a model carries besides its meaning.
struct Annotations {
  std::string doc;
  std::vector<Property> metadata;
  Unmodeled unmodeled;

  bool operator==(const Annotations&) const = default;
};

}  // namespace onnxmill
