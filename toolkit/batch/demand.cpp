#include "batch/demand.h"

#include <algorithm>
#include <string>
#include <vector>

#include "batch/side_files.h"
#include "support/whole_file.h"
#include "verify/verifier.h"

namespace onnxmill {
namespace {

// A graph takes several times its file's size in memory, and beyond the first few MiB a file is weights.
constexpr uint64_t kGraphExpansion = 16;
constexpr uint64_t kLargestGraph = uint64_t{4} << 20U;

/// A small file may stand for any amount of weights, so it is asked. A large one is not worth loading twice.
std::vector<std::filesystem::path> likely_side_files(const Job& job, const RunContext& context) {
  const std::string& model = job.input.path.native();
  if (job.model_bytes > kLargestGraph) return {model + ".data", model + "_data"};
  const bool may_have_any = job.model_bytes > 0 && read_file(model).value_or("").contains("location");
  return may_have_any ? load_side_files(model, context.load) : std::vector<std::filesystem::path>();
}

}  // namespace

void size_up(Job& job, const RunContext& context) {
  job.total_bytes = job.model_bytes;
  for (const auto& side_file : job.side_files ? *job.side_files : likely_side_files(job, context))
    job.total_bytes += stamp_of(side_file).value_or(FileStamp()).size;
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
