#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace onnxmill {

using Clock = std::chrono::steady_clock;

/// A stretch of work on one thread. Spans of one thread nest.
struct WorkSpan {
  std::string_view category;  ///< "stage", "pass", "io" or "verify".
  std::string_view name;      ///< Of the stage or the pass; else "load", "write", "commit" and the like.
  std::string_view model;     ///< The input's path.
  Clock::time_point start;
  Clock::time_point end;
};

/// Hears of a run's work as it happens. Calls come from any thread, several at once, and must not throw.
class Progress {
 public:
  virtual ~Progress() = default;

  /// Once, before any work: the models that are not up to date, and the bytes of their files as far as known.
  virtual void run_started(size_t /*models*/, uint64_t /*bytes*/) {}
  virtual void model_started(std::string_view /*model*/) {}
  /// What is being done to a started model, if that can take long, such as "verifying".
  virtual void model_busy(std::string_view /*model*/, std::string_view /*activity*/) {}
  /// Once for each model that `run_started` counted, even one that never started, with its share of those bytes.
  virtual void model_finished(std::string_view /*model*/, uint64_t /*bytes*/, bool /*failed*/) {}
  /// Called on the thread that did the work.
  virtual void span_finished(const WorkSpan& /*span*/) {}
  /// One line for `-v`, such as why an output is redone.
  virtual void explain(std::string_view /*line*/) {}
  /// One line about the run as a whole, such as that its state file cannot be written.
  virtual void warn(std::string_view /*line*/) {}
};

/// Reports its own lifetime as a span. The texts must outlive it.
class ScopedSpan {
 public:
  ScopedSpan(Progress& progress, std::string_view category, std::string_view name, std::string_view model)
      : progress_(progress), span_{category, name, model, Clock::now(), {}} {}
  ScopedSpan(const ScopedSpan&) = delete;
  ScopedSpan& operator=(const ScopedSpan&) = delete;
  ~ScopedSpan() {
    span_.end = Clock::now();
    progress_.span_finished(span_);
  }

  double seconds() const { return std::chrono::duration<double>(Clock::now() - span_.start).count(); }

 private:
  Progress& progress_;
  WorkSpan span_;
};

}  // namespace onnxmill
