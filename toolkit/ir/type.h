// Types as a file declares them. What is proven about a value is a Fact, in analysis/.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/annotations.h"
#include "ir/element_type.h"

namespace onnxmill {

/// One dimension of a declared shape: unknown, a number, or a name.
struct Extent {
  std::variant<std::monostate, int64_t, std::string> value;
  Unmodeled unmodeled;

  const int64_t* number() const { return std::get_if<int64_t>(&value); }
  const std::string* name() const { return std::get_if<std::string>(&value); }
};

using Shape = std::vector<Extent>;

struct Type {
  enum class Kind : uint8_t { Unknown, Tensor, SparseTensor, Sequence, Map, Optional };

  Kind kind = Kind::Unknown;
  ElementType element = ElementType::Undefined;  ///< Of a tensor, or of a map's keys.
  std::optional<Shape> shape;                    ///< Absent for an unknown rank; empty for a scalar.
  std::shared_ptr<const Type> inner;             ///< What a sequence, map or optional holds; null if unknown.
  Unmodeled unmodeled;

  static Type tensor(ElementType element, std::optional<Shape> shape = std::nullopt);
  static Type tensor(ElementType element, std::span<const int64_t> dims);
  static Type holding(Kind kind, Type inner);
};

/// As in ONNX text: "float[batch,3,?]", "seq(int64[2])". A scalar is "float" and an unknown rank is "float[]".
std::string to_string(const Type& type);

/// An entry among a graph's inputs, outputs or `value_info`, less the name, which is the value's.
struct Declaration {
  Type type;
  Annotations annotations;
  int position = -1;  ///< Where it stood in its file's list; -1 puts it after those that have a place.
};

}  // namespace onnxmill
