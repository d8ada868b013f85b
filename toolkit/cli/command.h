#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace onnxmill {

class PassRegistry;

/// The exit statuses, apart from 128+N after signal N.
inline constexpr int kExitSuccess = 0;
inline constexpr int kExitModelFailed = 1;
inline constexpr int kExitUsage = 2;

/// Where a command declares what it takes. It keeps the parser's header, which is slow to compile, in one file.
///
/// `names` is "-o,--output" for an option, or a bare word such as "INPUT" for a positional argument.
class Flags {
 public:
  /// Called with each value that was given. It may throw UsageError, which gets the option's name put before it.
  using Receiver = std::function<void(const std::string& value)>;

  enum class Count : uint8_t { AtMostOne, One, Any, AtLeastOne };

  virtual ~Flags() = default;

  /// The heading in `--help` for the flags and options that follow.
  virtual void group(std::string heading) = 0;
  virtual void flag(std::string names, bool& target, std::string help) = 0;
  /// `value_name` is what `--help` shows for the value, such as "FILE"; it is empty for a positional argument.
  virtual void option(std::string names, std::string value_name, Receiver receive, std::string help,
                      Count count = Count::AtMostOne) = 0;
  /// Text for the end of `--help`, printed as it is.
  virtual void footer(std::string text) = 0;
};

/// A Receiver that assigns to a string, a path, or an optional of either.
template <class T>
Flags::Receiver store_in(T& target) {
  return [&target](const std::string& value) { target = value; };
}

template <class T>
Flags::Receiver append_to(std::vector<T>& target) {
  return [&target](const std::string& value) { target.emplace_back(value); };
}

/// A subcommand. The program lists them, with their names and summaries.
class Command {
 public:
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  /// Gives the exit status. The program prints what it throws, and exits with 2 for a UsageError and 1 for the rest.
  virtual int run() = 0;
};

std::unique_ptr<Command> make_run_command(const PassRegistry& passes);
std::unique_ptr<Command> make_check_command(const PassRegistry& passes);
std::unique_ptr<Command> make_targets_command();
std::unique_ptr<Command> make_rules_command();
std::unique_ptr<Command> make_verify_command();
std::unique_ptr<Command> make_inspect_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_passes_command(const PassRegistry& passes);
std::unique_ptr<Command> make_pipelines_command(const PassRegistry& passes);

}  // namespace onnxmill
