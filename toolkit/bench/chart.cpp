#include "bench/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bench/comparison.h"
#include "bench/statistics.h"
#include "bench/views.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::bench {
namespace {

constexpr int kPanelWidth = 340;
constexpr int kPanelHeight = 170;
constexpr double kPlotLeft = 62;
constexpr double kPlotRight = kPanelWidth - 22;
constexpr double kPlotTop = 36;
constexpr double kPlotBottom = kPanelHeight - 30;

constexpr std::string_view kTitle = "Benchmarks, run by run";
constexpr std::string_view kLegend =
    "Lower is better. Times are per node, and scaled to the first run's machine; latency is relative to the original "
    "model's. "
    "Bars span the middle half of the repetitions. "
    "A red diamond is a regression from the run before.";
constexpr std::string_view kStyle = R"(
text { font: 11px system-ui, sans-serif; fill: #5c6775 }
.heading { font-size: 20px; font-weight: 600; fill: #1b2129 }
.subject { font-size: 12px; font-weight: 600; fill: #1b2129 }
.card { fill: #fff; stroke: #dde2e8 }
.grid { stroke: #dde2e8 }
.line { fill: none; stroke: #2563c9; stroke-width: 1.5 }
.spread { stroke: #b9cdef; stroke-width: 5 }
.run { fill: #2563c9 }
.regression { fill: #b92525 }
)";

/// One figure of one subject in one run.
struct Mark {
  size_t run;
  double low;
  double middle;
  double high;
  bool is_regression;
};

struct Panel {
  std::string title;
  std::string (*format)(double);
  std::string_view unit;  ///< Follows the figure in a tooltip.
  std::vector<Mark> marks;
};

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  }
  return safe;
}

/// Whether the subject, or any of its inputs, has that fault in the comparison.
bool shows(const Comparison& comparison, const Subject& subject, bool (Difference::*fault)() const) {
  return std::ranges::any_of(comparison.subjects, [&](const SubjectDifference& each) {
    return each.total.name == subject.name && ((each.total.*fault)() || std::ranges::any_of(each.inputs, fault));
  });
}

class PanelMaker {
 public:
  /// `comparison` is with the run before.
  void add_run(const Results& results, const Comparison& comparison) {
    if (!unit_) unit_ = results.typical_calibration();
    for (const Subject& subject : subjects_of(results)) {
      subject.is_inference() ? add_inference(subject, comparison) : add_time(subject, comparison);
    }
    ++run_;
  }

  std::vector<Panel> panels;

 private:
  void add_time(const Subject& subject, const Comparison& comparison) {
    const auto nodes = static_cast<double>(total_figures(subject.benchmarks).nodes_in);
    std::vector<double> times = calibrated_totals(subject.benchmarks);
    for (double& time : times) time *= unit_.value_or(1) / std::max(nodes, 1.0);
    add({subject.name, format_time, " per node"}, times, shows(comparison, subject, &Difference::is_regression));
  }

  void add_inference(const Subject& subject, const Comparison& comparison) {
    const Figures sum = total_figures(subject.benchmarks);
    add({subject.name + ": latency", format_ratio, " the original's"}, relative_latencies(subject.benchmarks),
        shows(comparison, subject, &Difference::is_slower));
    const auto size = [](double bytes) { return format_size(static_cast<uint64_t>(bytes)); };
    add({subject.name + ": size", size}, {static_cast<double>(sum.bytes_out.value_or(0))},
        shows(comparison, subject, &Difference::is_larger));
    if (const auto error = largest_error(sum)) {
      add({subject.name + ": error", format_error}, {*error}, shows(comparison, subject, &Difference::has_more_error));
    }
  }

  /// `values` are those of the repetitions, or else the one that they all have.
  void add(Panel blank, std::vector<double> values, bool is_regression) {
    auto panel = std::ranges::find(panels, blank.title, &Panel::title);
    if (panel == panels.end()) panel = panels.insert(panel, std::move(blank));
    std::ranges::sort(values);
    const size_t quarter = values.size() / 4;
    const double middle = values.size() == 1 ? values.front() : trimmed_geometric_mean(values);
    panel->marks.push_back({run_, values[quarter], middle, values[values.size() - 1 - quarter], is_regression});
  }

  size_t run_ = 0;
  std::optional<double> unit_;  ///< The seconds that a calibration stands for.
};

std::vector<Panel> panels_of(std::span<const Results> runs, double threshold) {
  PanelMaker maker;
  for (size_t run = 0; run < runs.size(); ++run)
    maker.add_run(with_pooled_calibration(runs[run], [](const BenchmarkName&) { return true; }),
                  run > 0 ? compare(runs[run - 1], runs[run], threshold) : Comparison());
  return std::move(maker.panels);
}

/// A number with a round half, not far above `value`.
double axis_top(double value) {
  if (value <= 0) return 1;
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0}) {
    if (factor * power >= 1.05 * value) return factor * power;
  }
  return 12 * power;
}

class PanelPainter {
 public:
  PanelPainter(const Panel& panel, std::span<const Results> runs)
      : panel_(panel), runs_(runs), top_(axis_top(std::ranges::max(panel.marks, {}, &Mark::high).high)) {}

  std::string paint() const {
    return fmt::format(R"(<rect class="card" x="4.5" y="4.5" width="{}" height="{}" rx="6"/>)", kPanelWidth - 9,
                       kPanelHeight - 9) +
           heading() + axes() + marks();
  }

 private:
  double x(size_t run) const {
    constexpr double kInset = 8;
    const double share = runs_.size() == 1 ? 0.5 : static_cast<double>(run) / static_cast<double>(runs_.size() - 1);
    return std::lerp(kPlotLeft + kInset, kPlotRight - kInset, share);
  }
  double y(double value) const { return std::lerp(kPlotBottom, kPlotTop, value / top_); }

  std::string heading() const {
    const auto [first, last] = std::pair(panel_.marks.front().middle, panel_.marks.back().middle);
    const std::string change = first > 0 ? fmt::format("{:+}%", std::llround(((last / first) - 1) * 100)) : "";
    return fmt::format(
        R"(<text class="subject" x="14" y="22">{}</text><text x="{}" y="22" text-anchor="end">{}</text>)",
        escaped(panel_.title), kPanelWidth - 12, change);
  }

  std::string axes() const {
    std::string svg;
    for (const double level : {0.0, top_ / 2, top_}) {
      svg += fmt::format(R"(<path class="grid" d="M{0} {1}H{2}"/><text x="{3}" y="{4}" text-anchor="end">{5}</text>)",
                         kPlotLeft, y(level), kPlotRight, kPlotLeft - 5, y(level) + 4,
                         level == 0 ? "0" : panel_.format(level));
    }
    const auto label = [&](const Results& run, double at, std::string_view anchor) {
      svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="{}">{}</text>)", at, kPlotBottom + 16, anchor,
                         escaped(tail_that_fits(printable(run.label), 18)));
    };
    label(runs_.front(), kPlotLeft, "start");
    if (runs_.size() > 1) label(runs_.back(), kPlotRight, "end");
    return svg;
  }

  /// The line breaks where a run lacks the subject.
  std::string marks() const {
    std::string spreads;
    std::string line;
    std::string dots;
    size_t next_run = SIZE_MAX;
    for (const Mark& mark : panel_.marks) {
      const double across = x(mark.run);
      const double down = y(mark.middle);
      spreads += fmt::format("M{:.1f} {:.1f}V{:.1f}", across, y(mark.low), y(mark.high));
      line +=
          fmt::format("{}{:.1f} {:.1f}", std::exchange(next_run, mark.run + 1) == mark.run ? 'L' : 'M', across, down);
      const std::string tip = fmt::format("<title>{}: {}{}</title>", escaped(runs_[mark.run].label),
                                          panel_.format(mark.middle), panel_.unit);
      dots += mark.is_regression ? fmt::format(R"(<path class="regression" d="M{:.1f} {:.1f}l6 6-6 6-6-6z">{}</path>)",
                                               across, down - 6, tip)
                                 : fmt::format(R"(<circle class="run" cx="{:.1f}" cy="{:.1f}" r="2.5">{}</circle>)",
                                               across, down, tip);
    }
    return fmt::format(R"(<path class="spread" d="{}"/><path class="line" d="{}"/>{})", spreads, line, dots);
  }

  const Panel& panel_;
  std::span<const Results> runs_;
  double top_;
};

}  // namespace

std::string chart_svg(std::span<const Results> runs, double threshold) {
  constexpr size_t kColumns = 4;
  constexpr size_t kHeader = 64;
  const std::vector<Panel> panels = panels_of(runs, threshold);
  std::string body;
  for (size_t i = 0; i < panels.size(); ++i) {
    body += fmt::format("<g transform=\"translate({} {})\">{}</g>\n", i % kColumns * kPanelWidth,
                        kHeader + (i / kColumns * kPanelHeight), PanelPainter(panels[i], runs).paint());
  }
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}">
<title>{2}</title><style>{3}</style><rect width="100%" height="100%" fill="#f6f7f9"/>
<text class="heading" x="8" y="30">{2}</text><text x="8" y="50">{4}</text>
{5}</svg>
)",
                     kColumns * kPanelWidth, kHeader + ((panels.size() + kColumns - 1) / kColumns * kPanelHeight),
                     kTitle, kStyle, kLegend, body);
}

std::string chart_html(std::span<const Results> runs, double threshold) {
  std::string body;
  for (const Panel& panel : panels_of(runs, threshold)) {
    body += fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\">{}</svg>\n", kPanelWidth, kPanelHeight,
                        PanelPainter(panel, runs).paint());
  }
  std::string list;
  for (const Results& run : runs) {
    list += fmt::format("<li><b>{}</b> {}</li>\n", escaped(run.label),
                        escaped(fmt::format("{} {} {}", run.date, run.tool_version, run.processor)));
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{0}</title>
<style>{1}body {{ margin: 1.5rem; background: #f6f7f9; color: #1b2129; font: 14px/1.45 system-ui, sans-serif }}
main {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(min({2}px, 100%), 1fr)) }}
</style>
<h1>{0}</h1><p>{3}</p>
<main>
{4}</main>
<h2>Runs</h2><ol>
{5}</ol></html>
)",
                     kTitle, kStyle, kPanelWidth, kLegend, body, list);
}

}  // namespace onnxmill::bench
