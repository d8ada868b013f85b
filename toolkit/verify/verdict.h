#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxmill::verify {

enum class Outcome : uint8_t { Passed, Failed, NotVerified };

/// For people: "passed", "failed", "not verified".
constexpr std::string_view name_of(Outcome outcome) {
  if (outcome == Outcome::NotVerified) return "not verified";
  return outcome == Outcome::Passed ? "passed" : "failed";
}

/// The worst that one output showed on any ordinary set of inputs, or on the one on which it failed. The figures cover
/// the elements that are finite in both models, and are finite themselves.
struct OutputFigures {
  std::string name;
  bool matches = true;
  double max_absolute_error = 0;
  double max_relative_error = 0;  ///< Of one element.
  double cosine_similarity = 1;
  /// Of the whole: the norm of the difference over the norm of the original. Reports of earlier releases lack it.
  std::optional<double> relative_error;
  /// The original's relative error from itself under other rounding, if there was cause to measure it.
  std::optional<double> noise;
  /// Over all rows of all ordinary sets, for scores in a lossy conversion.
  std::optional<double> top1_agreement;
  std::optional<double> kl_divergence;
};

struct Verdict {
  Outcome outcome = Outcome::NotVerified;
  /// One line; empty if it passed.
  std::string reason;
  /// On how many ordinary sets of inputs the models were compared.
  size_t samples = 0;
  /// Those that were compared, in the model's order.
  std::vector<OutputFigures> outputs;
  /// The first pass after which the results differ. Whoever replays the pipeline fills it in.
  std::string pass;
  /// It is `not verified` because the worker was killed or ran out of time, so another try may end otherwise.
  bool was_cut_short = false;
  /// On how many more that were generated to find faults.
  size_t edge_cases = 0;
  /// The version of ONNX Runtime; empty if it was never started.
  std::string runtime;
  /// The new model was allowed to lose precision, so its figures are worth showing.
  bool is_lossy = false;
  /// The two models compute with different types, whether or not that was allowed. Reports leave it out.
  bool changes_precision = false;
};

}  // namespace onnxmill::verify
