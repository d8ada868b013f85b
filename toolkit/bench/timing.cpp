#include "bench/timing.h"

#include <benchmark/benchmark.h>

#include <exception>

#include "support/error.h"

namespace onnxmill::bench {
namespace {

class TimeCollector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration) seconds = run.cpu_accumulated_time / static_cast<double>(run.iterations);
    }
  }

  std::optional<double> seconds;
};

}  // namespace

Timing time_trial(const Trial& trial, size_t iterations) {
  Outcome outcome;
  std::exception_ptr failure;
  const auto body = [&](benchmark::State& state) {
    const Timed timed = [&](const std::function<void()>& work) {
      state.ResumeTiming();
      work();
      state.PauseTiming();
    };
    try {
      while (state.KeepRunning()) {
        state.PauseTiming();
        outcome = trial.iterate(timed);
        state.ResumeTiming();
      }
    } catch (...) {
      failure = std::current_exception();
      state.SkipWithError("failed");
    }
  };
  // What is spelled out here cannot be changed by the library's environment variables.
  benchmark::RegisterBenchmark("trial", body)
      ->Iterations(static_cast<benchmark::IterationCount>(iterations))
      ->Repetitions(1)
      ->ReportAggregatesOnly(false);
  TimeCollector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, "all");
  benchmark::ClearRegisteredBenchmarks();
  if (failure) std::rethrow_exception(failure);
  if (!collector.seconds) throw Error("Google Benchmark gave no time; unset its BENCHMARK_* environment variables");
  return {*collector.seconds, std::move(outcome)};
}

}  // namespace onnxmill::bench
