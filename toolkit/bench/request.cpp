#include "bench/request.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <map>
#include <optional>

#include "bench/child_process.h"
#include "bench/runner.h"
#include "bench/suites.h"
#include "bench/task.h"
#include "bench/trials.h"
#include "io/load.h"
#include "runtime/worker_pool.h"
#include "support/embedded_file.h"
#include "support/error.h"
#include "support/glob.h"
#include "support/hash.h"
#include "support/temporary_folder.h"
#include "support/text.h"
#include "support/version.h"
#include "support/whole_file.h"

namespace onnxmill::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::array<size_t, 3> kUsualSizes{64, 256, 1024};

/// The first of the folders that holds `path`. If none does, any will serve to have discovery say so.
std::optional<fs::path> base_dir_for(const fs::path& path, std::span<const fs::path> folders) {
  for (const fs::path& folder : folders) {
    const fs::path name =
        fs::absolute(path).lexically_normal().lexically_relative(fs::absolute(folder).lexically_normal());
    if (!name.empty() && *name.begin() != "..") return folder;
  }
  return folders.empty() ? std::nullopt : std::optional(folders.front());
}

std::vector<FoundFile> find_models(const Request& request, const fs::path& scratch) {
  std::vector<FoundFile> models;
  std::map<fs::path, fs::path> paths_by_name;
  for (const std::string& argument : request.models) {
    Discovery found =
        discover({.arguments = {argument}, .base_dir = base_dir_for(argument, request.base_dirs)}, scratch, {});
    for (FoundFile& model : found.models) {
      const auto [first, is_new] = paths_by_name.emplace(model.name, model.path);
      std::error_code ignored;
      if (is_new) {
        models.push_back(std::move(model));
      } else if (!fs::equivalent(first->second, model.path, ignored)) {
        throw UsageError("{} and {} would both be named {}; --base-dir keeps their folders in the names",
                         first->second.string(), model.path.string(), model.name.string());
      }
    }
  }
  return models;
}

NamedPlan named_plan(const Request& request, std::string_view pipeline) {
  PlanRequest adjusted{.pipeline = std::string(pipeline), .settings = request.settings, .skips = request.skips};
  if (!request.target.empty()) adjusted.target = request.target;
  return {subject_of_pipeline(pipeline), Plan::load(adjusted, request.passes)};
}

/// Just one for models.
std::vector<NamedPlan> pipelines_for(const Request& request, bool is_for_models) {
  const bool is_adjusted = !request.settings.empty() || !request.skips.empty() || !request.target.empty();
  if (!request.pipeline.empty()) return {named_plan(request, request.pipeline)};
  if (is_for_models || is_adjusted) return {named_plan(request, "default")};
  std::vector<NamedPlan> pipelines;
  for (const EmbeddedFile& builtin : pipeline_files()) {
    NamedPlan named = named_plan(request, builtin.stem());
    // A generated graph has no samples.
    if (named.plan.stage_plan(0).model_files.empty()) pipelines.push_back(std::move(named));
  }
  return pipelines;
}

PipelineIdentity identity_of(const NamedPlan& pipeline) {
  PipelineIdentity identity{.subject = pipeline.subject};
  Hasher hasher;
  for (size_t stage = 0; stage < pipeline.plan.stages().size(); ++stage) {
    const StagePlan& plan = pipeline.plan.stage_plan(stage);
    hasher.add(plan.fingerprint);
    for_each_pass(plan.steps, [&](const Step& step) {
      if (!std::ranges::contains(identity.passes, step.record->name)) identity.passes.push_back(step.record->name);
    });
  }
  for (const std::string& line : pipeline.plan.describe_overrides()) hasher.add(line);
  identity.fingerprint = fmt::format("{:016x}", hasher.digest());
  return identity;
}

Setup set_up(const Request& request, const fs::path& scratch) {
  if (!request.models.empty() && !request.sizes.empty())
    throw UsageError("--sizes is for generated graphs, so it does not go with --models");
  if (request.inference && request.models.empty()) throw UsageError("--inference needs --models");
  return {request, find_models(request, scratch), scratch};
}

/// They refer to the passes of `setup`.
std::vector<Group> groups_for(const Setup& setup) {
  const auto& [request, models, scratch] = setup;
  const std::vector<NamedPlan> pipelines = pipelines_for(request, !models.empty());
  if (models.empty()) {
    if (request.sizes.empty()) return generated_suite(request.passes, kUsualSizes, pipelines, scratch);
    return generated_suite(request.passes, request.sizes, pipelines, scratch);
  }
  const LoadOptions load{.trusted_files = trusted_files(request.trusted)};
  std::vector<Group> groups = model_suite(request.passes, models, pipelines.front(), load, scratch);
  if (request.inference) groups.append_range(inference_suite(models, pipelines.front().plan, load, scratch));
  return groups;
}

Schedule schedule_for(const Setup& setup) {
  const Request& request = setup.request;
  Schedule schedule{.groups = groups_for(setup), .repetitions = request.repetitions};
  for (const std::string& filter : request.filters) {
    schedule.is_wanted = [glob = Glob(filter)](const BenchmarkName& name) { return glob.matches(name.text()); };
    if (wanted_names(schedule).empty()) throw UsageError("--filter {} matches no benchmark; --list shows them", filter);
  }
  const std::vector<Glob> globs(request.filters.begin(), request.filters.end());
  schedule.is_wanted = [globs](const BenchmarkName& name) {
    return globs.empty() || std::ranges::any_of(globs, [&](const Glob& glob) { return glob.matches(name.text()); });
  };
  return schedule;
}

std::string processor_name() {
  for (const std::string& line : split(read_file("/proc/cpuinfo").value_or(""), '\n')) {
    if (line.starts_with("model name")) return std::string(trimmed(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", std::gmtime(&now))};
}

}  // namespace

std::vector<BenchmarkName> list_benchmarks(const Request& request) {
  const TemporaryFolder scratch("onnxmill-bench");
  return wanted_names(schedule_for(set_up(request, scratch.path())));
}

Results run_benchmarks(const Request& request, const std::function<void(const std::string&)>& on_step) {
  const Launcher launcher;
  const TemporaryFolder scratch("onnxmill-bench");
  const Setup setup = set_up(request, scratch.path());
  const Schedule schedule = schedule_for(setup);
  if (request.inference) runtime::WorkerPool().check();
  Results results{.date = utc_now(),
                  .tool_version = std::string(tool_version()),
                  .processor = processor_name(),
                  .is_generated = request.models.empty(),
                  .repetitions = request.repetitions};
  for (const NamedPlan& pipeline : pipelines_for(request, !results.is_generated))
    results.pipelines.push_back(identity_of(pipeline));
  const auto delegate = [&](const Assignment& assignment) { return launcher.run(encode_task(setup, assignment)); };
  results.benchmarks = run_schedule(schedule, delegate, on_step);
  return results;
}

std::string answer_task(std::string_view task, const PassRegistry& passes) {
  auto [setup, assignment] = decode_task(task);
  setup.request.passes = passes;
  return carry_out(schedule_for(setup), assignment);
}

}  // namespace onnxmill::bench
