// How closely each output of a model can be expected to agree with that of an equivalent model.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "ir/model.h"

namespace onnxmill::verify {

/// `actual` agrees with `expected` if `|actual - expected| <= absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;

  void widen(const Tolerance& other) {
    relative = std::max(relative, other.relative);
    absolute = std::max(absolute, other.absolute);
  }
};

/// For values of about 1. Zero for types that are not floating-point.
Tolerance tolerance_of(ElementType type);

/// That of the coarsest 16-bit type that the model stores anything in.
Tolerance tolerance_of_weights(const Model& model);

/// What lies on the way from a model's inputs to a value.
struct Lineage {
  /// That of the coarsest arithmetic: a float32 result of float16 work is no better than float16.
  Tolerance tolerance;
  std::string random_operator;  ///< Empty if there is none.
  bool has_custom_operator = false;

  void merge(const Lineage& other);
};

/// By output name.
std::map<std::string, Lineage> trace_outputs(const Model& model);

}  // namespace onnxmill::verify
