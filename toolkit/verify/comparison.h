#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/datum.h"
#include "verify/tolerance.h"
#include "verify/verdict.h"

namespace onnxmill::verify {

/// What two values of an output must have in common.
struct Criteria {
  /// The user's tolerances, which are taken as they are.
  std::optional<double> rtol;
  std::optional<double> atol;
  /// The least that the default tolerances may be, whatever the element type.
  Tolerance least;
  bool precision_may_differ = false;
  /// For a random output, of which only the type can be compared.
  bool types_only = false;
};

/// Compares the values that one output has in two models, sample after sample.
class OutputComparison {
 public:
  OutputComparison(std::string name, Criteria criteria) : criteria_(criteria), figures_{.name = std::move(name)} {}

  /// Gives the first difference in words that follow the output's name, or nothing if the two agree.
  std::optional<std::string> add(const runtime::Datum& expected, const runtime::Datum& actual);

  const OutputFigures& figures() const { return figures_; }
  /// Whether the original gave NaN, and nothing else.
  bool saw_only_nan() const { return saw_nan_ && !saw_other_; }

 private:
  std::optional<std::string> compare(const runtime::Datum& expected, const runtime::Datum& actual);
  std::optional<std::string> compare_tensors(const runtime::Datum& expected, const runtime::Datum& actual);
  Tolerance tolerance_for(ElementType expected, ElementType actual, const std::vector<double>& values) const;
  void measure(const std::vector<double>& expected, const std::vector<double>& actual);

  Criteria criteria_;
  OutputFigures figures_;
  bool saw_nan_ = false;
  bool saw_other_ = false;
};

}  // namespace onnxmill::verify
