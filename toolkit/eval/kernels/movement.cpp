// Operators that move elements in a regular pattern.
#include <algorithm>
#include <limits>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

Ints split_sizes(const Call& call, int64_t length) {
  if (std::optional<Ints> sizes = call.find_list("split")) {
    require(!call.attribute("num_outputs"), "both the sizes and their number are given");
    return *std::move(sizes);
  }
  require(!call.has(1), "the sizes are not integers");
  const int64_t count =
      call.opset >= 18 ? call.int_attribute("num_outputs") : static_cast<int64_t>(call.output_count());
  require(count > 0 && count <= std::max<int64_t>(length, static_cast<int64_t>(call.output_count())),
          "the number of pieces is out of range");
  call.budget.allocate_numbers(count);
  Ints sizes(count, divide_up(length, count));
  if (length % count != 0) {
    sizes.back() = length - (count - 1) * sizes.front();
    require(call.opset >= 18 && sizes.back() > 0, "the axis does not divide into the pieces");
  }
  return sizes;
}

struct Selection {
  int64_t first = 0;
  int64_t count = 0;
};

Selection slice_axis(int64_t length, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "the step is zero");
  require(step > 0 || (end != std::numeric_limits<int32_t>::max() && end != std::numeric_limits<int64_t>::max()),
          "ONNX Runtime reads the largest integer as the far end of a backward slice");
  if (length == 0) return {};
  if (start < 0) start += length;
  if (end < 0) end += length;
  const int64_t last = step > 0 ? length : length - 1;
  start = std::clamp<int64_t>(start, 0, last);
  end = std::clamp<int64_t>(end, step > 0 ? 0 : -1, last);
  const int64_t distance = step > 0 ? end - start : start - end;
  return {start, divide_up(std::max<int64_t>(distance, 0), std::abs(std::clamp(step, -length, length)))};
}

bool is_depth_first(const Call& call) {
  const std::string_view mode = call.string_attribute("mode", "DCR");
  require(mode == "DCR" || mode == "CRD", "the mode is not known");
  return mode == "DCR";
}

enum class Padding : uint8_t { Constant, Edge, Reflect, Wrap };

Padding padding_of(const Call& call) {
  const std::string_view mode = call.string_attribute("mode");
  if (mode == "constant") return Padding::Constant;
  if (mode == "edge") return Padding::Edge;
  if (mode == "reflect") return Padding::Reflect;
  require(mode == "wrap" && call.opset >= 19, "the mode is not known");
  return Padding::Wrap;
}

void check_pads(Padding mode, int64_t length, int64_t before, int64_t after) {
  require(before >= -length && after >= -length - std::min<int64_t>(before, 0), "more is cropped than there is");
  if (mode == Padding::Constant || (before <= 0 && after <= 0)) return;
  require(before >= 0 && after >= 0, "the standard does not say whether cropping or padding comes first");
  const int64_t reach = mode == Padding::Reflect ? length - 1 : length;
  require(length > 0 && (mode == Padding::Edge || std::max(before, after) <= reach),
          "the padding is wider than the data");
}

/// The index to read for one that lies outside [0, length).
int64_t padded_index(Padding mode, int64_t index, int64_t length) {
  if (mode == Padding::Edge) return index < 0 ? 0 : length - 1;
  if (mode == Padding::Reflect) return index < 0 ? -index : 2 * (length - 1) - index;
  return index < 0 ? index + length : index - length;
}

Tensor pad_value(const Call& call) {
  const ElementType type = call.tensor(0).type();
  if (call.opset < 11) return converted(call, Tensor::scalar(call.float_attribute("value")), type);
  if (!call.has(2)) return zero_of(type);
  require(call.tensor(2).count() == 1, "the value must have one element");
  return call.tensor(2);
}

}  // namespace

Data transpose(const Call& call) {
  const Tensor& data = call.tensor(0);
  Ints reversed = first_integers(data.rank());
  std::ranges::reverse(reversed);
  const Ints permutation = call.find_list("perm").value_or(reversed);
  require(permutation.size() == reversed.size() && wrap_axes(permutation, data.rank()) == permutation,
          "the axes are not a permutation");
  return {transposed(call, data, permutation)};
}

Data expand(const Call& call) {
  return {expanded(call, call.tensor(0), broadcast_dims(call.tensor(0).dims(), call.list("shape")))};
}

