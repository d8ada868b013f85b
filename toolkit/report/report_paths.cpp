#include "report/report_paths.h"

#include <unistd.h>

#include <map>
#include <string>
#include <system_error>

#include "batch/entry_ids.h"
#include "support/atomic_file.h"
#include "support/error.h"
#include "support/text.h"
#include "support/volume.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

/// Why the flag could not write its file; empty if it could.
std::string obstacle_to(const ReportPath& report) {
  const fs::path& path = report.path;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) return error.message();
  if (!path.has_filename() || fs::is_directory(status)) return "it must name a file, not a folder";
  // A forgotten file name makes the flag take the next argument, which is mostly an input.
  for (const fs::path& name : symlink_chain(path)) {
    if (lower_case(name.extension().native()).starts_with(".onnx"))
      return name == path ? "that is the name of a model" : "it leads to the model " + name.string();
  }
  if (report.flag == "--html" && path.extension() == ".json") return "that is the name of a JSON file";
  if (fs::exists(status) && ::access(path.c_str(), W_OK) != 0) return last_system_error();

  const auto replaced = AtomicFile::replaced_by(path);
  if (!replaced) return {};
  fs::path folder = fs::absolute(*replaced, error).parent_path();
  while (!fs::exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  if (!fs::is_directory(folder, error)) return folder.string() + " is not a folder";
  return ::access(folder.c_str(), W_OK) == 0 ? "" : last_system_error();
}

}  // namespace

void check_report_paths(std::span<const ReportPath> reports, std::span<const fs::path> inputs) {
  EntryIds ids;
  std::map<std::string, std::string> taken;
  for (const fs::path& input : inputs) taken[ids.leading_from(input).back()] = "it is the input " + input.string();
  for (const ReportPath& report : reports) {
    const auto [holder, is_free] =
        taken.try_emplace(ids.leading_from(report.path).back(), "another report has the same path");
    const std::string obstacle = is_free ? obstacle_to(report) : holder->second;
    if (!obstacle.empty()) throw UsageError("{}: cannot write {}: {}", report.flag, report.path.string(), obstacle);
  }
}

}  // namespace onnxmill
