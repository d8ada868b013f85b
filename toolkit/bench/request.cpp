#include "bench/request.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "batch/trust.h"
#include "bench/runner.h"
#include "bench/suites.h"
#include "bench/trials.h"
#include "pipeline/builtin.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/glob.h"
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
  return {subject_of_pipeline(pipeline),
          Plan::load({.pipeline = std::string(pipeline), .settings = request.settings, .skips = request.skips},
                     request.passes)};
}

std::vector<Group> groups_for(const Request& request, const fs::path& scratch) {
  const NamedPlan chosen = named_plan(request, request.pipeline.value_or("default"));
  if (!request.models.empty()) {
    if (!request.sizes.empty()) throw UsageError("--sizes is for generated graphs, so it does not go with --models");
    return model_suite(request.passes, find_models(request, scratch), chosen,
                       {.trusted_files = trusted_files(request.trusted)}, scratch);
  }
  std::vector<NamedPlan> pipelines;
  if (request.pipeline || !request.settings.empty() || !request.skips.empty()) {
    pipelines.push_back(chosen);
  } else {
    for (const BuiltinPipeline& builtin : builtin_pipelines()) {
      NamedPlan named = named_plan(request, builtin.name);
      // A generated graph has no samples.
      if (named.plan.stage_plan(0).model_files.empty()) pipelines.push_back(std::move(named));
    }
  }
  if (request.sizes.empty()) return generated_suite(request.passes, kUsualSizes, pipelines, scratch);
  return generated_suite(request.passes, request.sizes, pipelines, scratch);
}

Schedule schedule_for(const Request& request, const fs::path& scratch) {
  Schedule schedule{.groups = groups_for(request, scratch), .repetitions = request.repetitions};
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
  return wanted_names(schedule_for(request, scratch.path()));
}

Results run_benchmarks(const Request& request, const std::function<void(size_t)>& on_repetition) {
  const Forker forker;
  const TemporaryFolder scratch("onnxmill-bench");
  return {.date = utc_now(),
          .tool_version = std::string(tool_version()),
          .processor = processor_name(),
          .is_generated = request.models.empty(),
          .repetitions = request.repetitions,
          .benchmarks = run_schedule(schedule_for(request, scratch.path()), forker, on_repetition)};
}

}  // namespace onnxmill::bench
