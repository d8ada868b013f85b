#include "ir/type.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace onnxmill {
namespace {

std::string tensor_to_string(const Type& type) {
  const std::string_view element = name_of(type.element);
  if (!type.shape) return fmt::format("{}[]", element);
  if (type.shape->empty()) return std::string(element);
  std::vector<std::string> extents;
  for (const Extent& extent : *type.shape) {
    if (extent.number()) {
      extents.push_back(std::to_string(*extent.number()));
    } else {
      extents.push_back(extent.name() ? *extent.name() : "?");
    }
  }
  return fmt::format("{}[{}]", element, fmt::join(extents, ","));
}

}  // namespace

Type Type::tensor(ElementType element, std::optional<Shape> shape) {
  return {.kind = Kind::Tensor, .element = element, .shape = std::move(shape)};
}

Type Type::tensor(ElementType element, std::span<const int64_t> dims) {
  Shape shape;
  for (const int64_t dim : dims) shape.push_back({.value = dim});
  return tensor(element, std::move(shape));
}

Type Type::holding(Kind kind, Type inner) {
  return {.kind = kind, .inner = std::make_shared<const Type>(std::move(inner))};
}

std::string to_string(const Type& type) {
  const std::string inner = type.inner ? to_string(*type.inner) : "?";
  switch (type.kind) {
    case Type::Kind::Tensor: return tensor_to_string(type);
    case Type::Kind::SparseTensor: return fmt::format("sparse_tensor({})", tensor_to_string(type));
    case Type::Kind::Sequence: return fmt::format("seq({})", inner);
    case Type::Kind::Map: return fmt::format("map({}, {})", name_of(type.element), inner);
    case Type::Kind::Optional: return fmt::format("optional({})", inner);
    case Type::Kind::Unknown: break;
  }
  return "?";
}

}  // namespace onnxmill
