#include "bench/views.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "bench/statistics.h"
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

double total_seconds(std::span<const Benchmark* const> benchmarks) {
  double seconds = 0;
  for (const Benchmark* benchmark : benchmarks) seconds += benchmark->typical_seconds();
  return seconds;
}

std::vector<Table::Cell> result_row(std::string name, std::span<const Benchmark* const> benchmarks) {
  const double seconds = total_seconds(benchmarks);
  const Figures sum = total_figures(benchmarks);
  const auto rate = [&](uint64_t amount) { return static_cast<uint64_t>(static_cast<double>(amount) / seconds); };
  return {{std::move(name)},
          {format_time(seconds)},
          {format_count(rate(sum.nodes_in))},
          {format_size(rate(sum.bytes_in))},
          {format_count(sum.nodes_in)},
          {count_or_blank(sum.nodes_out)},
          {count_or_blank(sum.changes)}};
}

std::vector<Table::Cell> inference_row(std::string name, std::span<const Benchmark* const> benchmarks) {
  const Figures sum = total_figures(benchmarks);
  const auto bytes = sum.bytes_out.value_or(0);
  return {{std::move(name)},
          {format_time(total_seconds(benchmarks))},
          {format_ratio(trimmed_geometric_mean(relative_latencies(benchmarks)))},
          {format_size(bytes)},
          {format_ratio(static_cast<double>(bytes) / static_cast<double>(sum.bytes_in))},
          {largest_error(sum).transform(format_error).value_or("")}};
}

/// A row that has a name, and a text in one other column.
std::vector<Table::Cell> detail_row(std::string name, size_t column, std::string text) {
  std::vector<Table::Cell> row(column + 1);
  row.front().text = std::move(name);
  row.back().text = std::move(text);
  return row;
}

std::string tool_table(std::span<const Subject> subjects, bool is_generated, bool verbose, const Terminal& terminal) {
  Table table({{"benchmark"},
               {"CPU time", kRight},
               {"nodes/s", kRight},
               {"bytes/s", kRight},
               {"nodes in", kRight},
               {"nodes out", kRight},
               {"changes", kRight},
               {"complexity"}});
  for (const Subject& subject : subjects) {
    std::vector<Table::Cell> row = result_row(subject.name, subject.benchmarks);
    const size_t changes_column = row.size() - 1;
    if (is_generated) row.push_back(complexity_cell(fitted_exponent(subject)));
    table.add_row(std::move(row));
    if (!verbose) continue;
    for (const auto& [pattern, count] : total_figures(subject.benchmarks).patterns)
      table.add_row(detail_row("  pattern " + pattern, changes_column, format_count(count)));
    for (const Benchmark* benchmark : subject.benchmarks) {
      table.add_row(result_row("  " + benchmark->name.text(), {&benchmark, 1}));
    }
  }
  return table.render(terminal);
}

std::string inference_table(std::span<const Subject> subjects, bool verbose, const Terminal& terminal) {
  Table table({{"benchmark"},
               {"latency", kRight},
               {"of original", kRight},
               {"size", kRight},
               {"of original", kRight},
               {"error", kRight}});
  for (const Subject& subject : subjects) {
    table.add_row(inference_row(subject.name, subject.benchmarks));
    for (const Benchmark* benchmark : subject.benchmarks) {
      std::vector<Table::Cell> row = inference_row("  " + benchmark->name.text(), {&benchmark, 1});
      const size_t error_column = row.size() - 1;
      table.add_row(std::move(row));
      if (!verbose) continue;
      for (const auto& [output, error] : benchmark->figures.errors)
        table.add_row(detail_row("    output " + output, error_column, format_error(error)));
    }
  }
  return table.render(terminal);
}

std::string format_change(double ratio) { return fmt::format("{:+.1f}%", (ratio - 1) * 100); }

/// One text if the two are alike.
std::string before_and_after(const std::string& before, const std::string& after) {
  return before == after ? after : before + " -> " + after;
}

std::string format_counts(const CountChange& change) {
  return before_and_after(format_count(change.base), format_count(change.now));
}

Table::Cell verdict_cell(const Difference& difference) {
  if (!difference.time) return {difference.remark, difference.is_new_failure ? Colour::Red : Colour::Yellow};
  std::vector<std::string_view> words;
  const auto describe = [&](Trend trend, std::string_view worse, std::string_view better) {
    if (trend != Trend::Same)
      words.push_back(trend == Trend::Worse ? worse : trend == Trend::Better ? better : "unclear");
  };
  describe(difference.time->trend, "SLOWER", "faster");
  if (difference.nodes && difference.nodes->now != difference.nodes->base) {
    words.emplace_back(difference.has_more_nodes() ? "MORE NODES" : "fewer nodes");
  }
  describe(difference.size_trend(), "LARGER", "smaller");
  describe(difference.error_trend(), "MORE ERROR", "less error");
  const Colour calm = difference.time->trend == Trend::Unclear ? Colour::Yellow : Colour::Green;
  return {fmt::to_string(fmt::join(words, ", ")), difference.is_regression() ? Colour::Red : calm};
}

