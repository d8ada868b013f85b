#include <array>
#include <memory>
#include <string>

#include "cli/command.h"
#include "report/diff_view.h"
#include "support/error.h"
#include "support/parallel.h"

namespace onnxmill {
namespace {

class DiffCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.option("A", "", store_in(paths_[0]), "An .onnx or .onnxtxt file, such as the original.", Flags::Count::One);
    flags.option("B", "", store_in(paths_[1]), "Another, such as what was made from it.", Flags::Count::One);
    flags.flag("--all", shows_all_, "Do not cut long lists short.");
    flags.flag("--json", as_json_, "Print one JSON object, with the whole lists.");
    flags.footer(R"(Example:
  onnxmill diff model.onnx small.onnx

The exit status is 0 whether or not the models differ, and 1 if one cannot be read.)");
  }

  int run() override {
    std::array<LoadedModel, 2> loaded;
    std::array<std::string, 2> errors;
    for_each_index(loaded.size(), [&](size_t index) {
      try {
        loaded[index] = load_model(paths_[index]);
      } catch (const ModelError& error) {
        errors[index] = error.what();
      }
    });
    for (size_t index = 0; index < loaded.size(); ++index) {
      if (!loaded[index].model) throw ModelError("{}: {}", paths_[index], errors[index]);
    }
    const auto& [a, b] = loaded;
    const ComparedModels compared{a, b, diff::compare(*a.model, *b.model)};
    const Terminal out = Terminal::out();
    out.write(as_json_ ? diff_json(compared) : describe_diff(compared, shows_all_, out));
    return kExitSuccess;
  }

 private:
  std::array<std::string, 2> paths_;
  bool shows_all_ = false;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace onnxmill
