// Moves fields that many protobuf messages have in common into and out of the IR. For the codec only.
#pragma once

#include <onnx/onnx_pb.h>

#include <tuple>

#include "io/wire.h"
#include "ir/annotations.h"

/// An empty string is not written: if it was present, it is among the unmodeled fields.
#define ONNXMILL_PUT(proto, field, text) ((text).empty() ? void() : (proto).set_##field(text))

namespace onnxmill {

/// What is left of a message once the modeled fields have been taken.
Unmodeled rest_of(const auto& proto) { return proto.ByteSizeLong() == 0 ? Unmodeled() : proto.SerializeAsString(); }

void put_rest(const Unmodeled& rest, auto& proto) {
  // These bytes came from a message of the same type, so they parse.
  if (!rest.empty()) std::ignore = proto.MergeFromString(rest);
}

inline Property decode_property(Encoded message) {
  using Entry = onnx::StringStringEntryProto;
  Fields fields(message);
  return {fields.take_text(Entry::kKeyFieldNumber), fields.take_text(Entry::kValueFieldNumber), fields.rest<Entry>()};
}

/// Call last: it takes all that is left.
template <class Proto>
Annotations take_annotations(Fields& fields) {
  Annotations annotations{.doc = fields.take_text(Proto::kDocStringFieldNumber)};
  const Fields::List entries = fields.take_list(Proto::kMetadataPropsFieldNumber);
  annotations.metadata.reserve(entries.size());
  for (const Encoded& entry : entries) annotations.metadata.push_back(decode_property(entry));
  annotations.unmodeled = fields.rest<Proto>();
  return annotations;
}

/// Call first, so that modeled fields win.
void put_annotations(const Annotations& annotations, auto& proto) {
  put_rest(annotations.unmodeled, proto);
  ONNXMILL_PUT(proto, doc_string, annotations.doc);
  for (const Property& property : annotations.metadata) {
    auto& entry = *proto.add_metadata_props();
    put_rest(property.unmodeled, entry);
    ONNXMILL_PUT(entry, key, property.key);
    ONNXMILL_PUT(entry, value, property.value);
  }
}

}  // namespace onnxmill
