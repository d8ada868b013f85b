#include "batch/demand.h"

#include <algorithm>

#include "verify/verifier.h"

namespace onnxmill {

Demand demand_of(const Job& job, uint64_t total_bytes, const RunContext& context) {
  // A graph takes several times its file's size in memory, and beyond the first few MiB a file is weights.
  constexpr uint64_t kGraphExpansion = 16;
  constexpr uint64_t kLargestGraph = uint64_t{4} << 20U;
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
