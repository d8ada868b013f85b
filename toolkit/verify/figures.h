// The figures of an output that reports show, and the limits that can be set on them.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "passes/effects.h"
#include "runtime/datum.h"
#include "verify/verdict.h"

namespace onnxmill::verify {

/// Gathers the figures of one output, run after run.
class FigureMeter {
 public:
  /// With `holds_scores`, its last axis is read as classes, for top-1 agreement and KL divergence.
  FigureMeter(std::string name, bool holds_scores)
      : holds_scores_(holds_scores), figures_{.name = std::move(name), .relative_error = 0} {}

  /// `least_signal` is as in `Criteria`. Values of different forms are left out.
  void add(const runtime::Datum& expected, const runtime::Datum& actual, double least_signal);
  void add_noise(double noise);
  void note_difference() { figures_.matches = false; }

  const OutputFigures& figures() const { return figures_; }
  /// Whether the original gave NaN, and nothing else.
  bool saw_only_nan() const { return saw_nan_ && !saw_other_; }

 private:
  void add_errors(std::span<const double> want, std::span<const double> got, double least_signal);
  void add_scores(std::span<const double> want, std::span<const double> got, size_t classes);

  bool holds_scores_;
  OutputFigures figures_;
  bool saw_nan_ = false;
  bool saw_other_ = false;
  double rows_ = 0;
  double agreeing_rows_ = 0;
  double divergence_ = 0;  ///< Summed over the rows.
};

/// Whether a value has the form of scores: floats, with two or more along the last axis.
bool could_be_scores(const runtime::Datum& value);
/// Whether it is known to hold scores: its rows are distributions, or its name says so.
bool is_known_as_scores(const std::string& name, const runtime::Datum& value);

/// The first limit that the figures break, in words that follow the output's name.
std::optional<std::string> broken_limit(const OutputFigures& figures, const LossLimits& limits);

}  // namespace onnxmill::verify
