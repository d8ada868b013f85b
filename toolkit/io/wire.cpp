#include "io/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <cstring>
#include <utility>

#include "support/error.h"

namespace onnxmill {
namespace {

[[noreturn]] void fail_malformed() { throw ModelError("not an ONNX model: malformed or too deeply nested protobuf"); }

inline void require_well_formed(bool holds) {
  if (!holds) fail_malformed();
}

[[gnu::noinline]] uint64_t pop_long_varint(std::string_view& bytes) {
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    require_well_formed(!bytes.empty() && shift < 64);
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

/// Takes a varint off the front of `bytes`. Nearly all tags and lengths are one byte.
inline uint64_t pop_varint(std::string_view& bytes) {
  if (!bytes.empty() && static_cast<uint8_t>(bytes.front()) < 0x80) [[likely]] {
    const auto number = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    return number;
  }
  std::string_view rest = bytes;  // A copy for the call, so that `bytes` can stay in registers.
  const uint64_t number = pop_long_varint(rest);
  bytes.remove_prefix(bytes.size() - rest.size());
  return number;
}

struct RawField {
  uint32_t tag;
  uint32_t payload_size;
};

/// Takes one field off the front of `bytes`. The start and the end of a group are fields of their own.
inline RawField pop_field(std::string_view& bytes) {
  // Nearly all fields are a name or a small message, with a tag and a length of one byte each.
  if (bytes.size() >= 2 && (bytes[0] & 0x87) == kDelimited && (bytes[1] & 0x80) == 0) [[likely]] {
    const RawField field{static_cast<uint8_t>(bytes[0]), static_cast<uint8_t>(bytes[1])};
    require_well_formed(field.payload_size + 2 <= bytes.size());
    bytes.remove_prefix(field.payload_size + 2);
    return field;
  }
  const uint64_t tag = pop_varint(bytes);
  const uint64_t type = tag & 7U;
  require_well_formed(tag <= UINT32_MAX && type <= kFixed32);
  if (type == kVarint) {
    const size_t size_at_payload = bytes.size();
    pop_varint(bytes);
    return {static_cast<uint32_t>(tag), static_cast<uint32_t>(size_at_payload - bytes.size())};
  }
  const uint64_t length = type == kDelimited ? pop_varint(bytes) : type == kFixed64 ? 8 : type == kFixed32 ? 4 : 0;
  require_well_formed(length <= bytes.size());
  bytes.remove_prefix(length);
  return {static_cast<uint32_t>(tag), static_cast<uint32_t>(length)};
}

}  // namespace

std::string_view pop_fields_before(uint32_t tag, std::string_view& message) {
  const std::string_view whole = message;
  while (!message.empty()) {
    const std::string_view before = whole.substr(0, whole.size() - message.size());
    std::string_view ahead = message;
    const uint32_t next = pop_field(ahead).tag;
    if (next > tag || (next & 7U) == kGroupStart) return before;
    message = ahead;
    if (next == tag) return before;
  }
  return whole;
}

void Encoded::parse_into(google::protobuf::MessageLite& proto) const {
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  in.SetRecursionLimit(kMaxMessageNesting - depth);
  require_well_formed(depth <= kMaxMessageNesting && proto.MergeFromCodedStream(&in) && in.ConsumedEntireMessage());
}

// Groups are never taken, so it is the generated parser that checks whether they match.
Fields::Fields(Encoded message) : bytes_(message.bytes), depth_(message.depth) {
  require_well_formed(depth_ <= kMaxMessageNesting && bytes_.size() <= kMaxMessageBytes);
  std::string_view ahead = message.bytes;
  const auto position = [&] { return static_cast<uint32_t>(message.bytes.size() - ahead.size()); };
  std::span<Field> room = few_;
  uint32_t count = 0;
  uint32_t numbers = 0;
  for (int open_groups = 0; !ahead.empty(); ++count) {
    if (count == room.size()) [[unlikely]] {
      if (many_.empty()) many_.assign_range(few_);
      many_.resize(size_t{2} * count);
      room = many_;
    }
    const auto [tag, payload_size] = pop_field(ahead);
    if ((tag & 7U) == kGroupStart) ++open_groups;
    if ((tag & 7U) == kGroupEnd) --open_groups;
    room[count] = {open_groups == 0 ? tag : 0, position() - payload_size, position(), false};
    numbers |= bit_of(tag >> 3U);
  }
  fields_ = room.first(count);
  numbers_ = numbers;
  untaken_ = count;
}

inline std::string_view Fields::payload_of(const Field& field) const {
  return {bytes_.data() + field.payload, field.end - field.payload};
}

std::string_view Fields::whole_of(const Field& field) const {
  const uint32_t start = &field == fields_.data() ? 0 : (&field - 1)->end;
  return bytes_.substr(start, field.end - start);
}

inline void Fields::for_each(this auto& self, int number, WireType type, WireType other_type, const auto& visit) {
  if (!self.may_have(number)) return;
  for (auto& field : self.fields_) {
    if ((field.tag == tag_of(number, type) || field.tag == tag_of(number, other_type)) && !field.taken) visit(field);
  }
}

inline void Fields::take_each(int number, WireType type, WireType other_type, const auto& visit) {
  for_each(number, type, other_type, [&](Field& field) {
    field.taken = true;
    --untaken_;
    visit(payload_of(field));
  });
}

inline std::optional<std::string_view> Fields::peek_last(int number, WireType type) const {
  std::optional<std::string_view> found;
  for_each(number, type, type, [&](const Field& field) { found = payload_of(field); });
  return found;
}

inline std::optional<std::string_view> Fields::take_last(int number, WireType type) {
  std::optional<std::string_view> found;
  take_each(number, type, type, [&](std::string_view payload) { found = payload; });
  return found;
}

std::optional<uint64_t> Fields::peek_varint(int number) const {
  std::optional<std::string_view> payload = peek_last(number, kVarint);
  return payload.transform(pop_varint);
}

size_t Fields::count(int number) const {
  size_t records = 0;
  for_each(number, kVarint, kDelimited, [&](const Field&) { ++records; });
  for_each(number, kFixed32, kFixed64, [&](const Field&) { ++records; });
  return records;
}

std::string Fields::with_replaced(int number,
                                  const std::function<void(std::string_view, std::string&)>& replace) const {
  std::string bytes;
  for (const Field& field : fields_) {
    if (std::cmp_equal(field.tag >> 3U, number)) {
      replace(payload_of(field), bytes);
    } else {
      bytes.append(whole_of(field));
    }
  }
  return bytes;
}

std::optional<uint64_t> Fields::take_varint(int number) {
  std::optional<std::string_view> payload = take_last(number, kVarint);
  return payload.transform(pop_varint);
}

std::optional<float> Fields::take_float(int number) {
  return take_last(number, kFixed32).transform([](std::string_view payload) {
    float value = 0;
    std::memcpy(&value, payload.data(), sizeof(value));
    return value;
  });
}

std::optional<std::string_view> Fields::take_bytes(int number) { return take_last(number, kDelimited); }

int64_t Fields::take_nonzero(int number) {
  return peek_varint(number).value_or(0) == 0 ? 0 : static_cast<int64_t>(*take_varint(number));
}

std::string Fields::take_nonempty(int number) {
  Field* last = nullptr;
  size_t count = 0;
  for_each(number, kDelimited, kDelimited, [&](Field& field) {
    last = &field;
    ++count;
  });
  if (!last || last->payload == last->end) return {};
  if (count > 1) return std::string(*take_last(number, kDelimited));
  last->taken = true;
  --untaken_;
  return std::string(payload_of(*last));
}

std::optional<Encoded> Fields::take_message(int number) {
  const List parts = take_list(number);
  if (parts.size() <= 1) return parts.empty() ? std::nullopt : std::optional(parts.front());
  std::string& merged = merged_.emplace_front();
  for (const Encoded& part : parts) {
    const Fields checked(part);  // Or two halves of a field could pass for one.
    merged.append(part.bytes);
  }
  return Encoded{merged, depth_ + 1};
}

Fields::List Fields::take_list(int number) {
  List items;
  append_list(number, items);
  return items;
}

size_t Fields::append_list(int number, List& items) {
  const size_t size_before = items.size();
  take_each(number, kDelimited, kDelimited, [&](std::string_view payload) { items.emplace_back(payload, depth_ + 1); });
  return items.size() - size_before;
}

std::vector<std::string> Fields::take_strings(int number) {
  std::vector<std::string> strings;
  take_each(number, kDelimited, kDelimited, [&](std::string_view payload) { strings.emplace_back(payload); });
  return strings;
}

std::vector<int64_t> Fields::take_varints(int number) {
  absl::InlinedVector<int64_t, 8> numbers;
  take_each(number, kVarint, kDelimited, [&](std::string_view payload) {
    while (!payload.empty()) numbers.push_back(static_cast<int64_t>(pop_varint(payload)));
  });
  return {numbers.begin(), numbers.end()};
}

std::string Fields::take_fixed(int number, WireType type) {
  std::string bytes;
  take_each(number, type, kDelimited, [&](std::string_view payload) {
    require_well_formed(payload.size() % (type == kFixed32 ? 4 : 8) == 0);
    bytes.append(payload);
  });
  return bytes;
}

std::string Fields::untaken_bytes() const {
  std::string bytes;
  for (const Field& field : fields_) {
    if (!field.taken) bytes.append(whole_of(field));
  }
  return bytes;
}

}  // namespace onnxmill
