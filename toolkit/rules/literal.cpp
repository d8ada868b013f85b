#include "rules/literal.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "ir/numbers.h"
#include "support/hash.h"
#include "support/quantity.h"

namespace onnxmill::rules {

Literal::Literal(Tensor tensor) : tensor_(std::move(tensor)), numbers_(to_doubles(tensor_)) {
  if (tensor_.type() != ElementType::Float32) return;
  for (double& number : *numbers_) number = as_written(static_cast<float>(number));
}

std::optional<Tensor> Literal::as(ElementType type) const {
  if (type == tensor_.type()) return tensor_;
  if (!numbers_ || !number_format(type)) return std::nullopt;
  const Tensor converted = tensor_of_doubles(type, tensor_.dims(), *numbers_);
  const bool fits = is_floating(type)
                        ? std::ranges::all_of(*numbers_, [&](double one) { return held_as(type, one).has_value(); })
                        : to_doubles(converted) == numbers_;
  return fits ? std::optional(converted) : std::nullopt;
}

bool Literal::has_numbers_of(const Tensor& other) const {
  const std::optional<Tensor> own = as(other.type());
  if (!own) return false;
  if (own->count() != 1 || own->dims() == other.dims()) {
    // Bits tell large integers apart, and numbers make -0 equal to 0.
    return own->identical_to(other) ||
           (is_floating(other.type()) && own->dims() == other.dims() && to_doubles(*own) == to_doubles(other));
  }
  return numbers_ && other.count() <= kFewElements && all_equal(other, to_doubles(*own)->front());
}

double as_written(float number) { return parse_number(fmt::to_string(number)).value_or(number); }

std::optional<uint64_t> numbers_key(const Tensor& tensor) {
  auto numbers = tensor.count() <= kFewElements ? to_doubles(tensor) : std::nullopt;
  if (!numbers) return std::nullopt;
  numbers->erase(std::ranges::unique(*numbers).begin(), numbers->end());
  Hasher hasher;
  hasher.add(std::ranges::contains(kRoundingTypes, tensor.type()) ? tensor.type() : ElementType::Float64);
  for (const double number : *numbers) hasher.add(std::bit_cast<uint64_t>(number + 0.0));  // Which turns -0 into 0.
  return hasher.digest();
}

}  // namespace onnxmill::rules
