#include "io/decode_attribute.h"

#include <onnx/onnx_pb.h>

#include <cstring>

#include "io/codec.h"
#include "support/error.h"

namespace onnxmill {
namespace {

using onnx::AttributeProto;

/// Before IR version 2 an attribute did not state its type.
AttributeProto::AttributeType guess_type(const AttributeProto& proto) {
  if (proto.type() != AttributeProto::UNDEFINED) return proto.type();
  if (proto.has_f()) return AttributeProto::FLOAT;
  if (proto.has_i()) return AttributeProto::INT;
  if (proto.has_s()) return AttributeProto::STRING;
  if (proto.has_t()) return AttributeProto::TENSOR;
  if (proto.has_g()) return AttributeProto::GRAPH;
  if (proto.floats_size() > 0) return AttributeProto::FLOATS;
  if (proto.ints_size() > 0) return AttributeProto::INTS;
  if (proto.strings_size() > 0) return AttributeProto::STRINGS;
  if (proto.tensors_size() > 0) return AttributeProto::TENSORS;
  if (proto.graphs_size() > 0) return AttributeProto::GRAPHS;
  return AttributeProto::UNDEFINED;
}

/// Such fields cannot pass through unmodeled: their data may have been left in a file.
bool may_hold_tensors(const AttributeProto& proto) {
  return proto.t().ByteSizeLong() + proto.g().ByteSizeLong() + proto.sparse_tensor().ByteSizeLong() > 0 ||
         !proto.tensors().empty() || !proto.graphs().empty() || !proto.sparse_tensors().empty();
}

std::vector<float> take_floats(Fields& fields) {
  const std::string bytes = fields.take_fixed(AttributeProto::kFloatsFieldNumber, kFixed32);
  std::vector<float> numbers(bytes.size() / sizeof(float));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return numbers;
}

void take_value(Fields& fields, AttributeProto::AttributeType type, const AttributeParts& parts, Attribute& attribute) {
  AttributeValue& value = attribute.value;
  const auto scalar = [&]<class T>(const auto& field, const T& absent) {
    attribute.value_implied = !field;
    value = field ? static_cast<T>(*field) : absent;
  };
  const auto one = [&](int number, const auto& decode_part) {
    if (const auto message = fields.take_message(number)) value = decode_part(*message);
  };
  const auto all = [&](int number, const auto& decode_part) {
    auto& items = value.emplace<std::vector<decltype(decode_part(Encoded()))>>();
    for (const Encoded& message : fields.take_list(number)) items.push_back(decode_part(message));
  };
  using A = AttributeProto;
  switch (type) {
    case A::FLOAT: return scalar(fields.take_float(A::kFFieldNumber), 0.0F);
    case A::INT: return scalar(fields.take_varint(A::kIFieldNumber), int64_t{0});
    case A::STRING: return scalar(fields.take_bytes(A::kSFieldNumber), std::string());
    case A::TENSOR: return one(A::kTFieldNumber, parts.tensor);
    case A::GRAPH: return one(A::kGFieldNumber, parts.graph);
    case A::SPARSE_TENSOR: return one(A::kSparseTensorFieldNumber, parts.sparse_tensor);
    case A::TYPE_PROTO: return one(A::kTpFieldNumber, decode_type);
    case A::FLOATS: value = take_floats(fields); return;
    case A::INTS: value = fields.take_varints(A::kIntsFieldNumber); return;
    case A::STRINGS: value = fields.take_strings(A::kStringsFieldNumber); return;
    case A::TENSORS: return all(A::kTensorsFieldNumber, parts.tensor);
    case A::GRAPHS: return all(A::kGraphsFieldNumber, parts.graph);
    case A::SPARSE_TENSORS: return all(A::kSparseTensorsFieldNumber, parts.sparse_tensor);
    case A::TYPE_PROTOS: return all(A::kTypeProtosFieldNumber, decode_type);
    default: return;
  }
}

}  // namespace

Attribute decode_attribute(Encoded message, const AttributeParts& parts) {
  Fields fields(message);
  Attribute attribute(fields.take_text(AttributeProto::kNameFieldNumber), {});
  attribute.reference = fields.take_text(AttributeProto::kRefAttrNameFieldNumber);
  attribute.doc = fields.take_text(AttributeProto::kDocStringFieldNumber);
  const uint64_t stated = fields.peek_varint(AttributeProto::kTypeFieldNumber).value_or(AttributeProto::UNDEFINED);
  attribute.type_implied = stated == AttributeProto::UNDEFINED || stated > AttributeProto::AttributeType_MAX;
  const auto type = attribute.type_implied ? guess_type(message.parsed<AttributeProto>())
                                           : static_cast<AttributeProto::AttributeType>(stated);
  if (attribute.is_reference()) {
    attribute.reference_type = static_cast<AttributeType>(type);
  } else {
    take_value(fields, type, parts, attribute);
  }
  // An attribute that holds nothing that the IR knows keeps its type among the rest.
  if (attribute.type() != AttributeType::Undefined && !attribute.type_implied) {
    fields.take_varint(AttributeProto::kTypeFieldNumber);
  }
  attribute.unmodeled = fields.rest<AttributeProto>();
  if (!attribute.unmodeled.empty() && may_hold_tensors(Encoded{attribute.unmodeled}.parsed<AttributeProto>())) {
    throw ModelError(R"(the attribute "{}" holds a tensor or a graph, but declares another type)", attribute.name);
  }
  return attribute;
}

}  // namespace onnxmill
