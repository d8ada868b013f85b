#include "io/wire_writer.h"

#include <array>
#include <bit>
#include <span>

namespace onnxmill {

void append_header(std::string& out, int number, uint64_t length) {
  append_varint(out, tag_of(number, kDelimited));
  append_varint(out, length);
}

void FieldWriter::put_tag(int number, WireType type) {
  const uint32_t tag = tag_of(number, type);
  if (!rest_.empty()) out_.bytes.append(pop_fields_before(tag, rest_));
  append_varint(out_.bytes, tag);
}

void FieldWriter::put_varint(int number, uint64_t value) {
  put_tag(number, kVarint);
  append_varint(out_.bytes, value);
}

void FieldWriter::put_float(int number, float value) {
  put_tag(number, kFixed32);
  out_.bytes.append(std::bit_cast<std::array<char, sizeof(float)>>(value).data(), sizeof(float));
}

void FieldWriter::put_bytes(int number, std::string_view bytes) {
  put_tag(number, kDelimited);
  append_varint(out_.bytes, bytes.size());
  out_.bytes.append(bytes);
}

void FieldWriter::put_gap(int number, uint64_t length, uint64_t tensor) {
  put_tag(number, kDelimited);
  append_varint(out_.bytes, length);
  out_.gaps.push_back({out_.bytes.size(), length, tensor});
  out_.gap_bytes += length;
}

// Leaves one byte for the length, which for most messages is enough.
FieldWriter::Start FieldWriter::open(int number) {
  put_tag(number, kDelimited);
  out_.bytes.push_back(0);
  return {out_.bytes.size() - 1, out_.gaps.size(), out_.size()};
}

void FieldWriter::close(Start start) {
  const uint64_t size = out_.size() - start.size;
  if (size < 0x80) {
    out_.bytes[start.position] = static_cast<char>(size);
    return;
  }
  std::string length;
  append_varint(length, size);
  out_.bytes.replace(start.position, 1, length);
  for (GappedMessage::Gap& gap : std::span(out_.gaps).subspan(start.gap)) gap.position += length.size() - 1;
}

}  // namespace onnxmill
