#include "batch/demand.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "batch/side_files.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/whole_file.h"
#include "verify/verifier.h"

namespace onnxmill {
namespace {

// A graph takes several times its file's size in memory, and beyond the first few MiB a file is weights.
constexpr uint64_t kGraphExpansion = 16;
constexpr uint64_t kLargestGraph = uint64_t{4} << 20U;

uint64_t size_if_present(const std::filesystem::path& file) { return stamp_of(file).value_or(FileStamp()).size; }

bool is_model_or_usual_side_file(const std::filesystem::path& file) {
  return is_onnx_path(file) || std::ranges::any_of(kUsualSideFileSuffixes, [&](std::string_view suffix) {
           const std::string_view name = file.native();
           return name.ends_with(suffix) && is_onnx_path(name.substr(0, name.size() - suffix.size()));
         });
}

/// Whether anything lies beside the model that could be a side file of an unusual name, or lead to one.
bool has_unknown_neighbors(const std::filesystem::path& model) {
  std::error_code error;
  std::filesystem::directory_iterator entry(model.parent_path() / ".", error);
  while (!error && entry != end(entry) && is_model_or_usual_side_file(entry->path())) entry.increment(error);
  return error || entry != end(entry);
}

/// Searches the file for the bytes that begin an external tensor's `location`, and takes the name that follows.
uint64_t size_of_named_files(const std::filesystem::path& model) {
  constexpr std::string_view kEntry = "\x0a\x08location\x12";
  const std::string bytes = read_file(model, kLargestGraph).value_or("");
  std::set<std::string_view> names;
  for (size_t at = bytes.find(kEntry); at != std::string::npos; at = bytes.find(kEntry, at + 1)) {
    const std::string_view rest = std::string_view(bytes).substr(at + kEntry.size());
    if (!rest.empty()) names.insert(rest.substr(1, static_cast<unsigned char>(rest.front())));
  }
  uint64_t size = 0;
  for (const std::filesystem::path name : names) size += size_if_present(model.parent_path() / name.relative_path());
  return size;
}

uint64_t side_file_bytes(const Job& job, bool may_read) {
  uint64_t size = 0;
  if (job.side_files) {
    for (const auto& side_file : *job.side_files) size += size_if_present(side_file);
    return size;
  }
  for (const char* suffix : kUsualSideFileSuffixes) size += size_if_present(job.input.path.native() + suffix);
  // A small file may stand for any amount of weights.
  const bool is_small = job.model_bytes > 0 && job.model_bytes <= kLargestGraph;
  return size == 0 && is_small && may_read ? size_of_named_files(job.input.path) : size;
}

}  // namespace

void size_up(std::span<Job* const> jobs, const RunContext& context) {
  const bool order_matters = context.threads > 1 && jobs.size() > context.threads;
  const auto share_a_folder = [](const Job* a, const Job* b) {
    return a->input.path.parent_path() == b->input.path.parent_path();
  };
  const auto folders = jobs | std::views::chunk_by(share_a_folder) | std::ranges::to<std::vector>();
  for_each_index(folders.size(), [&](size_t folder) {
    const std::span<Job* const> neighbors = folders[folder];
    const bool may_read = order_matters && has_unknown_neighbors(neighbors.front()->input.path);
    for_each_index(neighbors.size(), [&](size_t index) {
      throw_if_stopped(context.stop());
      Job& job = *neighbors[index];
      job.total_bytes = job.model_bytes + side_file_bytes(job, may_read);
    });
  });
}

Demand demand_of(const Job& job, uint64_t total_bytes, const RunContext& context) {
  const uint64_t graph = kGraphExpansion * std::min(job.model_bytes, kLargestGraph);

  uint64_t graphs = 0;
  uint64_t workers = 0;
  for (const Task& task : job.tasks) {
    if (task.must_run) ++graphs;
    if (task.must_write && task.plan->verify) ++workers;
  }
  workers = std::min<uint64_t>(workers, context.threads);
  // Most weights are never read. But nothing short of running the passes tells which are, so all count, once.
  return {.size = total_bytes,
          .memory = total_bytes + (graphs * graph) + (workers * verify::memory_needed(total_bytes))};
}

}  // namespace onnxmill
