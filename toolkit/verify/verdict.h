#pragma once

#include <cstddef>
#include <cstdint>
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

/// The worst that one output showed on any set of inputs. The figures cover the elements that are finite in both
/// models, and are finite themselves.
struct OutputFigures {
  std::string name;
  bool matches = true;
  double max_absolute_error = 0;
  double max_relative_error = 0;
  double cosine_similarity = 1;
};

struct Verdict {
  Outcome outcome = Outcome::NotVerified;
  /// One line; empty if it passed.
  std::string reason;
  /// On how many sets of inputs the models were compared.
  size_t samples = 0;
  /// Those that were compared, in the model's order.
  std::vector<OutputFigures> outputs;
  /// The first pass after which the results differ. Whoever replays the pipeline fills it in.
  std::string pass;
  /// It is `not verified` because the worker was killed or ran out of time, so another try may end otherwise.
  bool was_cut_short = false;
};

}  // namespace onnxmill::verify
