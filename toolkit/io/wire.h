// Reads protobuf's encoding in place. The generated classes would copy every name and allocate for every node, only
// for the IR to do so again. They still parse, and so check, whatever is not taken here.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <cstdint>
#include <forward_list>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace google::protobuf {
class MessageLite;
}

namespace onnxmill {

/// Protobuf's own limits.
inline constexpr uint64_t kMaxMessageBytes = INT32_MAX;
inline constexpr int kMaxMessageNesting = 100;

enum WireType : uint8_t { kVarint, kFixed64, kDelimited, kGroupStart, kGroupEnd, kFixed32 };

constexpr uint32_t tag_of(int number, WireType type) { return static_cast<uint32_t>(number) << 3U | type; }

/// Takes off the front of a well-formed message the fields that go before one with this tag, and gives them. If a
/// field with that tag comes next, it is dropped. It stops at a group.
std::string_view pop_fields_before(uint32_t tag, std::string_view& message);

/// An encoded message that has not been looked into. It does not own its bytes.
struct Encoded {
  std::string_view bytes;
  int depth = 0;  ///< How many messages enclose it.

  /// Throws ModelError.
  void parse_into(google::protobuf::MessageLite& proto) const;

  template <class Proto>
  Proto parsed() const {
    Proto proto;
    parse_into(proto);
    return proto;
  }
};

/// The fields of an encoded message, to be taken by number. It follows protobuf's rules: the last of a single field
/// wins, the parts of a single message are merged, a list of numbers may be packed, and a field of another wire type
/// is an unknown one. Malformed bytes are a ModelError. What it gives may point into the bytes, and into itself.
class Fields {
 public:
  explicit Fields(Encoded message);
  Fields(const Fields&) = delete;
  Fields& operator=(const Fields&) = delete;

  std::optional<uint64_t> peek_varint(int number) const;
  /// How many records have this number, of any wire type.
  size_t count(int number) const;
  /// The whole message, but with what `replace` appends in place of each record of this number. It gets the payload.
  std::string with_replaced(int number, const std::function<void(std::string_view, std::string&)>& replace) const;

  std::optional<uint64_t> take_varint(int number);
  std::optional<float> take_float(int number);
  std::optional<std::string_view> take_bytes(int number);
  /// These two leave a zero or an empty string in place, so that its presence is not lost.
  int64_t take_nonzero(int number);
  std::string take_text(int number) { return may_have(number) ? take_nonempty(number) : std::string(); }
  std::optional<Encoded> take_message(int number);

  /// Of a repeated string or message.
  using List = absl::InlinedVector<Encoded, 4>;
  List take_list(int number);
  /// Takes them into `items`, and gives their count.
  size_t append_list(int number, List& items);
  std::vector<std::string> take_strings(int number);
  std::vector<int64_t> take_varints(int number);
  /// The elements of a repeated float (`kFixed32`) or double (`kFixed64`), as they lie in memory.
  std::string take_fixed(int number, WireType type);

  /// The fields that have not been taken, as the generated class `Proto` encodes them.
  template <class Proto>
  std::string rest() const {
    return untaken_ == 0 ? std::string() : Encoded{untaken_bytes(), depth_}.parsed<Proto>().SerializeAsString();
  }

 private:
  /// Offsets into the message. A field starts where the one before it ends.
  struct Field {
    uint32_t tag;  ///< Zero inside a group, so that no number finds it.
    uint32_t payload;
    uint32_t end;
    bool taken;
  };

  static uint32_t bit_of(uint32_t number) { return 1U << (number % 32); }
  bool may_have(int number) const { return (numbers_ & bit_of(number)) != 0; }
  std::string take_nonempty(int number);
  std::string_view payload_of(const Field& field) const;
  std::string_view whole_of(const Field& field) const;
  /// Shows `visit` each untaken field of this number that has one of the two types.
  void for_each(this auto& self, int number, WireType type, WireType other_type, const auto& visit);
  /// Takes those fields, and shows `visit` their payloads.
  void take_each(int number, WireType type, WireType other_type, const auto& visit);
  std::optional<std::string_view> peek_last(int number, WireType type) const;
  std::optional<std::string_view> take_last(int number, WireType type);
  std::string untaken_bytes() const;

  std::string_view bytes_;
  int depth_;
  uint32_t numbers_ = 0;       ///< The `bit_of` each field's number, as most numbers are asked for in vain.
  std::array<Field, 24> few_;  ///< Room for the fields of most messages.
  std::vector<Field> many_;
  std::span<Field> fields_;
  size_t untaken_ = 0;
  std::forward_list<std::string> merged_;  ///< Messages that came in several parts.
};

}  // namespace onnxmill
