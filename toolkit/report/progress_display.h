#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "report/terminal.h"
#include "support/progress.h"

namespace onnxmill {

/// How far a run has come.
struct ProgressCounts {
  size_t models = 0;
  uint64_t bytes = 0;
  size_t models_done = 0;
  uint64_t bytes_done = 0;
  size_t models_failed = 0;

  /// From 0 to 1. Small models cost by their number and large ones by their bytes, so both count.
  double fraction() const;
  /// "12/40 models, 1 failed, 3.0 models/s, 85.0 MiB/s, 9.3 s left".
  std::string describe(double elapsed_seconds) const;
};

/// A bar that is redrawn on a terminal, or elsewhere a plain line now and then. Thread-safe.
class ProgressDisplay : public Progress {
 public:
  /// With `as_json`, it prints a line for other programs at the start and after each model, and nothing else.
  explicit ProgressDisplay(bool as_json = false) : as_json_(as_json) {}
  ~ProgressDisplay() override { stop(); }

  void start(size_t models, uint64_t bytes);
  void model_started(std::string_view model) override;
  void model_busy(std::string_view model, std::string_view activity) override;
  void model_finished(std::string_view model, uint64_t bytes, bool failed) override;
  /// Writes whole lines above the bar.
  void print(std::string_view lines);
  /// Takes the bar away.
  void stop();

 private:
  struct Running {
    std::string model;
    std::string activity;

    std::string describe() const { return activity.empty() ? model : model + ": " + activity; }
  };

  void tick_until(const std::stop_token& stop);
  void draw();
  void write_json(std::optional<std::string_view> model) const;
  std::string bar(std::string_view status) const;
  void erase_bar();

  bool as_json_;
  Terminal terminal_ = Terminal::err();
  std::mutex mutex_;
  ProgressCounts counts_;
  Clock::time_point start_;
  std::vector<Running> running_;  ///< Oldest first.
  bool shows_bar_ = false;
  std::jthread ticker_;
};

}  // namespace onnxmill
