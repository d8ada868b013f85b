#include "eval/compute.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

#include "ir/conversion.h"
#include "ir/numbers.h"
#include "ir/pieces.h"

namespace onnxmill::eval {
namespace {

Ints string_ranks(std::span<const std::string> strings) {
  std::map<std::string_view, int64_t> ranks;
  for (const std::string& string : strings) ranks[string] = 0;
  for (int64_t next = 0; auto& [string, rank] : ranks) rank = next++;
  Ints keys(strings.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = ranks[strings[i]];
  return keys;
}

void check_deferral(const Call& call, ElementType type, Dims dims, std::span<const Tensor> operands) {
  require(bit_width(type) > 0, "the element type is not supported");
  const int64_t count = checked_count(dims);
  // Callers judge a result by its size, so a small one must not hide the reading of a huge operand.
  constexpr int64_t kMostShrinkage = 16;
  for (const Tensor& operand : operands) {
    require(count == 0 || call.budget.could_hold(operand.byte_size()) || operand.count() / kMostShrinkage <= count,
            "it takes too much memory");
  }
  // Such a result is computed at once. One that is no larger than an operand only takes that operand's place.
  const auto is_as_large = [&](const Tensor& operand) { return operand.count() >= count; };
  if (Tensor::is_too_deep(operands) && std::ranges::none_of(operands, is_as_large))
    call.budget.allocate(static_cast<double>(storage_size(type, count)));
}

}  // namespace

Tensor defer(const Call& call, ElementType type, Ints dims, std::span<const Tensor> operands, Tensor::Fill fill) {
  check_deferral(call, type, dims, operands);
  if (product(dims) == 0) return Tensor::from_bytes(type, std::move(dims), {});
  return Tensor::recipe(type, std::move(dims), operands, std::move(fill));
}

Tensor defer_pieces(const Call& call, ElementType type, Ints dims, std::span<const Tensor> operands, Tensor::Open open,
                    uint64_t piece_size) {
  check_deferral(call, type, dims, operands);
  return Tensor::piecewise(type, std::move(dims), operands, std::move(open), piece_size);
}

Tensor converted(const Call& call, const Tensor& tensor, ElementType type, Narrowing narrowing) {
  if (tensor.type() == type) return tensor;
  require(is_real_number(tensor.type()) && is_real_number(type), "an operand must hold real numbers");
  check_deferral(call, type, tensor.dims(), {&tensor, 1});
  return map_pieces(tensor, type, [=, from = tensor.type()](const std::byte* source, std::byte* target, int64_t count) {
    convert_elements(from, source, type, target, count, narrowing);
  });
}

template <class T>
Tensor compute(const Call& call, ElementType type, Ints dims, std::vector<Tensor> operands, double steps,
               Formula<std::type_identity_t<T>> formula) {
  const int64_t count = checked_count(dims);
  call.budget.spend(steps * static_cast<double>(count));
  call.budget.allocate_numbers(count);
  for (const Tensor& operand : operands) {
    require(is_real_number(operand.type()), "an operand must hold real numbers");
    call.budget.allocate_numbers(operand.count());
  }
  return defer(call, type, std::move(dims), operands, [=, formula = std::move(formula)](std::span<std::byte> result) {
    Arrays<T> arrays(operands.size());
    for (size_t i = 0; i < arrays.size(); ++i) arrays[i] = numbers_as<T>(operands[i]);
    std::vector<T> values(count);
    formula(arrays, values);
    convert_elements(element_type_of<T>(), values.data(), type, result.data(), count);
  });
}

template Tensor compute<double>(const Call&, ElementType, Ints, std::vector<Tensor>, double, Formula<double>);
template Tensor compute<uint64_t>(const Call&, ElementType, Ints, std::vector<Tensor>, double, Formula<uint64_t>);

template <class T>
bool any_element(const Call& call, const Tensor& tensor, const std::function<bool(T)>& test) {
  require(is_real_number(tensor.type()), "an operand must hold real numbers");
  require(call.budget.could_hold(tensor.byte_size()), "it takes too much memory");
  return any_number<T>(tensor, test);
}

template bool any_element(const Call&, const Tensor&, const std::function<bool(double)>&);
template bool any_element(const Call&, const Tensor&, const std::function<bool(int64_t)>&);
template bool any_element(const Call&, const Tensor&, const std::function<bool(uint64_t)>&);

bool has_nan(const Call& call, const Tensor& tensor) {
  return is_floating(tensor.type()) && any_element<double>(call, tensor, [](double x) { return std::isnan(x); });
}

bool all_finite(const Call& call, const Tensor& tensor) {
  return !is_floating(tensor.type()) || !any_element<double>(call, tensor, [](double x) { return !std::isfinite(x); });
}

bool fits_double(const Call& call, const Tensor& tensor) {
  return !is_integer(tensor.type()) || bit_width(tensor.type()) < 64 ||
         !any_element<double>(call, tensor, [](double x) { return std::fabs(x) >= kExactIntegers; });
}

Ints order_keys(const Call& call, const Tensor& tensor) {
  call.budget.allocate_numbers(tensor.count());
  if (tensor.type() == ElementType::String) return string_ranks(tensor.strings());
  require(is_real_number(tensor.type()), "an operand must hold real numbers");
  if (!is_floating(tensor.type())) {
    Ints keys = numbers_as<int64_t>(tensor);
    if (tensor.type() == ElementType::UInt64) {
      for (int64_t& key : keys) key ^= std::numeric_limits<int64_t>::min();
    }
    return keys;
  }
  const std::vector<double> values = call.doubles(tensor);
  Ints keys(values.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    require(!std::isnan(values[i]), "the standard gives NaN no place in an order");
    keys[i] = std::bit_cast<int64_t>(std::fabs(values[i])) * (values[i] < 0 ? -1 : 1);
  }
  return keys;
}

int64_t lowest_of(ElementType type) { return is_signed_integer(type) ? -highest_of(type) - 1 : 0; }

int64_t highest_of(ElementType type) {
  const int value_bits = std::min(number_format(type).value_or(NumberFormat()).digits, 63);
  return std::numeric_limits<int64_t>::max() >> (63 - value_bits);
}

}  // namespace onnxmill::eval
