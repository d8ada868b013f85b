// Whether the values that one output has in two models agree.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runtime/datum.h"
#include "verify/arithmetic.h"

namespace onnxmill::verify {

/// The new model may differ from the original this many times as much as the original differs from itself.
inline constexpr double kNoiseFactor = 4;

struct Criteria {
  /// Its `error` is allowed whatever the noise. The element types of the two values may make it coarser.
  Arithmetic arithmetic;
  /// Takes the place of that error.
  std::optional<double> error;
  /// All errors that are allowed grow by this factor.
  double leniency = 1;
  /// An output that is smaller than this is weighed as if it had this size.
  double least_signal = 0;
  /// If either is set, each float is held to these two alone, and noise excuses nothing.
  std::optional<double> rtol;
  std::optional<double> atol;

  bool is_lossy = false;  ///< Floating types may differ, and so may a few of the integers that depend on floats.
  bool can_jump = false;  ///< See `Lineage`.
  bool needs_finite_original = false;  ///< Elements for which the original gives NaN or an infinity are left out.
  bool types_only = false;             ///< For a random output.
};

struct Comparison {
  /// From the best to the worst.
  enum class Result : uint8_t {
    Agrees,
    Unstable,   ///< The original differs so much from itself that a difference means nothing.
    Differs,    ///< It differs by more than the noise that was given.
    Mismatches  ///< No noise could excuse it.
  };

  Result result = Result::Agrees;
  std::string difference;  ///< In words that follow the output's name.
  /// The original's largest relative error from itself, over the part that is stable, or over all if none is.
  double noise = 0;

  bool differs() const { return result >= Result::Differs; }
};

/// `reruns` are what the original gave in place of `expected` when it rounded differently. They show its noise, and
/// which elements are unstable.
Comparison compare(const runtime::Datum& expected, const runtime::Datum& actual,
                   std::span<const runtime::Datum* const> reruns, const Criteria& criteria);

}  // namespace onnxmill::verify
