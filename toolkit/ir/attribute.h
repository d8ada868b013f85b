#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/annotations.h"
#include "ir/tensor.h"
#include "ir/type.h"

namespace onnxmill {

class Graph;

/// Numbered as in the file format.
enum class AttributeType : uint8_t {
  Undefined,
  Float,
  Int,
  String,
  Tensor,
  Graph,
  Floats,
  Ints,
  Strings,
  Tensors,
  Graphs,
  SparseTensor,
  SparseTensors,
  Type,
  Types,
};

/// The alternatives are in the order of AttributeType.
using AttributeValue = std::variant<std::monostate, float, int64_t, std::string, Tensor, Graph*, std::vector<float>,
                                    Ints, std::vector<std::string>, std::vector<Tensor>, std::vector<Graph*>,
                                    SparseTensor, std::vector<SparseTensor>, Type, std::vector<Type>>;

struct Attribute {
  /// `Attribute("axis", int64_t{1})`, `Attribute("perm", Ints{1, 0})`.
  Attribute(std::string attribute_name, AttributeValue attribute_value);
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();

  std::string name;
  AttributeValue value;  ///< Holds nothing in a reference.
  /// In a function body: the caller's attribute that gives this one its value, and the type that it has.
  std::string reference;
  AttributeType reference_type = AttributeType::Undefined;
  std::string doc;
  Unmodeled unmodeled;
  /// Some writers leave out a value of zero or "", and old ones leave out the type.
  bool value_implied = false;
  bool type_implied = false;

  bool is_reference() const { return !reference.empty(); }
  AttributeType type() const { return is_reference() ? reference_type : static_cast<AttributeType>(value.index()); }

  /// Null if the value is of another type.
  template <class T>
  const T* get() const {
    return std::get_if<T>(&value);
  }

  /// The graphs that it holds, if any.
  std::span<Graph* const> graphs() const;
};

/// Whether both hold a `T`, or a list of them, which `alike` takes for the same.
template <class T>
bool both_hold(const Attribute& a, const Attribute& b, const auto& alike) {
  if (a.get<T>() && b.get<T>()) return std::invoke(alike, *a.get<T>(), *b.get<T>());
  const auto* left = a.get<std::vector<T>>();
  const auto* right = b.get<std::vector<T>>();
  return left && right && std::ranges::equal(*left, *right, alike);
}

/// Whether two attributes are known to mean the same. Graphs, sparse tensors and types never are.
bool same_value(const Attribute& a, const Attribute& b);

/// The value of a Constant node, which holds it in one attribute of one of several types. A sparse one gives nothing.
std::optional<Tensor> attribute_as_tensor(const Attribute& attribute);

}  // namespace onnxmill
