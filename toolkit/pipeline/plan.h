// A pipeline once it has been read and checked: nothing in here can be wrong, and nothing changes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/save.h"
#include "passes/registry.h"
#include "pipeline/output_template.h"
#include "verify/settings.h"

namespace onnxmill {

/// A pass with its options, or, if `record` is null, a list that is repeated until it changes nothing.
struct Step {
  static constexpr int64_t kDefaultMaxRounds = 20;

  const PassRecord* record = nullptr;
  Options options;
  Pass pass;
  /// The pipeline does not list it. It runs only if the steps before it have rewritten nodes.
  bool is_implied = false;
  /// It runs only if the step just before it has changed something.
  bool follows_change = false;
  /// A built-in pipeline lists it, and not the user.
  bool is_built_in = false;

  std::vector<Step> body;
  int64_t max_rounds = kDefaultMaxRounds;

  std::string where;  ///< "file:line:column".

  bool is_repeat() const { return record == nullptr; }
};

/// Visits the passes as they are written, those within a `repeat` too.
void for_each_pass(const std::vector<Step>& steps, const std::function<void(const Step&)>& visit);

/// Also erases each `repeat` that is left empty.
void erase_passes(std::vector<Step>& steps, const std::function<bool(const Step&)>& is_unwanted);

/// The values of the model that the options of the step's passes name.
std::vector<std::string> values_named_by(const Step& step);

/// What the user protects from the passes.
struct Keep {
  std::vector<std::string> nodes;
  std::vector<std::string> values;
  std::vector<std::string> ops;

  bool empty() const { return nodes.empty() && values.empty() && ops.empty(); }
};

/// What one stage does to one model, with overrides, `--set` and `--skip` applied.
struct StagePlan {
  std::vector<Step> steps;
  Keep keep;
  /// The values that the stages which descend from this one name. It keeps them too, if the model has them.
  std::vector<std::string> values_for_later;
  std::shared_ptr<const Target> target;  ///< Null for the portable one.
  /// The model fails if the target would reject it after the last step.
  bool must_suit_target = false;
  SaveOptions save;
  std::optional<verify::Settings> verify;  ///< Absent if the output is not to be verified, or if there is none.
  /// For each pass that reads files of the model's own, in this stage or in one that it descends from.
  std::vector<ModelFiles> model_files;
  /// Of all the above, of the contents of the files that options name, and of the passes and `keep` of the stages that
  /// this one descends from.
  uint64_t fingerprint = 0;
};

struct Stage {
  std::string name;  ///< A pipeline in the `passes:` form has one stage, "main".
  std::optional<size_t> parent;
  std::vector<size_t> children;
  std::optional<OutputTemplate> output;  ///< Absent only in a stage that has children.
};

/// How the command line chooses and adjusts a pipeline.
struct PlanRequest {
  std::string pipeline = "default";       ///< A YAML file, or the name of a built-in pipeline.
  std::vector<std::string> settings;      ///< Each `[STAGE:]PASS.OPTION=VALUE` or `verify.KEY=VALUE`.
  std::vector<std::string> skips;         ///< Each `[STAGE:]PASS`.
  std::optional<std::string> target;      ///< A YAML file or a built-in name. Wins over every `target`.
  std::vector<std::string> input_shapes;  ///< Each `NAME=1,3,224,224`.
  std::vector<std::string> dims;          ///< Each `NAME=SIZE`.
  std::optional<std::string> opset;       ///< That of every output.
  std::vector<std::string> passes;        ///< To add to the pipeline.
  std::vector<std::string> data;          ///< Inputs for verification and calibration. They win over the pipeline's.
  std::optional<std::string> runtime;     ///< ONNX Runtime's library, where the pipeline names none.
  bool verify = false;                    ///< Verify every output, also where the pipeline does not ask for it.
  std::optional<ExternalData> external_data;  ///< Wins over every `save`.

  bool operator==(const PlanRequest&) const = default;
};

/// Thread-safe, and cheap to copy.
class Plan {
 public:
  /// Throws UsageError.
  static Plan load(const PlanRequest& request, const PassRegistry& passes = builtin_passes());
  /// Reads `yaml` in place of `request.pipeline`, which only names it in messages.
  static Plan parse(std::string_view yaml, const PlanRequest& request = {},
                    const PassRegistry& passes = builtin_passes());

  /// Parents come before their children.
  std::span<const Stage> stages() const;

  /// `relative_input` is the model's path below its input directory. Models that match the same overrides share one
  /// plan, which lives as long as this one. Throws UsageError if those overrides make no sense together, so ask for
  /// every model before anything is written.
  const StagePlan& stage_plan(size_t stage, const std::filesystem::path& relative_input) const;
  /// The same for a model that matches no override.
  const StagePlan& stage_plan(size_t stage) const;

  /// Whether the pipeline asks for what `--copy-extra` does.
  bool copies_extra() const;

  /// The pipeline's file, those that it includes, its targets' files, and those that the options of its passes name.
  std::span<const std::filesystem::path> files() const;

  /// What the command line asks for in vain.
  std::vector<std::string> warnings() const;

  /// A line for each override: what it matches, and what it does.
  std::vector<std::string> describe_overrides() const;

 private:
  struct State;

  explicit Plan(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace onnxmill
