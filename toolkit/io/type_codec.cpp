#include <onnx/onnx_pb.h>

#include "io/codec.h"
#include "io/fields.h"

namespace onnxmill {
namespace {

void put_rest(const Unmodeled& rest, auto& proto) {
  // These bytes came from a message of the same type, so they parse.
  if (!rest.empty()) std::ignore = proto.MergeFromString(rest);
}

using onnx::TypeProto;

/// For dense and sparse tensor types, whose fields are the same.
void take_tensor_type(auto& proto, Type& type) {
  type.element = static_cast<ElementType>(proto.elem_type());
  if (type.element != ElementType::Undefined) proto.clear_elem_type();
  if (!proto.has_shape()) return;
  Shape& shape = type.shape.emplace();
  shape.reserve(proto.shape().dim_size());
  for (auto& dim : *proto.mutable_shape()->mutable_dim()) {
    Extent& extent = shape.emplace_back();
    if (dim.has_dim_value()) extent.value = dim.dim_value();
    if (dim.has_dim_param()) extent.value = dim.dim_param();
    dim.clear_value();
    extent.unmodeled = rest_of(dim);
  }
  proto.mutable_shape()->clear_dim();
  if (proto.shape().ByteSizeLong() == 0) proto.clear_shape();
}

void put_tensor_type(const Type& type, auto& proto) {
  if (type.element != ElementType::Undefined) proto.set_elem_type(static_cast<int32_t>(type.element));
  if (!type.shape) return;
  auto& shape = *proto.mutable_shape();
  for (const Extent& extent : *type.shape) {
    auto& dim = *shape.add_dim();
    put_rest(extent.unmodeled, dim);
    if (extent.number()) dim.set_dim_value(*extent.number());
    if (extent.name()) dim.set_dim_param(*extent.name());
  }
}

/// For sequence and optional types.
void take_element_type(auto& proto, Type& type) {
  if (proto.has_elem_type()) type.inner = std::make_shared<const Type>(decode(*proto.mutable_elem_type()));
  proto.clear_elem_type();
}

void put_element_type(const Type& type, auto& proto) {
  if (type.inner) encode(*type.inner, *proto.mutable_elem_type());
}

void take_map_type(TypeProto::Map& proto, Type& type) {
  type.element = static_cast<ElementType>(proto.key_type());
  if (type.element != ElementType::Undefined) proto.clear_key_type();
  if (proto.has_value_type()) type.inner = std::make_shared<const Type>(decode(*proto.mutable_value_type()));
  proto.clear_value_type();
}

void put_map_type(const Type& type, TypeProto::Map& proto) {
  if (type.element != ElementType::Undefined) proto.set_key_type(static_cast<int32_t>(type.element));
  if (type.inner) encode(*type.inner, *proto.mutable_value_type());
}

}  // namespace

Type decode(TypeProto& proto) {
  Type type;
  const auto take = [&](Type::Kind kind, auto& part, const auto& take_part) {
    type.kind = kind;
    take_part(part, type);
    if (part.ByteSizeLong() == 0) proto.clear_value();
  };
  if (proto.has_tensor_type()) {
    take(Type::Kind::Tensor, *proto.mutable_tensor_type(), take_tensor_type<TypeProto::Tensor>);
  } else if (proto.has_sparse_tensor_type()) {
    take(Type::Kind::SparseTensor, *proto.mutable_sparse_tensor_type(), take_tensor_type<TypeProto::SparseTensor>);
  } else if (proto.has_sequence_type()) {
    take(Type::Kind::Sequence, *proto.mutable_sequence_type(), take_element_type<TypeProto::Sequence>);
  } else if (proto.has_optional_type()) {
    take(Type::Kind::Optional, *proto.mutable_optional_type(), take_element_type<TypeProto::Optional>);
  } else if (proto.has_map_type()) {
    take(Type::Kind::Map, *proto.mutable_map_type(), take_map_type);
  }
  type.unmodeled = rest_of(proto);
  return type;
}

Type decode_type(Encoded message) {
  TypeProto proto;
  message.parse_into(proto);
  return decode(proto);
}

void encode(const Type& type, TypeProto& proto) {
  put_rest(type.unmodeled, proto);
  switch (type.kind) {
    case Type::Kind::Tensor: put_tensor_type(type, *proto.mutable_tensor_type()); break;
    case Type::Kind::SparseTensor: put_tensor_type(type, *proto.mutable_sparse_tensor_type()); break;
    case Type::Kind::Sequence: put_element_type(type, *proto.mutable_sequence_type()); break;
    case Type::Kind::Optional: put_element_type(type, *proto.mutable_optional_type()); break;
    case Type::Kind::Map: put_map_type(type, *proto.mutable_map_type()); break;
    case Type::Kind::Unknown: break;
  }
}

void put_type(FieldWriter& outer, int number, const Type& type) {
  TypeProto proto;
  encode(type, proto);
  outer.put_bytes(number, proto.SerializeAsString());
}

}  // namespace onnxmill
