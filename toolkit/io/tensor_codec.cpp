#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "io/codec.h"
#include "io/fields.h"
#include "io/skeleton.h"
#include "io/tensor_files.h"
#include "ir/conversion.h"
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

std::string take_typed_data(ElementType type, Fields& fields) {
  const int field = typed_field(type);
  if (field == 0) return {};
  if (field == TensorProto::kFloatDataFieldNumber) return fields.take_fixed(field, kFixed32);
  if (field == TensorProto::kDoubleDataFieldNumber) return fields.take_fixed(field, kFixed64);
  const Ints entries = fields.take_varints(field);
  const size_t width = varint_entry_bytes(type);
  std::string bytes(entries.size() * width, '\0');
  for (size_t index = 0; index < entries.size(); ++index) std::memcpy(&bytes[index * width], &entries[index], width);
  if (!straddles_bytes(type)) return bytes;
  // Unlike other narrow types, these have an entry for each element.
  std::string packed(storage_size(type, std::ssize(entries)), '\0');
  pack_bits(bit_width(type), reinterpret_cast<const uint8_t*>(bytes.data()), packed.data(), entries.size());
  return packed;
}

std::string as_varints(const Tensor& tensor) {
  const Bytes bytes = tensor.bytes();
  if (straddles_bytes(tensor.type())) {
    std::string codes(tensor.count(), '\0');  // Each is a varint of one byte.
    unpack_bits(bit_width(tensor.type()), bytes.data(), reinterpret_cast<uint8_t*>(codes.data()), codes.size());
    return codes;
  }
  const size_t width = varint_entry_bytes(tensor.type());
  // Elements narrower than a byte are packed, and then have no sign.
  const bool is_signed = is_signed_integer(tensor.type()) && bit_width(tensor.type()) >= 8;
  const uint64_t sign_bit = is_signed ? uint64_t{1} << (width * 8 - 1) : 0;
  std::string varints;
  for (size_t offset = 0; offset < bytes.size(); offset += width) {
    uint64_t entry = 0;
    std::memcpy(&entry, &bytes[offset], width);
    append_varint(varints, (entry ^ sign_bit) - sign_bit);
  }
  return varints;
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
    const FileRange range = notes.was_external ? take_external_range(fields, *files, needed)
                                               : files->in_model_file(marker->offset, marker->length);
    check_size(range.length);
    return files->tensor_in(range, type, std::move(dims));
  }
  const auto raw = fields.take_bytes(TensorProto::kRawDataFieldNumber);
  notes.in_typed_field = !raw;
  const std::string typed = raw ? std::string() : take_typed_data(type, fields);
  const std::string_view bytes = raw.value_or(typed);
  check_size(bytes.size());
  return Tensor::from_bytes(type, std::move(dims), std::as_bytes(std::span(bytes)));
}

/// Whether a marker stands for only a part of the data, because protobuf joins its record with others.
bool has_marker_among_records(const Fields& fields) {
  const size_t markers = fields.count(Marker::kField);
  const auto is_present = [&](int field) { return fields.count(field) > 0; };
  return markers > 1 || (markers == 1 && std::ranges::any_of(Marker::kDataFields, is_present));
}

/// The tensor's message as the file has it.
std::string with_data_for_markers(const Fields& fields, const TensorFiles& files) {
  uint64_t unread = files.model_file()->size();
  return fields.with_replaced(Marker::kField, [&](std::string_view payload, std::string& out) {
    const auto marker = Marker::decode(payload);
    if (!marker || marker->length > unread) throw ModelError("not an ONNX model: a tensor has a reserved field");
    unread -= marker->length;
    append_header(out, static_cast<int>(marker->field), marker->length);
    out.resize(out.size() + marker->length);
    files.model_file()->read(marker->offset, std::as_writable_bytes(std::span(out).last(marker->length)));
  });
}

bool holds_varints(int field) {
  return field == TensorProto::kInt32DataFieldNumber || field == TensorProto::kInt64DataFieldNumber ||
         field == TensorProto::kUint64DataFieldNumber;
}

/// The field that gets the tensor's data; 0 if there is none.
int data_field(const Tensor& tensor, const Placement& placement) {
  if (tensor.type() == ElementType::String) return TensorProto::kStringDataFieldNumber;
  if (placement.kind == Placement::Kind::SideFile) return 0;
  const bool is_typed = tensor.notes().in_typed_field || placement.kind == Placement::Kind::TypedField;
  if (!is_typed) return TensorProto::kRawDataFieldNumber;
  return tensor.byte_size() > 0 ? typed_field(tensor.type()) : 0;
}

