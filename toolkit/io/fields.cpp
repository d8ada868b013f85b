#include "io/fields.h"

#include <onnx/onnx_pb.h>

namespace onnxmill {

Property decode_property(Encoded message) {
  using Entry = onnx::StringStringEntryProto;
  Fields fields(message);
  return {fields.take_text(Entry::kKeyFieldNumber), fields.take_text(Entry::kValueFieldNumber), fields.rest<Entry>()};
}

void put_property(FieldWriter& outer, int number, const Property& property) {
  outer.put_message(number, property.unmodeled, [&](FieldWriter& out) {
    out.put_text(onnx::StringStringEntryProto::kKeyFieldNumber, property.key);
    out.put_text(onnx::StringStringEntryProto::kValueFieldNumber, property.value);
  });
}

}  // namespace onnxmill
