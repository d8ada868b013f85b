// Moves fields that many protobuf messages have in common into and out of the IR. For the codec only.
#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "ir/annotations.h"

/// Takes a string out of a message. An empty one is left there, so that whether it was present is not lost.
#define ONNXMILL_TAKE(proto, field)                            \
  [](auto& message) {                                          \
    if (message.field().empty()) return std::string();         \
    std::string taken = std::move(*message.mutable_##field()); \
    message.clear_##field();                                   \
    return taken;                                              \
  }(proto)

/// The other way.
#define ONNXMILL_PUT(proto, field, text) ((text).empty() ? void() : (proto).set_##field(text))

namespace onnxmill {

/// What is left of a message once the modeled fields have been taken.
Unmodeled rest_of(const auto& proto) { return proto.ByteSizeLong() == 0 ? Unmodeled() : proto.SerializeAsString(); }

void put_rest(const Unmodeled& rest, auto& proto) {
  // These bytes came from a message of the same type, so they parse.
  if (!rest.empty()) std::ignore = proto.MergeFromString(rest);
}

/// Call last: it takes all that is left.
Annotations take_annotations(auto& proto) {
  Annotations annotations{.doc = ONNXMILL_TAKE(proto, doc_string)};
  for (auto& entry : *proto.mutable_metadata_props()) {
    annotations.metadata.push_back({ONNXMILL_TAKE(entry, key), ONNXMILL_TAKE(entry, value), rest_of(entry)});
  }
  proto.clear_metadata_props();
  annotations.unmodeled = rest_of(proto);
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
