#include "batch/run.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <new>
#include <set>
#include <utility>
#include <vector>

#include "batch/collisions.h"
#include "batch/demand.h"
#include "batch/depfile.h"
#include "batch/extras.h"
#include "batch/flow_graph.h"
#include "batch/freshness.h"
#include "batch/machine.h"
#include "batch/recovery.h"
#include "io/load.h"
#include "runtime/worker_pool.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/quantity.h"
#include "support/version.h"

namespace onnxmill {
namespace {

namespace fs = std::filesystem;

size_t choose_threads(const RunOptions& options, const DescriptorShares& shares, Progress& progress) {
  const size_t wanted = std::min(options.jobs.value_or(available_cores()), thread_limit());
  if (wanted <= shares.most_threads) return wanted;
  progress.warn(fmt::format("the limit on open files allows only {}; raise it with ulimit -n",
                            format_count(shares.most_threads, "job")));
  return shares.most_threads;
}

void check_workers(const Workload& workload, runtime::WorkerPool& workers) {
  std::set<fs::path> libraries;
  for (const Job& job : workload.jobs) {
    for (const Task& task : job.tasks)
      if (task.has_output() && task.plan->verify) libraries.insert(task.plan->verify->session.runtime);
  }
  for (const fs::path& library : libraries) workers.check(library);
}

/// The jobs that are not up to date.
std::vector<Job*> find_work(Workload& workload, const RunContext& context) {
  for_each_index(workload.jobs.size(), [&](size_t index) {
    throw_if_stopped(context.stop());
    assess(workload.jobs[index], context);
  });
  std::vector<Job*> due;
  for (Job& job : workload.jobs) {
    if (job.has_work()) due.push_back(&job);
    for (const Task& task : job.tasks)
      if (task.must_write) context.progress.explain(fmt::format("{}: {}", task.result.output, task.result.reason));
  }
  return due;
}

void do_work(std::span<Job* const> jobs, const RunContext& context) {
  if (jobs.empty()) return;
  const auto& given = context.options.memory_budget;
  const uint64_t budget = given ? *given : default_memory_budget();
  size_up(jobs, context);
  uint64_t bytes = 0;
  for (const Job* job : jobs) bytes += job->total_bytes;
  context.progress.explain(
      fmt::format("up to {}, with a memory budget of {}", format_count(context.threads, "job"), format_size(budget)));
  context.progress.run_started(jobs.size(), bytes);
  run_jobs(jobs, budget, context);
}

/// Fills in `workload` and `result` as it goes, so that they hold what there is if it throws Cancelled.
void execute(const Plan& plan, const RunOptions& options, Progress& progress, const std::stop_token& interruption,
             Workload& workload, RunResult& result) {
  Discovery found = discover(options.inputs, options.out, interruption);
  const Destination destination = choose_destination(options, found, plan);
  workload = plan_workload(std::move(found), plan, destination);

  const DescriptorShares shares = share_descriptors();
  result.jobs = choose_threads(options, shares, progress);
  runtime::WorkerPool workers;
  if (!options.dry_run) check_workers(workload, workers);
  StateFile state(destination.state_file, progress);
  StagingArea staging(destination.root, destination.staging_folder());
  RunContext context{.plan = plan,
                     .options = options,
                     .progress = progress,
                     .state = state,
                     .staging = staging,
                     .destination = destination,
                     .load = {std::make_shared<DescriptorCache>(shares.cached_inputs), trusted_files(options.trusted)},
                     .workers = workers,
                     .tool_fingerprint = tool_fingerprint(),
                     .threads = result.jobs,
                     .interruption = interruption};

  // Every shard checks the whole zoo, as the clash may be with another's output.
  check_collisions(workload, context);
  keep_shard(workload, options.shard);
  const std::stop_callback on_signal(interruption, [&] {
    context.halt.request_stop();
    progress.warn("interrupted; cleaning up");
  });
  if (!options.dry_run) prepare_destination(workload, context);

  with_threads(context.threads, [&] {
    const std::vector<Job*> due = find_work(workload, context);
    if (!options.dry_run || !options.explained.empty()) do_work(due, context);
    if (!context.halt.stop_requested()) result.extras = copy_extras(workload, context);
  });
  if (options.depfile && !options.dry_run) write_depfile(*options.depfile, workload, context);
}

}  // namespace

RunResult run_batch(const Plan& plan, const RunOptions& options, Progress& progress,
                    const std::stop_token& interruption) {
  const Clock::time_point start = Clock::now();
  Workload workload;
  RunResult result;
  Status unfinished = Status::Planned;
  try {
    execute(plan, options, progress, interruption, workload, result);
  } catch (const Cancelled&) {
    unfinished = Status::Cancelled;
    keep_shard(workload, options.shard);
  } catch (const ModelError& error) {
    result.error = error.what();
  } catch (const std::bad_alloc&) {
    unfinished = Status::Skipped;
    result.error = "the run as a whole is out of memory; a lower --memory-budget or -j leaves more";
  }
  for (Job& job : workload.jobs) {
    for (Task& task : job.tasks) {
      if (task.result.status == Status::Planned) task.result.status = unfinished;
      if (task.has_output()) result.outputs.push_back(std::move(task.result));
    }
  }
  result.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return result;
}

}  // namespace onnxmill
