// Moves fields that many protobuf messages have in common into and out of the IR. For the codec only.
#pragma once

#include <onnx/onnx_pb.h>

#include <tuple>

#include "io/wire.h"
#include "io/wire_writer.h"
#include "ir/annotations.h"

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

inline void put_property(FieldWriter& outer, int number, const Property& property) {
  outer.put_message(number, property.unmodeled, [&](FieldWriter& out) {
    out.put_text(onnx::StringStringEntryProto::kKeyFieldNumber, property.key);
    out.put_text(onnx::StringStringEntryProto::kValueFieldNumber, property.value);
  });
}

template <class Proto>
void put_metadata(FieldWriter& out, const Annotations& annotations) {
  for (const Property& property : annotations.metadata) put_property(out, Proto::kMetadataPropsFieldNumber, property);
}

}  // namespace onnxmill
