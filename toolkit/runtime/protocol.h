// What the tool and its worker say to each other. The worker greets, and then answers each request in turn.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/datum.h"

namespace onnxmill::runtime {

/// Tells a worker that was left over from another version.
inline constexpr std::string_view kGreeting = "onnxmill verify protocol 3";

struct Message {
  enum class Kind : uint8_t {
    Load,           ///< `words` are the model's path, then those of custom-operator libraries.
    LoadOptimized,  ///< The same, with the runtime's optimizations on.
    LoadDeployed,   ///< The same, and with all that speeds up a model that runs many times.
    Run,            ///< `data` are the inputs.
    Time,           ///< The same, but the answer is one word: the processor time of the run, in nanoseconds.
    Unload,         ///< Frees the model.
    Done,           ///< Holds the greeting and the runtime's version, or the outputs of a run, or nothing.
    Refused,        ///< `words` hold the runtime's complaint.
    Unsupported,    ///< The same, where the fault is not the model's: the runtime lacks something.
  };

  Kind kind = Kind::Done;
  std::vector<std::string> words;
  Data data;
};

class ChannelClosed : public std::runtime_error {
 public:
  ChannelClosed() : std::runtime_error("the other process has gone") {}
};

/// Carries messages over a stream socket that it does not own. Both calls throw ChannelClosed.
class Channel {
 public:
  /// `while_waiting` is called several times a second during a wait, and may throw to end it.
  explicit Channel(int socket, std::function<void()> while_waiting = {})
      : socket_(socket), while_waiting_(std::move(while_waiting)) {}

  void send(const Message& message) const;
  Message receive() const;

 private:
  void wait_for(int16_t event) const;
  std::string receive_bytes(uint64_t count) const;

  int socket_;
  std::function<void()> while_waiting_;
};

}  // namespace onnxmill::runtime
