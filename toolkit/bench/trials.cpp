#include "bench/trials.h"

#include <algorithm>
#include <optional>

#include "bench/cpu_clock.h"
#include "io/save.h"
#include "ir/clone.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxmill::bench {
namespace {

/// Makes each pass among the steps add its time and its changes to `shares`.
void add_clocks(std::vector<Step>& steps, std::vector<PassShare>& shares) {
  for (Step& step : steps) {
    if (step.is_repeat()) {
      add_clocks(step.body, shares);
      continue;
    }
    const std::string subject = subject_of(*step.record);
    const size_t index = std::ranges::find(shares, subject, &PassShare::subject) - shares.begin();
    if (index == shares.size()) shares.push_back({subject});
    step.pass = [pass = std::move(step.pass), &shares, index](PassContext& context) {
      const size_t changes_before = context.changes();
      const double start = cpu_seconds();
      pass(context);
      shares[index].seconds += cpu_seconds() - start;
      shares[index].changes += context.changes() - changes_before;
    };
  }
}

/// Gives each share the counts of its pass's patterns.
void credit_patterns(std::span<const StageResult> results, std::vector<PassShare>& shares) {
  for (const StageResult& result : results) {
    for (const PassStatistics& pass : result.passes) {
      const auto share = std::ranges::find(shares, std::string(kPassPrefix) + pass.name, &PassShare::subject);
      if (share == shares.end()) continue;
      for (const auto& [pattern, count] : pass.patterns) share->patterns[pattern] += count;
    }
  }
}

}  // namespace

std::string subject_of(const PassRecord& pass) { return std::string(kPassPrefix) + pass.name; }

std::string subject_of_pipeline(std::string_view pipeline) {
  return "pipeline/" + printable(std::filesystem::path(pipeline).stem().native());
}

uint64_t bytes_of(const LoadedModel& loaded) {
  uint64_t bytes = 0;
  for (const auto& file : loaded.files) bytes += file->size();
  return bytes;
}

Trial load_trial(const std::filesystem::path& path, const LoadOptions& options) {
  const auto iterate = [=](const Timed& timed) {
    LoadOptions fresh = options;
    fresh.descriptors = std::make_shared<DescriptorCache>();
    LoadedModel loaded;
    timed([&] { loaded = load_model(path, fresh); });
    return Outcome{.nodes_in = count_nodes(*loaded.model)};
  };
  return {iterate, [=] { return bytes_of(load_model(path, options)); }};
}

Trial pass_trial(const Input& input, Pass pass) {
  const auto iterate = [input, nodes = count_nodes(*input.model), pass = std::move(pass)](const Timed& timed) {
    const auto model = clone(*input.model);
    PassContext context(*model);
    timed([&] { pass(context); });
    Outcome outcome{.nodes_in = nodes, .nodes_out = count_nodes(*model), .changes = context.changes()};
    outcome.patterns.insert_range(context.take_pattern_counts());
    return outcome;
  };
  return {iterate, input.count_bytes};
}

Trial pipeline_trial(const Input& input, const Plan& plan, bool with_shares) {
  const auto iterate = [=](const Timed& timed) {
    Outcome outcome{.nodes_in = count_nodes(*input.model), .nodes_out = 0};
    std::vector<StagePlan> stages = stage_plans_for(input, plan);
    if (with_shares) {
      for (StagePlan& stage : stages) add_clocks(stage.steps, outcome.shares);
    }
    StageWalk walk(input);
    const auto count = [&](const Model& output, size_t) { *outcome.nodes_out += count_nodes(output); };
    timed([&] { walk.run(plan, stages, count); });
    outcome.changes = walk.changes();
    credit_patterns(walk.results(), outcome.shares);
    return outcome;
  };
  return {iterate, input.count_bytes};
}

Trial save_trial(const Input& input, const Plan& plan, const std::filesystem::path& path) {
  struct Output {
    std::shared_ptr<const Model> model;
    SaveOptions options;
  };
  std::vector<Output> outputs;
  const std::vector<StagePlan> stages = stage_plans_for(input, plan);
  StageWalk(input).run(
      plan, stages, [&](const Model& model, size_t stage) { outputs.push_back({clone(model), stages[stage].save}); });

  const auto bytes = std::make_shared<uint64_t>();
  const auto iterate = [=](const Timed& timed) {
    Outcome outcome;
    *bytes = 0;
    for (const Output& output : outputs) {
      std::filesystem::remove(path);
      std::filesystem::remove(side_file_of(path));
      timed([&] { *bytes += save_model(*output.model, path, output.options).bytes; });
      outcome.nodes_in += count_nodes(*output.model);
    }
    return outcome;
  };
  return {iterate, [bytes] { return *bytes; }};
}

}  // namespace onnxmill::bench
