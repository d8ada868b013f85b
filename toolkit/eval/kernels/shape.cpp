// Operators that read or change a shape, and share the elements.
#include <algorithm>
#include <utility>

#include "eval/dims.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {

Data identity(const Call& call) { return {call.inputs.front()}; }

Data shape(const Call& call) {
  const Ints& dims = call.tensor(0).dims();
  const int64_t rank = std::ssize(dims);
  const auto clamped = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = clamped(call.int_attribute("start"));
  const int64_t end = std::max(start, clamped(call.int_attribute("end", rank)));
  return {Tensor::list(Ints(dims.begin() + start, dims.begin() + end))};
}

Data size(const Call& call) { return {Tensor::scalar(call.tensor(0).count())}; }

Data reshape(const Call& call) {
  const Tensor& data = call.tensor(0);
  Ints dims = call.list("shape");
  const bool allow_zero = call.flag("allowzero");
  int64_t* inferred = nullptr;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 0 && !allow_zero) {
      require(axis < data.dims().size(), "there is no dimension for a 0 to copy");
      dims[axis] = data.dims()[axis];
    } else if (dims[axis] == -1 && !inferred) {
      inferred = &dims[axis];
      *inferred = 1;
    }
  }
  if (inferred) {
    const int64_t others = checked_count(dims);
    require(others > 0, "a -1 stands beside a 0");
    *inferred = data.count() / others;
  }
  require(checked_count(dims) == data.count(), "the new shape has another number of elements");
  return {data.reshaped(std::move(dims))};
}

Data flatten(const Call& call) {
  const Tensor& data = call.tensor(0);
  int64_t axis = call.int_attribute("axis");
  if (axis != data.rank()) axis = wrap_index(axis, data.rank());
  return {data.reshaped({product(data.dims(), 0, axis), product(data.dims(), axis)})};
}

Data squeeze(const Call& call) {
  const Tensor& data = call.tensor(0);
  Ints dims = data.dims();
  const std::optional<Ints> axes = call.find_list("axes");
  if (!axes || axes->empty()) {
    const size_t dropped = std::erase(dims, 1);
    require(!axes || dropped == 0, "an empty list of axes may mean none or all");
    return {data.reshaped(std::move(dims))};
  }
  for (const int64_t axis : wrap_axes(*axes, data.rank())) {
    require(std::exchange(dims[axis], -1) == 1, "a squeezed axis is not of size 1");
  }
  std::erase(dims, -1);
  return {data.reshaped(std::move(dims))};
}

Data unsqueeze(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Ints axes = call.list("axes");
  Ints dims(data.rank() + axes.size(), -1);
  for (const int64_t axis : wrap_axes(axes, std::ssize(dims))) dims[axis] = 1;
  for (auto old = data.dims().begin(); int64_t& dim : dims) {
    if (dim == -1) dim = *old++;
  }
  return {data.reshaped(std::move(dims))};
}

Data dropout(const Call& call) {
  const bool training = call.opset < 7 ? !call.flag("is_test") : call.has(2) && call.integer(2) != 0;
  require(!training, "the operator is random");
  const Tensor& data = call.tensor(0);
  // Before opset 12 the standard does not say what the mask is outside training.
  if (call.opset < 12 || !call.wants(1)) return {data};
  return {data, expanded(call, Tensor::scalar(true), data.dims())};
}

}  // namespace onnxmill::eval::kernels
