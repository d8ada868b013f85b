#include "support/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace onnxmill {

// Each loop has an isolated context. A bound one is cancelled when other work fails, and the loop would then return
// as if it were complete.

void for_each_index(size_t count, const std::function<void(size_t)>& visit) {
  if (count == 1) return visit(0);
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::parallel_for(size_t{0}, count, visit, context);
}

void run_in_order(size_t in_flight, const std::function<PreparingStep()>& next) {
  if (in_flight <= 1 || tbb::this_task_arena::max_concurrency() == 1) {
    while (const PreparingStep prepare = next()) prepare()();
    return;
  }
  // Only slots travel, since a pipeline that fails does not destroy all that is in it.
  std::vector<std::pair<PreparingStep, FinishingStep>> steps(in_flight);
  size_t begun = 0;
  const auto hand_out = [&](tbb::flow_control& flow) {
    const size_t slot = begun++ % steps.size();
    steps[slot].first = next();
    if (!steps[slot].first) flow.stop();
    return slot;
  };
  const auto begin = [&](size_t slot) {
    steps[slot].second = std::exchange(steps[slot].first, nullptr)();
    return slot;
  };
  const auto finish = [&](size_t slot) { std::exchange(steps[slot].second, nullptr)(); };
  tbb::task_group_context context(tbb::task_group_context::isolated);
  tbb::parallel_pipeline(steps.size(),
                         tbb::make_filter<void, size_t>(tbb::filter_mode::serial_in_order, hand_out) &
                             tbb::make_filter<size_t, size_t>(tbb::filter_mode::parallel, begin) &
                             tbb::make_filter<size_t, void>(tbb::filter_mode::serial_in_order, finish),
                         context);
}

size_t available_cores() { return static_cast<size_t>(tbb::info::default_concurrency()); }

size_t thread_limit() { return std::max<size_t>(256, available_cores()); }

void with_threads(size_t count, const std::function<void()>& work) {
  constexpr size_t kStackBytes = size_t{8} << 20U;  // The main thread's, so that no model depends on who takes it.
  const tbb::global_control stacks(tbb::global_control::thread_stack_size, kStackBytes);
  // Without this, TBB starts no more threads than there are cores.
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, count);
  tbb::task_arena(static_cast<int>(count)).execute(work);
}

}  // namespace onnxmill
