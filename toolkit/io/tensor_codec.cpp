#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>

#include <bit>
#include <charconv>
#include <cstring>

#include "io/codec.h"
#include "io/fields.h"
#include "io/skeleton.h"
#include "io/tensor_files.h"
#include "ir/limits.h"
#include "support/error.h"

namespace onnxmill {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are held as the file format lays them out");

using onnx::TensorProto;

/// The field that holds a type's elements when `raw_data` does not; 0 for unknown types.
int typed_field(ElementType type) {
  switch (type) {
    case ElementType::Float32:
    case ElementType::Complex64: return TensorProto::kFloatDataFieldNumber;
    case ElementType::Float64:
    case ElementType::Complex128: return TensorProto::kDoubleDataFieldNumber;
    case ElementType::Int64: return TensorProto::kInt64DataFieldNumber;
    case ElementType::UInt32:
    case ElementType::UInt64: return TensorProto::kUint64DataFieldNumber;
    case ElementType::String: return TensorProto::kStringDataFieldNumber;
    default: return bit_width(type) == 0 ? 0 : TensorProto::kInt32DataFieldNumber;
  }
}

/// The bytes of raw data that one varint stands for.
size_t varint_entry_bytes(ElementType type) { return std::max(bit_width(type) / 8, 1); }

/// Calls `visit` with the numeric typed field of `type` and the bytes of raw data that each of its entries stands for.
void with_typed_field(ElementType type, TensorProto& proto, const auto& visit) {
  const size_t width = varint_entry_bytes(type);
  switch (typed_field(type)) {
    case TensorProto::kFloatDataFieldNumber: return visit(*proto.mutable_float_data(), sizeof(float));
    case TensorProto::kDoubleDataFieldNumber: return visit(*proto.mutable_double_data(), sizeof(double));
    case TensorProto::kInt64DataFieldNumber: return visit(*proto.mutable_int64_data(), width);
    case TensorProto::kUint64DataFieldNumber: return visit(*proto.mutable_uint64_data(), width);
    case TensorProto::kInt32DataFieldNumber: return visit(*proto.mutable_int32_data(), width);
    default: return;
  }
}

std::string take_typed_data(ElementType type, Fields& fields) {
  const int field = typed_field(type);
  if (field == 0) return {};
  if (field == TensorProto::kFloatDataFieldNumber) return fields.take_fixed(field, kFixed32);
  if (field == TensorProto::kDoubleDataFieldNumber) return fields.take_fixed(field, kFixed64);
  const Ints entries = fields.take_varints(field);
  const size_t width = varint_entry_bytes(type);
  std::string bytes(entries.size() * width, '\0');
  for (size_t index = 0; index < entries.size(); ++index) std::memcpy(&bytes[index * width], &entries[index], width);
  return bytes;
}

void put_typed_data(const Tensor& tensor, TensorProto& proto) {
  const auto bytes = tensor.bytes();
  with_typed_field(tensor.type(), proto, [&](auto& entries, size_t width) {
    entries.Reserve(static_cast<int>(bytes.size() / width));
    for (size_t offset = 0; offset < bytes.size(); offset += width) {
      std::memcpy(entries.Add(), &bytes[offset], width);
      std::memset(reinterpret_cast<std::byte*>(&entries[entries.size() - 1]) + width, 0, sizeof(entries[0]) - width);
    }
  });
  for (int32_t& entry : *proto.mutable_int32_data()) {
    if (tensor.type() == ElementType::Int8) entry = static_cast<int8_t>(entry);  // NOLINT(bugprone-signed-char-misuse)
    if (tensor.type() == ElementType::Int16) entry = static_cast<int16_t>(entry);
  }
}

uint64_t parse_count(const Property& entry) {
  const std::string& text = entry.value;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw ModelError(R"(its external {} "{}" is not a number of bytes)", entry.key, text);
  }
  return number;
}

/// Drops the other entries: a checksum, for one, is of the whole side file, which is about to be laid out anew.
FileRange take_external_range(Fields& fields, TensorFiles& files, std::optional<uint64_t> length) {
  std::string location;
  uint64_t offset = 0;
  for (const Encoded& message : fields.take_list(TensorProto::kExternalDataFieldNumber)) {
    const Property entry = decode_property(message);
    if (entry.key == "location") location = entry.value;
    if (entry.key == "offset") offset = parse_count(entry);
    if (entry.key == "length") length = parse_count(entry);
  }
  fields.take_varint(TensorProto::kDataLocationFieldNumber);
  return files.in_side_file(location, offset, length);
}

Ints checked_dims(Ints dims) {
  if (dims.size() > kMaxRank) throw ModelError("it has {} axes, but the limit is {}", dims.size(), kMaxRank);
  if (!element_count(dims)) throw ModelError("its dimensions {} are negative or too large", dims);
  return dims;
}