Data tile(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Ints repeats = call.list("repeats");
  require(std::ssize(repeats) == data.rank(), "there must be one count for each axis");
  // Each axis becomes two, of which the outer one is broadcast.
  Ints narrow(2 * data.rank(), 1);
  Ints wide(2 * data.rank());
  Ints dims(data.rank());
  for (int64_t axis = 0; axis < data.rank(); ++axis) {
    wide[2 * axis] = repeats[axis];
    wide[2 * axis + 1] = narrow[2 * axis + 1] = data.dims()[axis];
    dims[axis] = checked_multiply(repeats[axis], data.dims()[axis]);
  }
  return {expanded(call, data.reshaped(std::move(narrow)), std::move(wide)).reshaped(std::move(dims))};
}

Data concat(const Call& call) { return {concatenated(call, call.tensors(), call.int_attribute("axis", 1))}; }

Data split(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  const Ints sizes = split_sizes(call, data.dims()[axis]);
  require(!call.node || sizes.size() == call.output_count(), "there must be one piece for each output");
  const std::vector<Tensor> results = pieces(call, data, axis, sizes);
  return {results.begin(), results.end()};
}

Data slice(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Ints starts = call.list("starts");
  const Ints ends = call.list("ends");
  const Ints axes = wrap_axes(call.find_list("axes").value_or(first_integers(std::ssize(starts))), data.rank());
  const Ints steps = call.find_list("steps").value_or(Ints(starts.size(), 1));
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "the lists differ in length");
  Ints dims = data.dims();
  Ints strides = strides_of(dims);
  int64_t offset = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto [first, count] = slice_axis(dims[axes[i]], starts[i], ends[i], steps[i]);
    dims[axes[i]] = count;
    offset += first * strides[axes[i]];
    if (count > 1) strides[axes[i]] *= steps[i];
  }
  return {strided(call, data, std::move(dims), std::move(strides), offset)};
}

Data depth_to_space(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t block = call.int_attribute("blocksize");
  require(data.rank() == 4 && block > 0 && data.dims()[1] % checked_multiply(block, block) == 0,
          "the channels do not divide into blocks");
  const Ints& in = data.dims();
  const int64_t channels = in[1] / (block * block);
  const bool depth_first = is_depth_first(call);
  const Ints view = depth_first ? Ints{in[0], block, block, channels, in[2], in[3]}
                                : Ints{in[0], channels, block, block, in[2], in[3]};
  checked_count(view);
  return {transposed(call, data.reshaped(view), depth_first ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3})
              .reshaped({in[0], channels, in[2] * block, in[3] * block})};
}

Data space_to_depth(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t block = call.int_attribute("blocksize");
  const Ints& in = data.dims();
  require(data.rank() == 4 && block > 0 && in[2] % block == 0 && in[3] % block == 0,
          "the image does not divide into blocks");
  const Ints view{in[0], in[1], in[2] / block, block, in[3] / block, block};
  checked_count(view);
  return {transposed(call, data.reshaped(view), is_depth_first(call) ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4})
              .reshaped({in[0], in[1] * block * block, view[2], view[4]})};
}

Data pad(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Padding mode = padding_of(call);
  const Ints pads = call.list("pads");
  const Ints axes = wrap_axes(call.find_list("axes").value_or(first_integers(data.rank())), data.rank());
  require(pads.size() == 2 * axes.size(), "there must be two pads for each axis");
  Ints dims = data.dims();
  Ints shifts(data.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    check_pads(mode, dims[axes[i]], pads[i], pads[axes.size() + i]);
    shifts[axes[i]] = pads[i];
    dims[axes[i]] = checked_add(checked_add(dims[axes[i]], pads[i]), pads[axes.size() + i]);
  }
  return {picked(call, dims, {data, pad_value(call)}, 1, [=, lengths = data.dims()](int64_t flat) {
    int64_t offset = 0;
    int64_t stride = 1;
    for (size_t axis = dims.size(); axis-- > 0; flat /= dims[axis], stride *= lengths[axis]) {
      int64_t index = flat % dims[axis] - shifts[axis];
      if (index < 0 || index >= lengths[axis]) {
        if (mode == Padding::Constant) return in_second(0);
        index = padded_index(mode, index, lengths[axis]);
      }
      offset += index * stride;
    }
    return offset;
  })};
}

Data trilu(const Call& call) {
  const Tensor& data = call.tensor(0);
  require(data.rank() >= 2, "the operand must hold matrices");
  const int64_t rows = data.dims()[data.rank() - 2];
  const int64_t columns = data.dims().back();
  const int64_t k = call.has(1) ? call.integer(1) : 0;
  return {picked(call, data.dims(), {data, zero_of(data.type())}, 1, [=, upper = call.flag("upper")](int64_t i) {
    const int64_t diagonal = i % columns - i / columns % rows;
    return (upper ? diagonal >= k : diagonal <= k) ? i : in_second(0);
  })};
}

Data where(const Call& call) { return {selected(call, call.tensor(0), call.tensor(1), call.tensor(2))}; }

}  // namespace onnxmill::eval::kernels
