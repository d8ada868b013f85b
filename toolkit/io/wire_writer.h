// Writes protobuf's encoding, without first building the generated classes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/wire.h"

namespace onnxmill {

/// An encoded message with gaps that tensors' data is to fill.
struct GappedMessage {
  struct Gap {
    size_t position;  ///< In `bytes`.
    uint64_t length;
    uint64_t tensor;  ///< The writer's number for it.
  };

  std::string bytes;
  std::vector<Gap> gaps;
  uint64_t gap_bytes = 0;

  /// With the gaps filled.
  uint64_t size() const { return bytes.size() + gap_bytes; }
};

inline void append_varint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out.push_back(static_cast<char>(number | 0x80U));
  out.push_back(static_cast<char>(number));
}

/// Of a length-delimited field.
void append_header(std::string& out, int number, uint64_t length);

/// Appends the fields of one message to `out`. Given in the order of their numbers, they come out as protobuf itself
/// would write them. The message's unmodeled fields, `rest`, are fitted in, except those that are given anew.
class FieldWriter {
 public:
  /// `fill` is given a writer.
  static void write(GappedMessage& out, std::string_view rest, const auto& fill) {
    FieldWriter writer(out, rest);
    fill(writer);
    out.bytes.append(writer.rest_);
  }

  void put_varint(int number, uint64_t value);
  void put_float(int number, float value);
  void put_bytes(int number, std::string_view bytes);
  void put_gap(int number, uint64_t length, uint64_t tensor);
  /// These two leave out a zero or an empty string. If it was present, it is among the rest.
  void put_nonzero(int number, int64_t value) { value == 0 ? void() : put_varint(number, value); }
  void put_text(int number, std::string_view text) { text.empty() ? void() : put_bytes(number, text); }

  void put_message(int number, std::string_view rest, const auto& fill) {
    const Start start = open(number);
    write(out_, rest, fill);
    close(start);
  }

 private:
  struct Start {
    size_t position;
    size_t gap;
    uint64_t size;
  };

  FieldWriter(GappedMessage& out, std::string_view rest) : out_(out), rest_(rest) {}

  void put_tag(int number, WireType type);
  Start open(int number);
  void close(Start start);

  GappedMessage& out_;
  std::string_view rest_;
};

}  // namespace onnxmill
