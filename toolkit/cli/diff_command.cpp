#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "batch/discovery.h"
#include "cli/command.h"
#include "report/diff_view.h"
#include "support/error.h"
#include "support/parallel.h"

namespace onnxmill {
namespace {

/// The file in A and that in B. A path is empty where a directory has no such model.
using FilePair = std::array<FoundFile, 2>;

/// Throws ModelError, which names the file if one is at fault.
ComparedModels compare_files(const FilePair& files) {
  std::array<LoadedModel, 2> loaded;
  std::array<std::string, 2> errors;
  for_each_index(loaded.size(), [&](size_t index) {
    try {
      loaded[index] = load_model(files[index].path);
    } catch (const ModelError& error) {
      errors[index] = error.what();
    }
  });
  for (size_t index = 0; index < loaded.size(); ++index) {
    if (!loaded[index].model) throw ModelError("{}: {}", files[index].path.string(), errors[index]);
  }
  ComparedModels compared{std::move(loaded[0]), std::move(loaded[1])};
  compared.differences = diff::compare(*compared.a.model, *compared.b.model);
  return compared;
}

class DiffCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("A", "", store_in(paths_[0]), "An .onnx or .onnxtxt file, such as the original, or a directory.",
                 Flags::Count::One);
    flags.option("B", "", store_in(paths_[1]), "Another, such as what was made from it.", Flags::Count::One);
    flags.flag("--all", shows_all_, "Do not cut long lists short. For directories, show each pair in full.");
    flags.flag("--json", as_json_, "Print one JSON object, with the whole lists.");
    flags.footer(R"(Examples:
  onnxmill diff model.onnx small.onnx
  onnxmill diff models optimized

The exit status is 0 whether or not the models differ, and 1 if one cannot be read.)");
  }

  int run() override {
    const bool are_directories = names_directories();
    json_ = JsonWriter(/*spread_depth=*/are_directories ? 5 : 3);
    json_.begin_object().field("version", kDiffVersion);
    if (are_directories) {
      show_directories();
    } else {
      show_in_full(compare_files({FoundFile{paths_[0]}, FoundFile{paths_[1]}}));
    }
    if (as_json_) out_.write(json_.end().take());
    return status_;
  }

 private:
  bool names_directories() const {
    std::array<std::error_code, 2> errors;
    const bool first = std::filesystem::is_directory(paths_[0], errors[0]);
    if (first == std::filesystem::is_directory(paths_[1], errors[1])) return first;
    const size_t other = first ? 1 : 0;
    if (errors[other]) throw UsageError("cannot read {}: {}", paths_[other].string(), errors[other].message());
    throw UsageError("{} is a directory, but {} is not; give two models or two directories", paths_[1 - other].string(),
                     paths_[other].string());
  }

  void show_in_full(const ComparedModels& compared) {
    if (as_json_) return write_diff_fields(json_, compared);
    out_.write((std::exchange(has_shown_any_, true) ? "\n" : "") + describe_diff(compared, shows_all_, out_));
  }

  void show_directories() {
    std::map<std::filesystem::path, FilePair> pairs;
    for (size_t side = 0; side < paths_.size(); ++side) {
      try {
        // One directory may lie in the other, as outputs often do.
        for (FoundFile& file : models_below(paths_[side], paths_[1 - side], {}))
          pairs[file.name][side] = std::move(file);
      } catch (const UsageError&) {
        if (side == 1 && pairs.empty()) throw;  // Neither has a model.
      }
    }
    json_.key("models").begin_list();
    auto next = pairs.cbegin();
    run_in_order(2 * available_cores(), [&]() -> PreparingStep {
      if (next == pairs.cend()) return nullptr;
      return [this, &entry = *next++] { return compare_pair(entry.first, entry.second); };
    });
    json_.end();
    if (!as_json_) out_.write((has_shown_any_ ? "\n" : "") + overview_.render(out_));
  }

  /// Thread-safe. What it gives shows the result, and is not.
  FinishingStep compare_pair(const std::string& name, const FilePair& files) {
    const auto& [a, b] = files;
    if (a.error.empty() && b.error.empty() && (a.path.empty() || b.path.empty()))
      return std::bind_front(&DiffCommand::show_single, this, name, a.path.empty() ? "b" : "a");
    try {
      for (const FoundFile& file : files)
        if (!file.error.empty()) throw ModelError("{}: {}", file.path.string(), file.error);
      return [this, name, compared = std::make_shared<ComparedModels>(compare_files(files))] {
        show_pair(name, *compared);
      };
    } catch (const ModelError& error) {
      return std::bind_front(&DiffCommand::show_failure, this, name, std::string(error.what()));
    }
  }

  JsonWriter& begin_entry(const std::string& name, std::string_view only_in, std::string_view error) {
    return json_.begin_object().field("name", name).text_or_null("only_in", only_in).text_or_null("error", error);
  }

  void show_pair(const std::string& name, const ComparedModels& compared) {
    begin_entry(name, "", "");
    if (as_json_ || shows_all_) show_in_full(compared);
    json_.end();
    if (!as_json_) overview_.add_row(overview_row(name, compared));
  }

  void show_single(const std::string& name, std::string_view side) {
    begin_entry(name, side, "").end();
    overview_.add_row(overview_row(name, side == "a" ? "(only in A)" : "(only in B)"));
  }

  void show_failure(const std::string& name, const std::string& cause) {
    Terminal::err().write(Terminal::err().error_line(cause));
    begin_entry(name, "", cause).end();
    overview_.add_row(overview_row(name, "(cannot be read)"));
    status_ = kExitModelFailed;
  }

  std::array<std::filesystem::path, 2> paths_;
  bool shows_all_ = false;
  bool as_json_ = false;

  Terminal out_ = Terminal::out();
  JsonWriter json_;
  Table overview_ = diff_overview();
  bool has_shown_any_ = false;
  int status_ = kExitSuccess;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace onnxmill