void put_data(FieldWriter& out, int field, const Tensor& tensor, const Placement& placement) {
  if (field == TensorProto::kStringDataFieldNumber) {
    for (const std::string& text : tensor.strings()) out.put_bytes(field, text);
  } else if (placement.kind == Placement::Kind::Gap) {
    out.put_gap(field, tensor.byte_size(), placement.place);
  } else if (holds_varints(field)) {
    out.put_bytes(field, as_varints(tensor));
  } else {
    const Bytes bytes = tensor.bytes();
    out.put_bytes(field, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
}

void put_side_file_entries(FieldWriter& out, const Tensor& tensor, const Placement& placement) {
  constexpr int kEntries = TensorProto::kExternalDataFieldNumber;
  put_property(out, kEntries, {"location", std::string(placement.location)});
  put_property(out, kEntries, {"offset", std::to_string(placement.place)});
  put_property(out, kEntries, {"length", std::to_string(tensor.byte_size())});
  out.put_varint(TensorProto::kDataLocationFieldNumber, TensorProto::EXTERNAL);
}

void put_tensor_fields(FieldWriter& out, const Tensor& tensor, std::string_view name, const Placement& placement) {
  for (const int64_t dim : tensor.dims()) out.put_varint(TensorProto::kDimsFieldNumber, dim);
  out.put_varint(TensorProto::kDataTypeFieldNumber, static_cast<int64_t>(tensor.type()));
  const int field = data_field(tensor, placement);
  if (field != 0 && field < TensorProto::kNameFieldNumber) put_data(out, field, tensor, placement);
  out.put_text(TensorProto::kNameFieldNumber, name);
  if (field > TensorProto::kNameFieldNumber) put_data(out, field, tensor, placement);
  out.put_text(TensorProto::kDocStringFieldNumber, tensor.notes().annotations.doc);
  if (placement.kind == Placement::Kind::SideFile) put_side_file_entries(out, tensor, placement);
  put_metadata<TensorProto>(out, tensor.notes().annotations);
}

/// Entries that meant nothing while the data was inline must not join the real ones.
Unmodeled without_side_file_entries(const Unmodeled& rest) {
  Fields fields({rest});
  fields.take_list(TensorProto::kExternalDataFieldNumber);
  fields.take_varint(TensorProto::kDataLocationFieldNumber);
  return fields.rest<TensorProto>();
}

}  // namespace

Tensor decode_tensor(Encoded message, TensorFiles* files) {
  Fields fields(message);
  if (files && has_marker_among_records(fields))
    return decode_tensor({with_data_for_markers(fields, *files), message.depth}, files);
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
  return tensor.notes().in_typed_field && holds_varints(typed_field(tensor.type()));
}

void put_tensor(FieldWriter& outer, int number, const Tensor& tensor, std::string_view name,
                const Placement& placement) {
  const Unmodeled& rest = tensor.notes().annotations.unmodeled;
  outer.put_message(number, placement.kind == Placement::Kind::SideFile ? without_side_file_entries(rest) : rest,
                    [&](FieldWriter& out) { put_tensor_fields(out, tensor, name, placement); });
}

void put_sparse_tensor(FieldWriter& outer, int number, const SparseTensor& tensor, std::string_view name,
                       const PlaceTensor& place) {
  using Proto = onnx::SparseTensorProto;
  outer.put_message(number, tensor.unmodeled, [&](FieldWriter& out) {
    const auto& [values, indices] = std::tie(tensor.values, tensor.indices);
    put_tensor(out, Proto::kValuesFieldNumber, values, name, place(values, TensorRole::SparsePart));
    put_tensor(out, Proto::kIndicesFieldNumber, indices, indices.notes().name, place(indices, TensorRole::SparsePart));
    for (const int64_t dim : tensor.dims) out.put_varint(Proto::kDimsFieldNumber, dim);
  });
}

void encode(const Tensor& tensor, TensorProto& proto) {
  GappedMessage message;
  FieldWriter::write(message, tensor.notes().annotations.unmodeled,
                     [&](FieldWriter& out) { put_tensor_fields(out, tensor, tensor.notes().name, {}); });
  Encoded{message.bytes}.parse_into(proto);
}

}  // namespace onnxmill
