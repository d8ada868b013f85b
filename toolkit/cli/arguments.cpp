#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "report/terminal.h"
#include "support/error.h"
#include "support/text.h"
#include "support/version.h"

namespace onnxmill {
namespace {

constexpr size_t kHelpWidth = 100;

/// Declares a command's flags to CLI11, and lays out its help.
class ParsedFlags final : public Flags {
 public:
  ParsedFlags(const Program& program, const CommandEntry& entry)
      : entry_(entry), title_(fmt::format("{} {}", program.name, entry.name)), usage_(title_) {
    app_.set_help_flag("-h,--help");
  }

  void group(std::string heading) override { pending_heading_ = std::move(heading); }

  void flag(std::string names, bool& target, std::string help) override {
    app_.add_flag(names, target);
    add_help(names, "", help);
  }

  void option(std::string names, std::string value_name, Receiver receive, std::string help, Count count) override {
    const bool is_positional = !names.starts_with('-');
    const bool is_required = count == Count::One || count == Count::AtLeastOne;
    const bool is_repeatable = count == Count::Any || count == Count::AtLeastOne;
    const auto receive_all = [receive = std::move(receive), name = split(names, ',').back(),
                              is_repeatable](const CLI::results_t& values) {
      if (values.size() > 1 && !is_repeatable) throw UsageError("{} is given more than once", name);
      try {
        std::ranges::for_each(values, receive);
      } catch (const UsageError& error) {
        throw UsageError("{}: {}", name, error.what());
      }
      return true;
    };
    CLI::Option* option = app_.add_option(names, receive_all)->required(is_required);
    if (is_repeatable || !is_positional) option->take_all();
    if (is_repeatable && is_positional) option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();

    if (is_positional) {
      const std::string shown = names + (is_repeatable ? "..." : "");
      usage_ += is_required ? " " + shown : " [" + shown + "]";
      arguments_help_ += help_row(shown, help);
    } else {
      if (is_required) usage_ += fmt::format(" {} {}", split(names, ',').front(), value_name);
      add_help(names, value_name, help);
    }
  }

  void footer(std::string text) override { footer_ = std::move(text); }

  /// False if the help was asked for instead. `arguments` begins with the command's name.
  bool parse(std::span<char* const> arguments) {
    try {
      app_.parse(static_cast<int>(arguments.size()), arguments.data());
      return true;
    } catch (const CLI::CallForHelp&) {
      return false;
    } catch (const CLI::ParseError& error) {
      throw UsageError("{}; see `{} --help`", explain(error), title_);
    }
  }

  std::string help() const {
    std::string text = fmt::format("{}\n\nUsage: {} [OPTION]...\n", entry_.summary, usage_);
    if (!arguments_help_.empty()) text += "\nArguments:\n" + arguments_help_;
    text += options_help_;
    return footer_.empty() ? text : fmt::format("{}\n{}\n", text, trimmed(footer_));
  }

 private:
  static std::string help_row(const std::string& label, std::string_view help) {
    constexpr size_t kHelpColumn = 28;
    const std::string start = "  " + label;
    std::string text = wrapped(help, kHelpColumn, kHelpWidth);
    if (text.empty() || start.size() + 2 > kHelpColumn) return start + '\n' + text;
    return text.replace(0, start.size(), start);
  }

  void add_help(const std::string& names, std::string_view value_name, std::string_view help) {
    if (!pending_heading_.empty()) options_help_ += fmt::format("\n{}:\n", std::exchange(pending_heading_, {}));
    std::string label;
    for (const std::string& name : split(names, ',')) {
      label += (label.empty() ? "" : ", ") + name;
      names_.push_back(name);
    }
    options_help_ += help_row(value_name.empty() ? label : fmt::format("{} {}", label, value_name), help);
  }

  /// A mistyped flag is the cause of whatever else went wrong, such as a required one that is missing.
  std::string explain(const CLI::ParseError& error) const {
    const std::vector<std::string> unused = app_.remaining();
    for (const std::string& argument : unused) {
      if (!argument.starts_with('-') || argument == "--") continue;
      const std::string name = argument.substr(0, argument.find('='));
      const std::vector<std::string_view> valid(names_.begin(), names_.end());
      const std::string nearest = name.starts_with("--") ? suggestion(name, valid) : "";
      if (!nearest.empty()) throw UsageError("unknown option {}{}", name, nearest);
      return "unknown option " + name;
    }
    if (!unused.empty()) return fmt::format("unexpected argument \"{}\"", unused.back());
    const std::string message = error.what();
    return message.ends_with(" missing") ? message.substr(0, message.find(':')) + " needs a value" : message;
  }

  const CommandEntry& entry_;
  CLI::App app_;
  std::vector<std::string> names_;
  std::string title_;
  std::string usage_;
  std::string arguments_help_;
  std::string options_help_;
  std::string pending_heading_ = "Options";
  std::string footer_;
};

std::string overview(const Program& program) {
  std::string text =
      fmt::format("{0} {1}\n\nUsage: {0} COMMAND [ARGUMENT]...\n\nCommands:\n", program.name, program.purpose);
  for (const CommandEntry& entry : program.commands) text += fmt::format("  {:<12}{}\n", entry.name, entry.summary);
  return text + R"(
Options:
  -h, --help  Print this text, or after a command, that command's.
  --version   Print the version.
  --prefix    Print the folder to give to CMake or Bazel, in which this is installed.

)" + std::string(program.footer);
}

std::filesystem::path installed_prefix() {
  std::filesystem::path prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  if (!std::filesystem::exists(prefix / "share/cmake/OnnxMill"))
    throw Error("this onnxmill is not installed, so {} lacks the build rules; see `cmake --install`", prefix.string());
  return prefix;
}

const CommandEntry& command_named(std::string_view name, const Program& program) {
  std::vector<std::string_view> names;
  for (const CommandEntry& entry : program.commands) {
    if (entry.name == name) return entry;
    names.push_back(entry.name);
  }
  const std::string nearest = suggestion(name, names);
  throw UsageError("unknown command \"{}\"{}", name,
                   nearest.empty() ? fmt::format("; see `{} --help`", program.name) : nearest);
}

}  // namespace

std::unique_ptr<Command> parse_arguments(const Program& program, std::span<char* const> arguments) {
  if (arguments.empty()) {
    Terminal::err().write(overview(program) + '\n');
    throw UsageError("a command is required");
  }
  const std::string_view first = arguments.front();
  const bool asks_for_help = first == "-h" || first == "--help" || first == "help";
  if (first == "--version" || (asks_for_help && arguments.size() == 1)) {
    Terminal::out().write(asks_for_help ? overview(program) : fmt::format("{} {}\n", program.name, tool_version()));
    return nullptr;
  }

  if (first == "--prefix") {
    Terminal::out().write(installed_prefix().string() + '\n');
    return nullptr;
  }

  const CommandEntry& entry = command_named(arguments[asks_for_help ? 1 : 0], program);
  std::unique_ptr<Command> command = entry.make();
  ParsedFlags flags(program, entry);
  command->declare(flags);
  if (!asks_for_help && flags.parse(arguments)) return command;
  Terminal::out().write(flags.help());
  return nullptr;
}

}  // namespace onnxmill
