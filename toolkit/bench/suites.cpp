#include "bench/suites.h"

#include <algorithm>
#include <optional>

#include "bench/generated_graphs.h"
#include "bench/inference.h"
#include "bench/trials.h"
#include "io/save.h"
#include "report/pass_reference.h"
#include "support/error.h"
#include "support/text.h"

namespace onnxmill::bench {
namespace {

/// Small graphs are timed several times over. The count does not depend on speed, so all builds do the same work.
size_t iterations_for(size_t nodes) { return std::clamp<size_t>(256 / nodes, 1, 4); }

Group at_each_size(const std::string& subject, std::span<const size_t> sizes,
                   const std::function<Trial(size_t nodes)>& prepare) {
  Group group;
  for (const size_t nodes : sizes) {
    group.push_back({.name = {subject, std::to_string(nodes)},
                     .prepare = [=] { return prepare(nodes); },
                     .iterations = iterations_for(nodes)});
  }
  return group;
}

/// Overwriting a file makes ext4 write it out at once, and the disk's interrupts would count as the next trial's time.
SavedModel save_anew(const Model& model, const std::filesystem::path& file) {
  std::filesystem::remove(file);
  return save_model(model, file);
}

Input generated_input(const std::shared_ptr<const Model>& model, const std::filesystem::path& file) {
  return {model, [=] { return save_anew(*model, file).bytes; }, "generated.onnx"};
}

Trial firing_trial(const PassRecord& record, const PassRegistry& passes, const Input& input) {
  Trial trial =
      pass_trial(input, Plan::parse("passes:\n- " + example_step(record), {}, passes).stage_plan(0).steps.front().pass);
  trial.iterate = [iterate = std::move(trial.iterate)](const Timed& timed) {
    Outcome outcome = iterate(timed);
    if (outcome.changes == 0) throw ModelError("the pass does not fire on copies of its example");
    return outcome;
  };
  return trial;
}

/// Empty if the pass cannot do without options.
std::optional<Pass> with_default_options(const PassRecord& record) {
  if (std::ranges::any_of(record.options, &OptionSpec::required)) return std::nullopt;
  try {
    return record.create(Options::defaults(record.options));
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

std::vector<std::string> pass_subjects_of(const Plan& plan, const std::filesystem::path& model_name) {
  std::vector<std::string> subjects;
  for (size_t stage = 0; stage < plan.stages().size(); ++stage) {
    for_each_pass(plan.stage_plan(stage, model_name).steps, [&](const Step& step) {
      std::string subject = subject_of(*step.record);
      if (!std::ranges::contains(subjects, subject)) subjects.push_back(std::move(subject));
    });
  }
  return subjects;
}

Input read_input(const FoundFile& file, const LoadOptions& load) {
  if (!file.error.empty()) throw ModelError("{}", file.error);
  LoadedModel loaded = load_model(file.path, load);
  const uint64_t bytes = bytes_of(loaded);
  return {std::move(loaded.model), [bytes] { return bytes; }, file.name, file.path};
}

/// JSON holds only UTF-8.
std::string name_in_results(const FoundFile& file) { return printable(file.name.native()); }

Group model_group(const PassRegistry& passes, const FoundFile& file, const NamedPlan& pipeline, const LoadOptions& load,
                  const std::filesystem::path& output) {
  const auto read = [=] { return read_input(file, load); };
  const std::string name = name_in_results(file);
  const Plan& plan = pipeline.plan;
  const std::vector<std::string> in_pipeline = pass_subjects_of(plan, file.name);

  Group group;
  group.push_back({.name = {"load", name}, .prepare = [=] {
                     read();  // So that a bad model gives one and the same error throughout.
                     return load_trial(file.path, load);
                   }});
  group.push_back({.name = {pipeline.subject, name},
                   .prepare = [=] { return pipeline_trial(read(), plan, true); },
                   .share_subjects = in_pipeline});
  for (const PassRecord& record : passes.records()) {
    const std::string subject = subject_of(record);
    if (std::ranges::contains(in_pipeline, subject)) continue;
    if (const std::optional<Pass> pass = with_default_options(record)) {
      group.push_back(
          {.name = {subject, name}, .prepare = [=] { return pass_trial(read(), *pass); }, .may_decline = true});
    }
  }
  group.push_back({.name = {"save", name}, .prepare = [=] { return save_trial(read(), plan, output); }});
  return group;
}

}  // namespace

std::vector<Group> generated_suite(const PassRegistry& passes, std::span<const size_t> sizes,
                                   std::span<const NamedPlan> pipelines, const std::filesystem::path& scratch) {
  const std::filesystem::path file = scratch / "generated.onnx";
  std::vector<Group> groups;
  groups.push_back(at_each_size("load", sizes, [=](size_t nodes) {
    save_anew(*mixed_graph(nodes), file);
    return load_trial(file, {});
  }));
  for (const PassRecord& record : passes.records()) {
    groups.push_back(at_each_size(subject_of(record), sizes, [=, &record, &passes](size_t nodes) {
      return firing_trial(record, passes, generated_input(graph_for_pass(record, nodes), file));
    }));
  }
  for (const NamedPlan& pipeline : pipelines) {
    groups.push_back(at_each_size(pipeline.subject, sizes, [=](size_t nodes) {
      return pipeline_trial(generated_input(mixed_graph(nodes), file), pipeline.plan, false);
    }));
  }
  groups.push_back(at_each_size("save", sizes, [=](size_t nodes) {
    return save_trial(generated_input(mixed_graph(nodes), file), Plan::parse("passes: []"), file);
  }));
  return groups;
}

std::vector<Group> model_suite(const PassRegistry& passes, std::span<const FoundFile> models, const NamedPlan& pipeline,
                               const LoadOptions& load, const std::filesystem::path& scratch) {
  std::vector<Group> groups;
  groups.reserve(models.size());
  for (const FoundFile& file : models)
    groups.push_back(model_group(passes, file, pipeline, load, scratch / "saved.onnx"));
  return groups;
}

std::vector<Group> inference_suite(std::span<const FoundFile> models, const Plan& plan, const LoadOptions& load,
                                   const std::filesystem::path& scratch) {
  std::vector<Group> groups;
  for (size_t stage = 0; stage < plan.stages().size(); ++stage) {
    if (!plan.stages()[stage].output) continue;
    for (const FoundFile& file : models) {
      const BenchmarkName name{std::string(kInferencePrefix) + plan.stages()[stage].name, name_in_results(file)};
      const auto measure = [=](size_t repetitions) {
        return measure_inference({name, read_input(file, load), plan, stage, load, scratch}, repetitions);
      };
      groups.push_back({{.name = name, .measure_whole = measure}});
    }
  }
  return groups;
}

}  // namespace onnxmill::bench
