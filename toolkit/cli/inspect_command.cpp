#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <new>
#include <system_error>

#include "batch/discovery.h"
#include "batch/signals.h"
#include "batch/standard_streams.h"
#include "cli/command.h"
#include "report/inspection.h"
#include "support/error.h"

namespace onnxmill {
namespace {

class InspectCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("MODEL", "", append_to(inputs_.arguments),
                 "A model, a directory to search for *.onnx, or - for standard input. Weights are not read.",
                 Flags::Count::AtLeastOne);
    flags.flag("--json", as_json_, "Print one JSON object, with an entry in `models` for each.");
  }

  int run() override { return run_until_signal(std::bind_front(&InspectCommand::run_until, this)); }

 private:
  int run_until(const std::stop_token& stop) {
    int status = kExitSuccess;
    json_.begin_object().field("version", 1).key("models").begin_list();
    StandardStreams streams;
    streams.redirect_input(inputs_, stop);
    for (const FoundFile& file : find_models(stop)) {
      throw_if_stopped(stop);
      const std::string path = streams.as_given(file.path);
      json_.begin_object().field("path", path);
      const auto fail = [&](const std::string& cause) {
        Terminal::err().write(Terminal::err().error_line(fmt::format("{}: {}", path, cause)));
        json_.field("error", cause);
        status = kExitModelFailed;
      };
      try {
        if (!file.error.empty()) throw ModelError("{}", file.error);
        show(path, load_model(file.path));
        json_.key("error").null();
      } catch (const ModelError& error) {
        fail(streams.as_given(error.what()));
      } catch (const std::bad_alloc&) {
        fail("out of memory");
      }
      json_.end();
    }
    if (as_json_) Terminal::out().write(json_.end().end().take());
    return status;
  }

  /// In the order of the arguments. A path that leads nowhere fails as one model.
  std::vector<FoundFile> find_models(const std::stop_token& stop) const {
    std::vector<FoundFile> files;
    for (const std::string& argument : inputs_.arguments) {
      std::error_code ignored;
      if (std::filesystem::is_directory(argument, ignored)) {
        files.append_range(models_below(argument, {}, stop));
      } else {
        files.push_back({.path = argument});
      }
    }
    return files;
  }

  void show(const std::string& path, const LoadedModel& loaded) {
    if (as_json_) {
      write_model_fields(json_, loaded);
    } else {
      const Terminal out = Terminal::out();
      out.write((std::exchange(has_shown_any_, true) ? "\n" : "") + describe_model(path, loaded, out));
    }
  }

  InputOptions inputs_;
  bool as_json_ = false;
  bool has_shown_any_ = false;
  JsonWriter json_{/*spread_depth=*/4};
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace onnxmill
