#include "runtime/protocol.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <type_traits>

namespace onnxmill::runtime {
namespace {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

// Both ends run on one machine, so numbers travel as they lie in memory.
class Encoder {
 public:
  /// The whole frame: its length, then the message.
  static std::string encode(const Message& message) {
    Encoder encoder;
    encoder.put(uint64_t{0});
    encoder.put(message.kind);
    encoder.put_list(message.words);
    encoder.put(uint64_t{message.data.size()});
    for (const auto& [name, datum] : message.data) {
      encoder.put(name);
      encoder.put(datum);
    }
    const uint64_t length = encoder.out_.size() - sizeof(uint64_t);
    std::memcpy(encoder.out_.data(), &length, sizeof length);
    return std::move(encoder.out_);
  }

 private:
  void put(const Plain auto& value) { out_.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void put(const std::string& text) { put_list(text); }
  void put(const Datum& datum) {
    put(datum.kind);
    put(datum.element);
    put_list(datum.dims);
    put_list(datum.bytes);
    put_list(datum.strings);
    put_list(datum.items);
  }

  template <class List, class Item = List::value_type>
  void put_list(const List& list) {
    put(uint64_t{list.size()});
    if constexpr (Plain<Item>) {
      out_.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(Item));
    } else {
      for (const Item& item : list) put(item);
    }
  }

  std::string out_;
};

class Decoder {
 public:
  static Message decode(std::string_view bytes) {
    Decoder decoder(bytes);
    Message message;
    decoder.get(message.kind);
    decoder.get_list(message.words);
    for (uint64_t left = decoder.count(); left > 0; --left) {
      std::string name;
      decoder.get(name);
      decoder.get(message.data[name]);
    }
    return message;
  }

 private:
  explicit Decoder(std::string_view bytes) : in_(bytes) {}

  void take(void* target, size_t size) {
    if (size > in_.size()) throw ChannelClosed();
    if (size > 0) std::memcpy(target, in_.data(), size);
    in_.remove_prefix(size);
  }
  uint64_t count() {
    uint64_t number = 0;
    get(number);
    if (number > in_.size()) throw ChannelClosed();
    return number;
  }

  void get(Plain auto& value) { take(&value, sizeof value); }
  void get(std::string& text) { get_list(text); }
  void get(Datum& datum) {
    get(datum.kind);
    get(datum.element);
    get_list(datum.dims);
    get_list(datum.bytes);
    get_list(datum.strings);
    get_list(datum.items);
  }

  template <class List, class Item = List::value_type>
  void get_list(List& list) {
    list.resize(count());
    if constexpr (Plain<Item>) {
      take(list.data(), list.size() * sizeof(Item));
    } else {
      for (Item& item : list) get(item);
    }
  }

  std::string_view in_;
};

size_t progress_of(ssize_t result) {
  if (result > 0) return static_cast<size_t>(result);
  if (result < 0 && (errno == EINTR || errno == EAGAIN)) return 0;
  throw ChannelClosed();
}

}  // namespace

void Channel::send(const Message& message) const {
  const std::string frame = Encoder::encode(message);
  for (size_t done = 0; done < frame.size();) {
    wait_for(POLLOUT);
    done += progress_of(::send(socket_, &frame[done], frame.size() - done, MSG_NOSIGNAL | MSG_DONTWAIT));
  }
}

Message Channel::receive() const {
  uint64_t length = 0;
  std::memcpy(&length, receive_bytes(sizeof length).data(), sizeof length);
  return Decoder::decode(receive_bytes(length));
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
