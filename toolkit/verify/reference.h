#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/samples.h"
#include "verify/subject.h"

namespace onnxmill::verify {

/// What the original gives: on each sample, and, once that is asked for, under other rounding. No run is repeated.
class Reference {
 public:
  /// How many differently nudged runs of a sample there can be.
  static constexpr size_t kNudges = 6;

  /// `original` is loaded in `session`, and gave `samples` there. Both must outlive this.
  Reference(const Subject& original, runtime::Session& session, std::vector<runtime::Sample> samples);

  const Subject& original() const { return original_; }
  const std::vector<runtime::Sample>& samples() const { return samples_; }
  /// The operator that makes an output differ from one run to the next; empty if there is none.
  std::string source_of_chance(const std::string& output) const;
  /// The median magnitude of an output's elements in an ordinary sample.
  double typical_signal(const std::string& output) const;

  /// With the runtime's optimizations on. Null if the original does not load or run that way.
  const runtime::Data* optimized(size_t sample);
  /// With inputs and inner sums moved by a few rounding steps of their own types, or by `least_step` if that is more.
  /// Null if the original does not run that way.
  const runtime::Data* nudged(size_t sample, size_t nudge, double least_step);

 private:
  void find_unsteady_outputs();

  const Subject& original_;
  runtime::Session& session_;
  std::vector<runtime::Sample> samples_;
  std::set<std::string> unsteady_outputs_;
  std::map<size_t, std::optional<runtime::Data>> optimized_;
  std::map<std::tuple<size_t, size_t, double>, std::optional<runtime::Data>> nudged_;
  /// The session's `load_count` when it last got each form of the original, and how that went.
  size_t optimized_load_ = 0;
  size_t nudged_load_ = 0;
  bool loads_optimized_ = true;
  std::optional<std::set<ElementType>> nudge_types_;
};

}  // namespace onnxmill::verify
