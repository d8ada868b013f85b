#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "cli/command.h"

namespace onnxmill {

struct CommandEntry {
  std::string_view name;
  std::string_view summary;
  std::function<std::unique_ptr<Command>()> make;
};

/// An executable with subcommands.
struct Program {
  std::string_view name;
  std::string_view purpose;  ///< Follows the name, as the first sentence of `--help`.
  std::span<const CommandEntry> commands;
  std::string_view footer;  ///< Ends `--help`.
};

/// Runs the command that the arguments choose, prints what it throws, and gives the exit status.
int run_program(const Program& program, std::span<char* const> arguments);

}  // namespace onnxmill
