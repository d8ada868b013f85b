#include "report/progress_display.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <utility>

#include "report/json_writer.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

using namespace std::chrono_literals;

constexpr auto kBarInterval = 100ms;
constexpr auto kLineInterval = 5000ms;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

double ProgressCounts::fraction() const {
  constexpr double kBytesPerModel = 1 << 20U;  // About what can be copied in the time that a small model takes.
  const auto work = [](size_t count, uint64_t size) {
    return (static_cast<double>(count) * kBytesPerModel) + static_cast<double>(size);
  };
  return models == 0 ? 1 : std::min(1.0, work(models_done, bytes_done) / work(models, bytes));
}

std::string ProgressCounts::describe(double elapsed_seconds) const {
  std::string text = fmt::format("{}/{}", format_count(models_done), format_count(models, "model"));
  if (models_failed > 0) text += fmt::format(", {} failed", format_count(models_failed));
  if (models_done == 0 || elapsed_seconds <= 0) return fmt::format("{}, {} to do", text, format_size(bytes));
  return fmt::format("{}, {:.1f} models/s, {}/s, {} left", text, static_cast<double>(models_done) / elapsed_seconds,
                     format_size(static_cast<uint64_t>(static_cast<double>(bytes_done) / elapsed_seconds)),
                     format_duration(elapsed_seconds * (1 - fraction()) / fraction()));
}

void ProgressDisplay::start(size_t models, uint64_t bytes) {
  if (models == 0) return;
  const std::scoped_lock lock(mutex_);
  counts_ = {.models = models, .bytes = bytes};
  if (as_json_) {
    write_json(std::nullopt);
    return;
  }
  start_ = Clock::now();
  draw();
  ticker_ = std::jthread([this](const std::stop_token& stop) { tick_until(stop); });
}

void ProgressDisplay::model_started(std::string_view model) {
  const std::scoped_lock lock(mutex_);
  running_.push_back({std::string(model)});
}

void ProgressDisplay::model_busy(std::string_view model, std::string_view activity) {
  const std::scoped_lock lock(mutex_);
  for (Running& running : running_) {
    if (running.model == model) running.activity = activity;
  }
}

void ProgressDisplay::model_finished(std::string_view model, uint64_t bytes, bool failed) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(running_, [&](const Running& running) { return running.model == model; });
  ++counts_.models_done;
  counts_.bytes_done += bytes;
  if (failed) ++counts_.models_failed;
  if (as_json_) write_json(model);
}

void ProgressDisplay::print(std::string_view lines) {
  const std::scoped_lock lock(mutex_);
  erase_bar();
  terminal_.write(lines);
}

void ProgressDisplay::stop() {
  ticker_ = {};
  const std::scoped_lock lock(mutex_);
  erase_bar();
}

void ProgressDisplay::tick_until(const std::stop_token& stop) {
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  const auto interval = terminal_.is_rich() ? kBarInterval : kLineInterval;
  while (!timer.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) draw();
}

void ProgressDisplay::draw() {
  const std::string status = counts_.describe(std::chrono::duration<double>(Clock::now() - start_).count());
  shows_bar_ = terminal_.is_rich();
  if (shows_bar_) {
    terminal_.write(fmt::format("{}{}", kEraseLine, bar(status)));
  } else {
    const bool is_busy = !running_.empty() && !running_.front().activity.empty();
    terminal_.write(fmt::format("[{:3}%] {}{}\n", static_cast<int>(100 * counts_.fraction()), status,
                                is_busy ? "; " + printable(running_.front().describe()) : ""));
  }
}

void ProgressDisplay::write_json(std::optional<std::string_view> model) const {
  JsonWriter json(/*spread_depth=*/0);
  json.begin_object().field("version", 1).field("done", counts_.models_done).field("total", counts_.models);
  json.field("failed", counts_.models_failed).field("model", model);
  terminal_.write(json.end().take());
}

std::string ProgressDisplay::bar(std::string_view status) const {
  // A line that reached the last column would wrap, and could not be erased.
  const size_t room = terminal_.columns().value_or(80) - 1;
  const size_t cells = std::min<size_t>(room / 6, 24);
  const auto filled = static_cast<size_t>(counts_.fraction() * static_cast<double>(cells));
  std::string line = fmt::format("[{:{}}] {}", std::string(filled, '='), cells, status).substr(0, room);
  constexpr std::string_view kGap = "  ";
  if (running_.empty() || line.size() + kGap.size() >= room) return line;
  const std::string name = tail_that_fits(printable(running_.front().describe()), room - line.size() - kGap.size());
  return fmt::format("{}{}{}", line, kGap, terminal_.paint(name, Colour::Dim));
}

void ProgressDisplay::erase_bar() {
  if (std::exchange(shows_bar_, false)) terminal_.write(kEraseLine);
}

}  // namespace onnxmill
