// Operators that make a tensor out of attributes or a few numbers.
#include <algorithm>
#include <cmath>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"
#include "ir/attribute.h"

namespace onnxmill::eval::kernels {
namespace {

template <class T>
Tensor progression(const Call& call, int64_t count, T start, T delta) {
  const Tensor wide = defer(call, element_type_of<T>(), {count}, {}, [=](std::span<std::byte> result) {
    auto* values = reinterpret_cast<T*>(result.data());
    for (int64_t i = 0; i < count; ++i) values[i] = start + static_cast<T>(i) * delta;
  });
  return converted(call, wide, call.tensor(0).type());
}

Tensor integer_range(const Call& call) {
  const int64_t start = call.integer(0);
  const int64_t delta = call.integer(2);
  require(delta != 0, "the step is zero");
  const int64_t sign = delta < 0 ? -1 : 1;
  const int64_t difference = checked_add(call.integer(1), checked_multiply(start, -1));
  const ElementType type = call.tensor(0).type();
  require(difference >= lowest_of(type) && difference <= highest_of(type), "an integer overflows");
  const int64_t distance = std::max<int64_t>(checked_multiply(difference, sign), 0);
  return progression(call, divide_up(distance, checked_multiply(delta, sign)), start, delta);
}

/// The standard defines the elements both by multiplication and by repeated addition, whose errors pile up.
bool drifts(const Call& call, int64_t count, float start, float delta) {
  const double reach = std::fabs(start) + std::fabs(static_cast<double>(count) * delta);
  if (std::trunc(start) == start && std::trunc(delta) == delta && reach <= 0x1p24) return false;
  call.budget.spend(static_cast<double>(count) * 4);
  float sum = start;
  for (int64_t i = 0; i < count; ++i, sum += delta) {
    if (std::fabs(sum - (start + static_cast<double>(i) * delta)) > 1e-5 * reach) return true;
  }
  return false;
}

Tensor floating_range(const Call& call) {
  const ElementType type = call.tensor(0).type();
  require(bit_width(type) >= 32 || call.int_attribute("stash_type") == 1, "the sums would be rounded to 16 bits");
  const double start = call.number(0);
  const double limit = call.number(1);
  const double delta = call.number(2);
  const double steps = std::ceil((limit - start) / delta);
  require(std::isfinite(delta) && std::fabs(steps) < 0x1p62, "the range has no finite length");
  const auto count = std::max<int64_t>(static_cast<int64_t>(steps), 0);
  if (type != ElementType::Float64) {
    const float distance = static_cast<float>(limit) - static_cast<float>(start);
    require(std::ceil(distance / static_cast<float>(delta)) == steps && std::ceil(distance / delta) == steps,
            "the length depends on rounding");
    require(!drifts(call, count, static_cast<float>(start), static_cast<float>(delta)),
            "the elements depend on how they are summed");
  }
  return progression(call, count, start, delta);
}

}  // namespace

Data constant(const Call& call) {
  require(call.attributes.size() == 1, "a Constant must have one attribute");
  if (auto tensor = attribute_as_tensor(call.attributes.front())) return {std::move(*tensor)};
  refuse("the constant is sparse");
}

Data constant_of_shape(const Call& call) {
  const Attribute* attribute = call.attribute("value");
  const Tensor* value = attribute ? attribute->get<Tensor>() : nullptr;
  require(!attribute || (value && value->count() == 1), "the value must have one element");
  return {expanded(call, value ? value->reshaped({}) : Tensor::scalar(0.0F), call.list("input"))};
}

Data eye_like(const Call& call) {
  const Tensor& like = call.tensor(0);
  require(like.rank() == 2, "the operand must be a matrix");
  const Tensor values = converted(call, Tensor::list({0, 1}), call.type_attribute("dtype", like.type()));
  return {picked(call, like.dims(), {values}, 1, [columns = like.dims()[1], k = call.int_attribute("k")](int64_t i) {
    return i % columns - i / columns == k ? 1 : 0;
  })};
}

Data one_hot(const Call& call) {
  const Tensor& values = call.tensor(2);
  require(values.count() == 2, "the values must be two");
  const auto integers = [&](const Tensor& tensor) {
    require(
        !is_floating(tensor.type()) ||
            !any_element<double>(call, tensor, [](double x) { return !(std::fabs(x) < 0x1p63) || std::trunc(x) != x; }),
        "an index is not a whole number");
    return call.ints(is_floating(tensor.type()) ? converted(call, tensor, ElementType::Int64) : tensor);
  };
  const Ints depth = integers(call.tensor(1));
  require(depth.size() == 1 && depth[0] > 0, "the depth must be one positive number");
  Ints indices = integers(call.tensor(0));
  for (int64_t& index : indices) {
    require(index >= 0 || call.opset >= 11, "runtimes differ on negative indices before opset 11");
    if (index < 0) index += depth[0];
  }
  const Dims index_dims = call.tensor(0).dims();
  const int64_t axis = wrap_index(call.int_attribute("axis"), std::ssize(index_dims) + 1);
  return {picked(call, joined(index_dims.first(axis), depth, index_dims.subspan(axis)), {values}, 1,
                 [indices = std::move(indices), length = depth[0], inner = product(index_dims, axis)](int64_t i) {
                   return indices[i / inner / length * inner + i % inner] == i / inner % length ? 1 : 0;
                 })};
}

Data range(const Call& call) {
  return {is_floating(call.tensor(0).type()) ? floating_range(call) : integer_range(call)};
}

}  // namespace onnxmill::eval::kernels
