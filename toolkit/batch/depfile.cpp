#include "batch/depfile.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "support/whole_file.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// Make and Ninja agree on no way to write these, and Make would take what follows some of them for a command.
bool is_unspellable(char c) { return static_cast<unsigned char>(c) < ' ' || std::string_view(";|\\").contains(c); }

/// To Make, `?` matches any character. Ninja finds no such file and runs the step again, which is safe too.
std::string escaped(std::string_view path, Progress& progress) {
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '#' || c == ':') text += '\\';
    if (c == '$') text += '$';
    text += is_unspellable(c) ? '?' : c;
  }
  if (std::ranges::any_of(path, is_unspellable))
    progress.warn(fmt::format(
        "the path {} has a character that a depfile cannot hold, so the build may run this step every time", path));
  return text;
}

/// Make silently drops a rule whose target has a bare = or %, and Ninja reads no escape for either.
std::string as_target(const std::string& path) {
  const bool is_run_by_make = std::getenv("MAKELEVEL") != nullptr;
  return is_run_by_make ? absl::StrReplaceAll(path, {{"=", "$(strip =)"}, {"%", "\\%"}}) : path;
}

}  // namespace

void write_depfile(const fs::path& path, const Workload& workload, const RunContext& context) {
  std::vector<std::string> targets;
  std::string prerequisites;
  std::unordered_set<std::string_view> seen;
  const auto depend_on = [&](const fs::path& file) {
    if (seen.insert(file.native()).second) prerequisites += " \\\n  " + escaped(file.native(), context.progress);
  };
  for (const Job& job : workload.jobs) {
    depend_on(job.input.path);
    if (job.side_files) std::ranges::for_each(*job.side_files, depend_on);
    for (const Task& task : job.tasks) {
      if (task.has_output()) targets.push_back(as_target(escaped(task.result.output, context.progress)));
      std::ranges::for_each(task.verification_files, depend_on);
    }
  }
  for (const ExtraJob& extra : workload.extras) depend_on(extra.input);
  std::ranges::for_each(workload.lists, depend_on);
  std::ranges::for_each(context.plan.files(), depend_on);
  // Make would take a first prerequisite such as "epoch=3.onnx" for an assignment.
  if (!workload.jobs.empty() && workload.jobs.front().input.path.native().contains('='))
    prerequisites.insert(0, " /dev/null");
  write_atomically(path, targets.empty() ? "" : fmt::format("{}:{}\n", fmt::join(targets, " \\\n"), prerequisites));
}

}  // namespace onnxmill
