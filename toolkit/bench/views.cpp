#include "bench/views.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "report/table.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill::bench {
namespace {

constexpr auto kRight = Table::Align::Right;

std::string count_or_blank(const std::optional<uint64_t>& count) { return count ? format_count(*count) : ""; }

Table::Cell complexity_cell(std::optional<double> exponent) {
  constexpr double kSuspicious = 1.35;  // n log n and the caches together stay below this.
  if (!exponent) return {};
  return {fmt::format("n^{:.2f}", *exponent), *exponent > kSuspicious ? Colour::Yellow : Colour::Plain};
}

std::vector<Table::Cell> result_row(std::string name, std::span<const Benchmark* const> benchmarks) {
  double seconds = 0;
  Figures sum;
  for (const Benchmark* benchmark : benchmarks) {
    const Figures& figures = benchmark->figures;
    seconds += benchmark->typical_seconds();
    sum.nodes_in += figures.nodes_in;
    sum.bytes_in += figures.bytes_in;
    if (figures.nodes_out) sum.nodes_out = sum.nodes_out.value_or(0) + *figures.nodes_out;
    if (figures.changes) sum.changes = sum.changes.value_or(0) + *figures.changes;
  }
  const auto rate = [&](uint64_t amount) { return static_cast<uint64_t>(static_cast<double>(amount) / seconds); };
  return {{std::move(name)},
          {format_time(seconds)},
          {format_count(rate(sum.nodes_in))},
          {format_size(rate(sum.bytes_in))},
          {format_count(sum.nodes_in)},
          {count_or_blank(sum.nodes_out)},
          {count_or_blank(sum.changes)}};
}

std::string format_change(double ratio) { return fmt::format("{:+.1f}%", (ratio - 1) * 100); }

Table::Cell verdict_cell(const Difference& difference) {
  if (!difference.time) return {difference.remark, difference.is_new_failure ? Colour::Red : Colour::Yellow};
  const Trend trend = difference.time->trend;
  std::vector<std::string_view> words;
  if (trend != Trend::Same)
    words.emplace_back(trend == Trend::Slower ? "SLOWER" : trend == Trend::Faster ? "faster" : "unclear");
  if (difference.nodes && difference.nodes->now != difference.nodes->base) {
    words.emplace_back(difference.has_more_nodes() ? "MORE NODES" : "fewer nodes");
  }
  const Colour calm = trend == Trend::Unclear ? Colour::Yellow : Colour::Green;
  return {fmt::to_string(fmt::join(words, ", ")), difference.is_regression() ? Colour::Red : calm};
}

std::vector<Table::Cell> difference_row(const Difference& difference, std::string_view indent = "") {
  std::vector<Table::Cell> row(7);
  row.front().text = std::string(indent) + difference.name;
  if (const auto& time = difference.time) {
    row[1].text = format_time(time->base_seconds);
    row[2].text = format_time(time->base_seconds * time->ratio);
    row[3].text = format_change(time->ratio);
    if (time->trend != Trend::Same)
      row[4].text = time->p_value < 0.001 ? "<0.001" : fmt::format("{:.3f}", time->p_value);
  }
  if (const auto& nodes = difference.nodes) {
    row[5].text = (nodes->base == nodes->now ? "" : format_count(nodes->base) + " -> ") + format_count(nodes->now);
  }
  row.back() = verdict_cell(difference);
  return row;
}

void add_subject(Table& table, const SubjectDifference& subject, bool verbose) {
  const auto is_like_first = [&](const Difference& input) { return input.remark == subject.inputs.front().remark; };
  if (!subject.total.time && !verbose && !subject.is_regression() &&
      std::ranges::all_of(subject.inputs, is_like_first)) {
    table.add_row(difference_row({.name = subject.total.name, .remark = subject.inputs.front().remark}));
    return;
  }
  table.add_row(difference_row(subject.total));
  for (const Difference& input : subject.inputs) {
    if (verbose || input.is_regression() || !input.time) table.add_row(difference_row(input, "  "));
  }
}

/// Such as "pass/fuse_pad: slower by 31.0%", for the total or else for the worst input.
std::string complaint(const SubjectDifference& subject) {
  std::vector<std::string> faults;
  const auto slowdown = [](const Difference& input) { return input.is_slower() ? input.time->ratio : 0; };
  const auto worst = std::ranges::max_element(subject.inputs, {}, slowdown);
  if (subject.total.is_slower()) {
    faults.push_back(fmt::format("{} time", format_change(subject.total.time->ratio)));
  } else if (worst != subject.inputs.end() && worst->is_slower()) {
    faults.push_back(fmt::format("{} time on {}", format_change(worst->time->ratio),
                                 worst->name.substr(subject.total.name.size() + 1)));
  }
  if (std::ranges::any_of(subject.inputs, &Difference::has_more_nodes)) faults.emplace_back("more nodes");
  if (std::ranges::any_of(subject.inputs, &Difference::is_new_failure)) faults.emplace_back("fails");
  return printable(fmt::format("{}: {}", subject.total.name, fmt::join(faults, ", ")));
}

std::string conclusion(const Comparison& comparison, const Terminal& terminal) {
  size_t compared = 0;
  size_t left_out = 0;
  std::string regressions;
  const auto judge = [&](const SubjectDifference& subject) {
    for (const Difference& input : subject.inputs) ++(input.time ? compared : left_out);
    if (subject.is_regression())
      regressions += fmt::format("{} {}\n", terminal.paint("regression:", Colour::Red), complaint(subject));
  };
  std::ranges::for_each(comparison.subjects, judge);
  judge({.total = comparison.overall});

  std::string text = fmt::format("Compared {}", format_count(compared, "benchmark"));
  if (left_out > 0) text += fmt::format(", and left out {}", format_count(left_out));
  text += fmt::format(". The machine itself took {} time, which is taken out of the new times.\n",
                      format_change(comparison.machine_ratio));
  if (!comparison.judges_times) {
    text += fmt::format("Times are not judged: that takes {} repetitions in each run.\n", kRepetitionsToJudge);
  }
  return text + (regressions.empty() ? terminal.paint("No regression.", Colour::Green) + '\n' : regressions);
}

}  // namespace

