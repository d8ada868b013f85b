#include "runtime/protocol.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <concepts>
#include <cstring>
#include <type_traits>

namespace onnxmill::runtime {
namespace {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

// The order of the fields, for writing and reading alike. Both ends run on one machine, so numbers travel as they lie
// in memory. `T` is const for the Encoder.
template <class T>
void transfer(auto& codec, T& value) {
  using Bare = std::remove_const_t<T>;
  const auto each = [&](auto&... fields) { (transfer(codec, fields), ...); };
  if constexpr (Plain<Bare>) {
    codec.bytes(&value, sizeof value);
  } else if constexpr (std::same_as<Bare, Message>) {
    each(value.kind, value.words);
    codec.entries(value.data);
  } else if constexpr (std::same_as<Bare, Datum>) {
    each(value.kind, value.element, value.dims, value.bytes, value.strings, value.items);
  } else if constexpr (Plain<typename Bare::value_type>) {
    codec.length(value);
    codec.bytes(value.data(), value.size() * sizeof(value[0]));
  } else {
    codec.length(value);
    for (auto& item : value) transfer(codec, item);
  }
}

struct Encoder {
  std::string out;

  void bytes(const void* source, size_t size) { out.append(static_cast<const char*>(source), size); }
  void length(const auto& list) {
    const uint64_t count = list.size();
    transfer(*this, count);
  }
  void entries(const Data& data) {
    length(data);
    for (const auto& [name, datum] : data) {
      transfer(*this, name);
      transfer(*this, datum);
    }
  }
};

struct Decoder {
  std::string_view in;

  void bytes(void* target, size_t size) {
    if (size > in.size()) throw ChannelClosed();
    if (size > 0) std::memcpy(target, in.data(), size);
    in.remove_prefix(size);
  }
  void length(auto& list) {
    uint64_t count = 0;
    transfer(*this, count);
    if (count > in.size()) throw ChannelClosed();
    list.resize(count);
  }
  void entries(Data& data) {
    std::vector<std::string> names;
    length(names);
    for (std::string& name : names) {
      transfer(*this, name);
      transfer(*this, data[name]);
    }
  }
};

size_t progress_of(ssize_t result) {
  if (result > 0) return static_cast<size_t>(result);
  if (result < 0 && (errno == EINTR || errno == EAGAIN)) return 0;
  throw ChannelClosed();
}

}  // namespace

void Channel::send(const Message& message) const {
  Encoder encoder{std::string(sizeof(uint64_t), '\0')};  // Room for the length.
  transfer(encoder, message);
  std::string& frame = encoder.out;
  const uint64_t length = frame.size() - sizeof(uint64_t);
  std::memcpy(frame.data(), &length, sizeof length);
  for (size_t done = 0; done < frame.size();) {
    wait_for(POLLOUT);
    done += progress_of(::send(socket_, &frame[done], frame.size() - done, MSG_NOSIGNAL | MSG_DONTWAIT));
  }
}

Message Channel::receive() const {
  uint64_t length = 0;
  std::memcpy(&length, receive_bytes(sizeof length).data(), sizeof length);
  const std::string frame = receive_bytes(length);
  Decoder decoder{frame};
  Message message;
  transfer(decoder, message);
  return message;
}

void Channel::wait_for(int16_t event) const {
  constexpr int kGlanceMilliseconds = 50;
  pollfd watch{.fd = socket_, .events = event, .revents = 0};
  while (::poll(&watch, 1, while_waiting_ ? kGlanceMilliseconds : -1) <= 0) {
    if (while_waiting_) while_waiting_();
  }
}

std::string Channel::receive_bytes(uint64_t count) const {
  std::string bytes(count, '\0');
  for (size_t done = 0; done < count;) {
    wait_for(POLLIN);
    done += progress_of(::recv(socket_, &bytes[done], count - done, MSG_DONTWAIT));
  }
  return bytes;
}

}  // namespace onnxmill::runtime