Tensor take_contents(Fields& fields, TensorFiles* files, TensorNotes& notes) {
  const auto type = static_cast<ElementType>(fields.take_varint(TensorProto::kDataTypeFieldNumber).value_or(0));
  if (type == ElementType::Undefined) throw ModelError("it has no element type");
  Ints dims = checked_dims(fields.take_varints(TensorProto::kDimsFieldNumber));
  const auto count = element_count(dims);
  const auto marker = fields.take_bytes(Marker::kField).and_then(Marker::decode);
  notes.was_external = fields.peek_varint(TensorProto::kDataLocationFieldNumber) == uint64_t{TensorProto::EXTERNAL};

  if (type == ElementType::String) {
    std::vector<std::string> strings = fields.take_strings(TensorProto::kStringDataFieldNumber);
    if (notes.was_external || marker || std::ssize(strings) != *count) {
      throw ModelError("it holds {} strings, but its shape {} needs {}", strings.size(), dims, *count);
    }
    return Tensor::from_strings(std::move(dims), std::move(strings));
  }

  // The size of an element of an unknown type is unknown too, so its data passes through unchecked.
  const auto needed = bit_width(type) == 0 ? std::nullopt : std::optional(storage_size(type, *count));
  const auto check_size = [&](uint64_t size) {
    if (needed && size != needed) {
      throw ModelError("it holds {} bytes, but {}{} needs {}", size, name_of(type), dims, *needed);
    }
  };
  if (notes.was_external || marker) {
    if (!files) throw ModelError("its data is in a side file, and there is no folder to look in");
    notes.in_typed_field = marker && marker->field != TensorProto::kRawDataFieldNumber;
    if (notes.in_typed_field && std::cmp_not_equal(marker->field, typed_field(type))) {
      throw ModelError("its data is in the wrong field for {}", name_of(type));
    }
    FileRange range = notes.was_external ? take_external_range(fields, *files, needed)
                                         : files->in_model_file(marker->place, marker->length);
    check_size(range.length);
    return Tensor::from_file(type, std::move(dims), std::move(range));
  }
  const auto raw = fields.take_bytes(TensorProto::kRawDataFieldNumber);
  notes.in_typed_field = !raw;
  const std::string typed = raw ? std::string() : take_typed_data(type, fields);
  const std::string_view bytes = raw.value_or(typed);
  check_size(bytes.size());
  return Tensor::from_bytes(type, std::move(dims), std::as_bytes(std::span(bytes)));
}

void put_external_entry(TensorProto& proto, std::string_view key, std::string_view value) {
  auto& entry = *proto.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

}  // namespace

Tensor decode_tensor(Encoded message, TensorFiles* files) {
  Fields fields(message);
  TensorNotes notes{.name = fields.take_text(TensorProto::kNameFieldNumber)};
  try {
    const Tensor tensor = take_contents(fields, files, notes);
    notes.annotations = take_annotations<TensorProto>(fields);
    return tensor.with_notes(std::move(notes));
  } catch (const ModelError& error) {
    throw ModelError(R"(tensor "{}": {})", notes.name, error.what());
  }
}

SparseTensor decode_sparse_tensor(Encoded message, TensorFiles* files) {
  using onnx::SparseTensorProto;
  Fields fields(message);
  const auto part = [&](int number) { return decode_tensor(fields.take_message(number).value_or(Encoded()), files); };
  SparseTensor tensor{part(SparseTensorProto::kValuesFieldNumber), part(SparseTensorProto::kIndicesFieldNumber)};
  try {
    tensor.dims = checked_dims(fields.take_varints(SparseTensorProto::kDimsFieldNumber));
  } catch (const ModelError& error) {
    throw ModelError(R"(sparse tensor "{}": {})", tensor.values.notes().name, error.what());
  }
  tensor.unmodeled = fields.rest<SparseTensorProto>();
  return tensor;
}

bool is_varint_encoded(const Tensor& tensor) {
  const int field = typed_field(tensor.type());
  return tensor.notes().in_typed_field && field != TensorProto::kFloatDataFieldNumber &&
         field != TensorProto::kDoubleDataFieldNumber;
}

void encode(const Tensor& tensor, const Placement& placement, TensorProto& proto) {
  const TensorNotes& notes = tensor.notes();
  put_annotations(notes.annotations, proto);
  ONNXMILL_PUT(proto, name, notes.name);
  proto.set_data_type(static_cast<int32_t>(tensor.type()));
  proto.mutable_dims()->Add(tensor.dims().begin(), tensor.dims().end());

  if (tensor.type() == ElementType::String) {
    for (const std::string& text : tensor.strings()) proto.add_string_data(text);
  } else if (placement.kind == Placement::Kind::SideFile) {
    proto.set_data_location(TensorProto::EXTERNAL);
    proto.clear_external_data();
    put_external_entry(proto, "location", placement.location);
    put_external_entry(proto, "offset", std::to_string(placement.place));
    put_external_entry(proto, "length", std::to_string(tensor.byte_size()));
  } else if (placement.kind == Placement::Kind::Marker) {
    const int field = notes.in_typed_field ? typed_field(tensor.type()) : TensorProto::kRawDataFieldNumber;
    const Marker marker{static_cast<uint64_t>(field), placement.place, tensor.byte_size()};
    proto.mutable_unknown_fields()->AddLengthDelimited(Marker::kField, std::string_view(marker.encoded()));
  } else if (notes.in_typed_field || placement.kind == Placement::Kind::TypedField) {
    put_typed_data(tensor, proto);
  } else {
    const auto bytes = tensor.bytes();
    proto.set_raw_data(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
}

void encode(const SparseTensor& tensor, const PlaceTensor& place, onnx::SparseTensorProto& proto) {
  put_rest(tensor.unmodeled, proto);
  encode(tensor.values, place(tensor.values, TensorRole::SparsePart), *proto.mutable_values());
  encode(tensor.indices, place(tensor.indices, TensorRole::SparsePart), *proto.mutable_indices());
  proto.mutable_dims()->Add(tensor.dims.begin(), tensor.dims.end());
}

}  // namespace onnxmill
