#pragma once

#include <map>
#include <string>

#include "ir/model.h"
#include "verify/arithmetic.h"

namespace onnxmill::verify {

/// What lies on the way from a model's inputs to a value.
struct Lineage {
  /// The coarsest: a float32 result of float16 work is no better than float16.
  Arithmetic arithmetic;
  /// The coarsest that a weight is stored in, even if it is widened before it is used.
  Arithmetic weights;
  std::string random_operator;  ///< Empty if there is none.
  bool has_custom_operator = false;
  bool has_float16 = false;
  /// It depends on the elements of a floating input, or on sums of products, so rounding bears on it.
  bool is_rounded = false;
  /// A choice is made from rounded numbers, as by ArgMax or Floor, so the least change can make the value jump.
  bool can_jump = false;
  /// Its elements come from a sigmoid, so they are read as shares of 1, however small they all are.
  bool is_share = false;

  void merge(const Lineage& other);
};

/// By output name.
std::map<std::string, Lineage> trace_outputs(const Model& model);

}  // namespace onnxmill::verify
