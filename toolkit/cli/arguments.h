#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "cli/command.h"

namespace onnxmill {

struct CommandEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Command> (*make)();
};

/// Gives the command that was chosen, with its flags filled in, or null if it has printed the help or the version.
/// Throws UsageError.
std::unique_ptr<Command> parse_arguments(std::span<char* const> arguments, std::span<const CommandEntry> commands);

}  // namespace onnxmill
