#include <algorithm>
#include <optional>

#include "cli/command.h"
#include "cli/plan_flags.h"
#include "report/pipeline_schema.h"
#include "report/plan_view.h"
#include "report/table.h"
#include "support/embedded_file.h"
#include "support/error.h"
#include "support/text.h"

namespace onnxmill {
namespace {

/// The first sentence of the comment that opens it.
std::string summary_of(const EmbeddedFile& pipeline) {
  std::string comment;
  for (const std::string& line : split(pipeline.text, '\n')) {
    if (!line.starts_with('#')) break;
    comment.append(trimmed(std::string_view(line).substr(1))).append(" ");
  }
  const size_t stop = comment.find(". ");
  return std::string(trimmed(stop == std::string::npos ? comment : comment.substr(0, stop + 1)));
}

std::string list_pipelines(const Terminal& terminal) {
  Table table({{}, {}});
  for (const EmbeddedFile& builtin : pipeline_files()) {
    table.add_row({{std::string(builtin.stem()), Colour::Bold}, {summary_of(builtin)}});
  }
  return table.render(terminal) +
         "\n`onnxmill pipelines NAME` draws one, and `--yaml` prints it to start your own from.\n";
}

class PipelinesCommand final : public Command {
 public:
  explicit PipelinesCommand(const PassRegistry& passes) : passes_(passes) {}

  void declare(Flags& flags) override {
    flags.option("PIPELINE", "", store_in(pipeline_), "The name of a built-in pipeline, or a YAML file.");
    declare_plan_flags(flags, request_);
    flags.flag("--json", as_json_, "Print the files that the pipeline reads and the outputs that it writes.");
    flags.flag("--yaml", as_yaml_, "Print a built-in pipeline's source.");
    flags.flag("--schema", as_schema_, "Print the JSON Schema of pipeline files, for editors.");
  }

  int run() override {
    const Terminal out = Terminal::out();
    out.write(pipeline_ ? show_one(out) : show_all(out));
    return kExitSuccess;
  }

 private:
  bool is_adjusted() const { return request_ != PlanRequest{.pipeline = request_.pipeline}; }

  std::string show_all(const Terminal& terminal) const {
    if (as_json_ || as_yaml_ || is_adjusted()) {
      throw UsageError("name a pipeline, as in `onnxmill pipelines default`");
    }
    return as_schema_ ? pipeline_schema(passes_) : list_pipelines(terminal);
  }

  std::string show_one(const Terminal& terminal) {
    if (as_schema_) throw UsageError("--schema covers all pipelines, so it takes no name");
    request_.pipeline = *pipeline_;
    const Plan plan = Plan::load(request_, passes_);
    if (!as_yaml_) return as_json_ ? plan_json(plan) : draw_plan(plan, terminal);

    const auto builtin = std::ranges::find(pipeline_files(), *pipeline_, &EmbeddedFile::stem);
    if (builtin == pipeline_files().end() || as_json_ || is_adjusted()) {
      throw UsageError("--yaml takes the name of a built-in pipeline and no other option");
    }
    return std::string(builtin->text);
  }

  const PassRegistry& passes_;
  std::optional<std::string> pipeline_;
  PlanRequest request_;
  bool as_json_ = false;
  bool as_yaml_ = false;
  bool as_schema_ = false;
};

}  // namespace

std::unique_ptr<Command> make_pipelines_command(const PassRegistry& passes) {
  return std::make_unique<PipelinesCommand>(passes);
}

}  // namespace onnxmill