std::string format_time(double seconds) {
  double amount = seconds * 1e9;
  for (const std::string_view unit : {"ns", "us", "ms"}) {
    if (amount < 999.5) return fmt::format("{:.{}f} {}", amount, amount < 9.995 ? 2 : amount < 99.95 ? 1 : 0, unit);
    amount /= 1000;
  }
  return fmt::format("{:.2f} s", amount);
}

std::string results_table(const Results& results, bool verbose, const Terminal& terminal) {
  Table table({{"benchmark"},
               {"CPU time", kRight},
               {"nodes/s", kRight},
               {"bytes/s", kRight},
               {"nodes in", kRight},
               {"nodes out", kRight},
               {"changes", kRight},
               {"complexity"}});
  for (const Subject& subject : subjects_of(results)) {
    std::vector<Table::Cell> row = result_row(subject.name, subject.benchmarks);
    if (results.is_generated) row.push_back(complexity_cell(fitted_exponent(subject)));
    table.add_row(std::move(row));
    if (!verbose) continue;
    for (const Benchmark* benchmark : subject.benchmarks) {
      table.add_row(result_row("  " + benchmark->name.text(), {&benchmark, 1}));
    }
  }
  return table.render(terminal);
}

std::string failure_lines(const Results& results, const Terminal& terminal) {
  std::string text;
  std::set<std::pair<std::string_view, std::string_view>> told;
  for (const Benchmark& benchmark : results.benchmarks) {
    if (benchmark.failed() && (results.is_generated || told.emplace(benchmark.name.input, benchmark.error).second)) {
      text += terminal.error_line(fmt::format("{}: {}", benchmark.name.text(), benchmark.error));
    }
  }
  return text;
}

std::string comparison_table(const Comparison& comparison, bool verbose, const Terminal& terminal) {
  Table table({{"benchmark"},
               {"base", kRight},
               {"new", kRight},
               {"change", kRight},
               {"p", kRight},
               {"nodes out", kRight},
               {"verdict"}});
  for (const SubjectDifference& subject : comparison.subjects) add_subject(table, subject, verbose);
  if (comparison.overall.time) table.add_row(difference_row(comparison.overall));
  return table.render(terminal) + '\n' + conclusion(comparison, terminal);
}

}  // namespace onnxmill::bench
