// The size of what an output holds, against which its errors are weighed.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "runtime/datum.h"

namespace onnxmill::verify {

/// False for NaN and infinities, and for the huge numbers that stand in for infinity in masks.
inline bool is_signal(double value) { return std::abs(value) < 1e30; }

/// The elements of a tensor of numbers, with a complex one as two. Empty for anything else.
std::vector<double> numbers_in(const runtime::Datum& datum);

/// Of the values that are signal; 0 if there are none.
double root_mean_square(std::span<const double> values);
/// The same, and zeros are left out too. It is estimated from a part of a large array.
double median_magnitude(std::span<const double> values);
double median_magnitude(const runtime::Datum& datum);

/// Whether each row of `length` values is a probability distribution.
bool are_distributions(std::span<const double> values, size_t length);

}  // namespace onnxmill::verify
