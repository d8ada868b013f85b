#include "batch/demand.h"

#include <algorithm>

#include "batch/side_files.h"
#include "support/error.h"
#include "support/parallel.h"
#include "verify/verifier.h"

namespace onnxmill {
namespace {

// A graph takes several times its file's size in memory, and beyond the first few MiB a file is weights.
constexpr uint64_t kGraphExpansion = 16;
constexpr uint64_t kLargestGraph = uint64_t{4} << 20U;

uint64_t size_if_present(const std::filesystem::path& file) { return stamp_of(file).value_or(FileStamp()).size; }

uint64_t side_file_bytes(const Job& job) {
  uint64_t size = 0;
  if (job.side_files) {
    for (const auto& side_file : *job.side_files) size += size_if_present(side_file);
  } else {
    for (const char* suffix : kUsualSideFileSuffixes) size += size_if_present(job.input.path.native() + suffix);
  }
  return size;
}

}  // namespace

void size_up(std::span<Job* const> jobs, const RunContext& context) {
  for_each_index(jobs.size(), [&](size_t index) {
    throw_if_stopped(context.stop());
    jobs[index]->total_bytes = jobs[index]->model_bytes + side_file_bytes(*jobs[index]);
  });
}

Demand demand_of(const Job& job, uint64_t total_bytes, const RunContext& context) {
  const uint64_t graph = kGraphExpansion * std::min(job.model_bytes, kLargestGraph);

  uint64_t graphs = 0;
  uint64_t workers = 0;
  for (const Task& task : job.tasks) {
    if (task.must_run) ++graphs;
    if ((task.must_write && task.plan->verify) || (task.must_run && !task.plan->model_files.empty())) ++workers;
  }
  workers = std::min<uint64_t>(workers, context.threads);
  // Most weights are never read. But nothing short of running the passes tells which are, so all count, once.
  return {.size = total_bytes,
          .memory = total_bytes + (graphs * graph) + (workers * verify::memory_needed(total_bytes))};
}

}  // namespace onnxmill
