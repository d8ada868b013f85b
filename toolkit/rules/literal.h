#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/numbers.h"
#include "ir/tensor.h"

namespace onnxmill::rules {

/// A constant as a rule writes it. It stands for its numbers, in whichever type they meet.
class Literal {
 public:
  explicit Literal(Tensor tensor);
  /// For one that was computed: `precise` has its numbers with more digits.
  Literal(Tensor tensor, const Tensor& precise) : tensor_(std::move(tensor)), numbers_(to_doubles(precise)) {}

  const Tensor& tensor() const { return tensor_; }
  /// The same numbers as a type holds them. Empty if one overflows or vanishes, or is a fraction and the type whole.
  std::optional<Tensor> as(ElementType type) const;
  /// Whether the tensor has these numbers, as its own type holds them. A single one is held against each element.
  bool has_numbers_of(const Tensor& other) const;

 private:
  Tensor tensor_;
  std::optional<std::vector<double>> numbers_;  ///< Absent for strings and complex numbers.
};

/// The number that was written for a float: 0.1, and not 0.100000001.
double as_written(float number);

/// Rules look at the elements of constants that have no more than this, unless they spell them all out.
inline constexpr int64_t kFewElements = 128;

/// A hash of a small tensor's type and numbers in which repeats count once, so that a scalar and a tensor filled with
/// it agree. Types that are not `kRoundingTypes` count as Float64.
std::optional<uint64_t> numbers_key(const Tensor& tensor);

inline constexpr ElementType kRoundingTypes[] = {ElementType::Float64, ElementType::Float32, ElementType::Float16,
                                                 ElementType::BFloat16};

}  // namespace onnxmill::rules
