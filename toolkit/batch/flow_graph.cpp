#include "batch/flow_graph.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "batch/admission.h"
#include "batch/demand.h"
#include "batch/steps.h"

namespace onnxmill {
namespace {

/// A job on its way through the graph.
struct FlowMessage {
  size_t job = 0;
  std::shared_ptr<Snapshot> snapshot;  ///< Null below a stage that had nothing to do.
  bool is_deferred = false;            ///< It went back to wait for memory, so the stages let it pass.
};

using FlowNode = tbb::flow::function_node<FlowMessage, FlowMessage>;

std::vector<Demand> demands_of(std::span<Job* const> jobs, const RunContext& context) {
  std::vector<Demand> demands;
  for (const Job* job : jobs) demands.push_back(demand_of(*job, job->total_bytes, context));
  return demands;
}

class Flow {
 public:
  Flow(std::span<Job* const> jobs, uint64_t memory_budget, const RunContext& context)
      : jobs_(jobs),
        context_(context),
        admission_(demands_of(jobs, context), memory_budget, context.threads),
        tracks_(jobs.size()) {
    add_node([this](const FlowMessage& message) { return load(message.job); });
    for (size_t stage = 0; const Stage& shape : context.plan.stages()) {
      FlowNode& node = add_node([this, stage](const FlowMessage& message) { return advance(message, stage); });
      tbb::flow::make_edge(nodes_[shape.parent ? *shape.parent + 1 : 0], node);
      ++stage;
    }
  }

  void run() {
    start_admitted();
    graph_.wait_for_all();
  }

 private:
  struct Track {
    bool has_started = false;
    std::atomic<size_t> stages_passed = 0;
  };

  FlowNode& add_node(std::function<FlowMessage(const FlowMessage&)> body) {
    // A thread that waits for a step's own parallel work must not take up another step meanwhile: it may hold the lock
    // of an output, and two runs could then wait for each other.
    return nodes_.emplace_back(graph_, tbb::flow::unlimited, [body = std::move(body)](const FlowMessage& message) {
      return tbb::this_task_arena::isolate([&] { return body(message); });
    });
  }

  void start_admitted() {
    for (const size_t job : admission_.admit()) nodes_.front().try_put({.job = job});
  }

  FlowMessage load(size_t index) {
    Job& job = *jobs_[index];
    auto snapshot = std::make_shared<Snapshot>();
    if (context_.halt.stop_requested()) {
      snapshot->history.failure = halted(context_);
      return {index, std::move(snapshot)};
    }
    if (!std::exchange(tracks_[index].has_started, true)) context_.progress.model_started(job.input.path.native());
    *snapshot = load_step(job, context_);

    // Only now are its side files certain.
    const auto& original = snapshot->history.original;
    const bool was_misjudged = original && original->figures.bytes != job.total_bytes;
    if (was_misjudged && !admission_.revise(index, demand_of(job, original->figures.bytes, context_)))
      return {.job = index, .is_deferred = true};
    return {index, std::move(snapshot)};
  }

  FlowMessage advance(const FlowMessage& message, size_t stage) {
    if (message.is_deferred) return message;
    Job& job = *jobs_[message.job];
    FlowMessage next{.job = message.job};
    if (job.tasks[stage].must_run)
      next.snapshot = std::make_shared<Snapshot>(stage_step(job, stage, *message.snapshot, context_));
    if (++tracks_[message.job].stages_passed == job.tasks.size()) finish(message.job);
    return next;
  }

  void finish(size_t index) {
    const Job& job = *jobs_[index];
    const bool has_failed =
        std::ranges::any_of(job.tasks, [](const Task& task) { return task.result.status == Status::Failed; });
    context_.progress.model_finished(job.input.path.native(), job.total_bytes, has_failed);
    admission_.finish(index);
    start_admitted();
  }

  std::span<Job* const> jobs_;
  const RunContext& context_;
  Admission admission_;
  std::vector<Track> tracks_;
  tbb::flow::graph graph_;
  std::deque<FlowNode> nodes_;  ///< The one that loads, then those of the stages.
};

}  // namespace

void run_jobs(std::span<Job* const> jobs, uint64_t memory_budget, const RunContext& context) {
  Flow(jobs, memory_budget, context).run();
}

}  // namespace onnxmill
