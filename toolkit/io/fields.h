// Moves fields that many protobuf messages have in common into and out of the IR. For the codec only.
#pragma once

#include "io/wire.h"
#include "io/wire_writer.h"
#include "ir/annotations.h"

namespace onnxmill {

/// What is left of a message once the modeled fields have been taken.
Unmodeled rest_of(const auto& proto) { return proto.ByteSizeLong() == 0 ? Unmodeled() : proto.SerializeAsString(); }

Property decode_property(Encoded message);
void put_property(FieldWriter& outer, int number, const Property& property);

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

template <class Proto>
void put_metadata(FieldWriter& out, const Annotations& annotations) {
  for (const Property& property : annotations.metadata) put_property(out, Proto::kMetadataPropsFieldNumber, property);
}

}  // namespace onnxmill