enum Column : uint8_t { kName, kBase, kNew, kChange, kChance, kNodes, kSize, kError, kVerdict, kColumnCount };

std::vector<Table::Cell> difference_row(const Difference& difference, std::string_view indent = "") {
  std::vector<Table::Cell> row(kColumnCount);
  row[kName].text = std::string(indent) + difference.name;
  if (const auto& time = difference.time) {
    row[kBase].text = format_time(time->base_seconds);
    row[kNew].text = format_time(time->base_seconds * time->ratio);
    row[kChange].text = format_change(time->ratio);
    if (time->trend != Trend::Same)
      row[kChance].text = time->p_value < 0.001 ? "<0.001" : fmt::format("{:.3f}", time->p_value);
  }
  row[kNodes].text = difference.nodes.transform(format_counts).value_or("");
  if (const auto& bytes = difference.bytes)
    row[kSize].text = before_and_after(format_size(bytes->base), format_size(bytes->now));
  row[kVerdict] = verdict_cell(difference);
  return row;
}

void add_input(Table& table, const Difference& input, bool verbose) {
  table.add_row(difference_row(input, "  "));
  for (const auto& [output, error] : input.errors) {
    if (!verbose && error.trend == Trend::Same) continue;
    table.add_row(detail_row("    output " + output, kError,
                             before_and_after(format_error(error.base), format_error(error.now))));
  }
}

/// Unless `verbose`, only those that have begun or ceased to fire.
void add_patterns(Table& table, const SubjectDifference& subject, bool verbose) {
  for (const auto& [pattern, count] : subject.patterns) {
    if (verbose || count.base == 0 || count.now == 0)
      table.add_row(detail_row("  pattern " + pattern, kVerdict, "changes: " + format_counts(count)));
  }
}

void add_subject(Table& table, const SubjectDifference& subject, bool verbose) {
  const auto is_like_first = [&](const Difference& input) { return input.remark == subject.inputs.front().remark; };
  const bool is_left_out =
      !subject.total.time && !verbose && !subject.is_regression() && std::ranges::all_of(subject.inputs, is_like_first);
  table.add_row(difference_row(
      is_left_out ? Difference{.name = subject.total.name, .remark = subject.inputs.front().remark} : subject.total));
  add_patterns(table, subject, verbose);
  if (is_left_out) return;
  for (const Difference& input : subject.inputs) {
    if (verbose || input.is_regression() || input.error_trend() != Trend::Same || !input.time)
      add_input(table, input, verbose);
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
  if (std::ranges::any_of(subject.inputs, &Difference::is_larger)) faults.emplace_back("larger");
  if (std::ranges::any_of(subject.inputs, &Difference::has_more_error)) faults.emplace_back("more error");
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

  std::string text;
  for (const std::string& difference : comparison.pipeline_differences)
    text += fmt::format("{} {}.\n", terminal.paint("The pipelines differ:", Colour::Yellow), printable(difference));
  text += fmt::format("Compared {}", format_count(compared, "benchmark"));
  if (left_out > 0) text += fmt::format(", and left out {}", format_count(left_out));
  if (const auto& ratio = comparison.machine_ratio)
    text +=
        fmt::format(". The machine itself took {} time, which is taken out of the new times", format_change(*ratio));
  text += ".\n";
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

std::string format_ratio(double ratio) { return fmt::format("{:.2f}x", ratio); }

std::string format_error(double error) { return fmt::format("{:.2g}", error); }

std::string results_table(const Results& results, bool verbose, const Terminal& terminal) {
  std::vector<Subject> subjects = subjects_of(results);
  const std::span of_models = std::ranges::stable_partition(subjects, std::not_fn(&Subject::is_inference));
  const std::span of_tool = std::span(subjects).first(subjects.size() - of_models.size());
  std::vector<std::string> tables;
  if (!of_tool.empty()) tables.push_back(tool_table(of_tool, results.is_generated, verbose, terminal));
  if (!of_models.empty()) tables.push_back(inference_table(of_models, verbose, terminal));
  return fmt::to_string(fmt::join(tables, "\n"));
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
               {"size", kRight},
               {"error", kRight},
               {"verdict"}});
  for (const SubjectDifference& subject : comparison.subjects) add_subject(table, subject, verbose);
  if (comparison.overall.time) table.add_row(difference_row(comparison.overall));
  return table.render(terminal) + '\n' + conclusion(comparison, terminal);
}

}  // namespace onnxmill::bench
