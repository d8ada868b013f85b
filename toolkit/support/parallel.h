// Parallel loops behind a light header. They use the threads of the caller's arena, and pass on what a step throws.
#pragma once

#include <cstddef>
#include <functional>

namespace onnxmill {

/// Calls `visit` for 0 to `count` - 1, in parallel.
void for_each_index(size_t count, const std::function<void(size_t)>& visit);

using FinishingStep = std::function<void()>;
using PreparingStep = std::function<FinishingStep()>;

/// Calls `next` until it gives null, the steps that it gives in parallel, and the steps that those give one at a time
/// and in order. At most `in_flight` have been begun and not finished.
void run_in_order(size_t in_flight, const std::function<PreparingStep()>& next);

/// The cores that this process may use.
size_t available_cores();

/// The most threads that `with_threads` can give.
size_t thread_limit();

/// Runs `work` so that all the parallel work within it shares exactly this many threads, however many cores there are.
void with_threads(size_t count, const std::function<void()>& work);

}  // namespace onnxmill
