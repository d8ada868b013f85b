#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

namespace onnxmill {

/// How far the outputs of a lossy conversion may lie from the original's. docs/verification.md defines the figures.
struct LossLimits {
  std::optional<double> max_error;
  std::optional<double> min_cosine;
  std::optional<double> min_top1;
  std::optional<double> max_kl;

  bool operator==(const LossLimits&) const = default;

  /// These, with the gaps filled from `other`.
  LossLimits or_else(const LossLimits& other) const {
    return {max_error ? max_error : other.max_error, min_cosine ? min_cosine : other.min_cosine,
            min_top1 ? min_top1 : other.min_top1, max_kl ? max_kl : other.max_kl};
  }

  /// Takes the looser of two limits.
  void widen(const LossLimits& other) {
    const LossLimits these = or_else(other);
    const LossLimits those = other.or_else(*this);
    *this = {std::max(these.max_error, those.max_error), std::min(these.min_cosine, those.min_cosine),
             std::min(these.min_top1, those.min_top1), std::max(these.max_kl, those.max_kl)};
  }
};

/// What a pass changes on purpose. An optimization has none of these; a pass with any is a conversion.
struct Effects {
  bool shapes = false;     ///< Input axes are fixed or freed.
  bool names = false;      ///< Inputs and outputs are renamed.
  bool precision = false;  ///< Numbers are held in other types, so results differ by more than rounding in their own.
  bool extent = false;     ///< A part is cut out, whose inputs and outputs are inner values of the original.
  bool opset = false;
  bool metadata = false;
  /// With `precision`: what verification holds the result to, unless the stage says otherwise. Without `max_error`, the
  /// relative error that is allowed follows from the types that the result computes with.
  LossLimits limits;
  /// The inputs that became constants, with their values as the pipeline gives them.
  std::map<std::string, std::string> frozen_inputs;

  bool operator==(const Effects&) const = default;
  bool any() const { return *this != Effects(); }

  Effects& operator|=(const Effects& other) {
    shapes |= other.shapes;
    names |= other.names;
    precision |= other.precision;
    extent |= other.extent;
    opset |= other.opset;
    metadata |= other.metadata;
    limits.widen(other.limits);
    frozen_inputs.insert(other.frozen_inputs.begin(), other.frozen_inputs.end());
    return *this;
  }
};

}  // namespace onnxmill
