#include "eval/window.h"

#include <algorithm>
#include <string_view>

namespace onnxmill::eval {
namespace {

/// Keeps all sums and products of two sizes within an int64.
constexpr int64_t kLargestSize = int64_t{1} << 30;

void check_sizes(Dims sizes, size_t count, int64_t least) {
  require(sizes.size() == count, "a list does not match the spatial axes");
  for (const int64_t size : sizes) require(size >= least && size <= kLargestSize, "a size is out of range");
}

Ints sizes_of(const Call& call, std::string_view name, size_t count, int64_t least) {
  Ints sizes = call.find_list(name).value_or(Ints(count, least));
  check_sizes(sizes, count, least);
  return sizes;
}

bool pads_to_same(const Call& call) { return call.string_attribute("auto_pad").starts_with("SAME"); }
bool pads_more_after(const Call& call) { return call.string_attribute("auto_pad") == "SAME_UPPER"; }

}  // namespace

Window::Window(const Call& call, Dims kernel) : kernel_(kernel.begin(), kernel.end()) {
  const size_t rank = kernel.size();
  check_sizes(kernel, rank, 1);
  call.budget.allocate_numbers(checked_count(kernel) * 4);
  const Ints strides = sizes_of(call, "strides", rank, 1);
  const Ints dilations = sizes_of(call, "dilations", rank, 1);
  const Ints pads = sizes_of(call, "pads", 2 * rank, 0);
  const std::string_view mode = call.string_attribute("auto_pad", "NOTSET");
  require(mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER", "the mode is not known");
  require(mode == "NOTSET" || pads == Ints(2 * rank), "both pads and auto_pad are given");
  for (size_t axis = 0; axis < rank; ++axis) {
    axes_.push_back({strides[axis], dilations[axis], pads[axis], pads[rank + axis]});
  }
}

Window Window::over(const Call& call, Dims image, Dims kernel) {
  Window window(call, kernel);
  check_sizes(image, kernel.size(), 1);
  window.image_.assign(image.begin(), image.end());
  for (size_t axis = 0; axis < image.size(); ++axis) {
    if (pads_to_same(call)) {
      const int64_t stride = window.axes_[axis].stride;
      const int64_t total = (divide_up(image[axis], stride) - 1) * stride + window.span_of(axis) - image[axis];
      require(total >= -1 && window.span_of(axis) == kernel[axis], "runtimes differ on this automatic padding");
      window.share_padding(axis, std::max<int64_t>(total, 0), pads_more_after(call));
    }
    window.positions_.push_back(window.count_positions(call, axis));
  }
  checked_count(window.positions_);
  return window;
}

Window Window::behind(const Call& call, Dims positions, Dims kernel, const std::optional<Ints>& image) {
  Window window(call, kernel);
  check_sizes(positions, kernel.size(), 1);
  if (image) check_sizes(*image, kernel.size(), 1);
  window.positions_.assign(positions.begin(), positions.end());
  const Ints extras = sizes_of(call, "output_padding", kernel.size(), 0);
  for (size_t axis = 0; axis < positions.size(); ++axis) {
    const Axis& step = window.axes_[axis];
    require(extras[axis] < step.stride, "the output padding is too large");
    const int64_t unpadded = (positions[axis] - 1) * step.stride + window.span_of(axis) + extras[axis];
    int64_t size = unpadded - step.pad_before - step.pad_after;
    if (image || pads_to_same(call)) {
      size = image ? (*image)[axis] : positions[axis] * step.stride;
      const int64_t total = unpadded - size;
      require(image ? total >= 0 || (total == -1 && step.stride > 1) : total >= 0 && extras[axis] == 0,
              "runtimes differ on this automatic padding");
      require(total <= 0 || total % 2 == 0 || call.opset >= 11, "the standard changed which side gets the odd pad");
      window.share_padding(axis, std::max<int64_t>(total, 0), pads_more_after(call));
    }
    window.image_.push_back(size);
  }
  check_sizes(window.image_, kernel.size(), 1);
  checked_count(window.image_);
  return window;
}

void Window::share_padding(size_t axis, int64_t total, bool more_after) {
  axes_[axis].pad_before = more_after ? total / 2 : total - total / 2;
  axes_[axis].pad_after = total - axes_[axis].pad_before;
}

int64_t Window::count_positions(const Call& call, size_t axis) const {
  const Axis& step = axes_[axis];
  const int64_t room = image_[axis] + step.pad_before + step.pad_after - span_of(axis);
  require(room >= 0, "the kernel is larger than the image");
  const int64_t whole = room / step.stride + 1;
  if (!call.flag("ceil_mode") || room % step.stride == 0) return whole;
  require(call.string_attribute("auto_pad") == "NOTSET", "runtimes differ on ceil_mode with automatic padding");
  if (whole * step.stride < image_[axis] + step.pad_before) return whole + 1;
  require(call.opset >= 22, "runtimes differ on a window that starts in the padding before opset 22");
  return whole;
}

std::pair<int64_t, int64_t> Window::taps_within(size_t axis, int64_t position, int64_t begin, int64_t end) const {
  const Axis& step = axes_[axis];
  const int64_t origin = position * step.stride - step.pad_before;
  const auto taps_below = [&](int64_t bound) {
    return std::min(divide_up(std::max<int64_t>(bound - origin, 0), step.dilation), kernel_[axis]);
  };
  return {taps_below(begin), taps_below(end)};
}

void Window::for_each(const std::function<void(int64_t, std::span<const Tap>)>& visit) const {
  const Ints position_strides = strides_of(positions_);
  std::vector<Tap> taps;
  std::vector<Tap> outer;
  for (int64_t position = 0; position < position_count(); ++position) {
    taps.assign(1, {0, 0});
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      const int64_t index = position / position_strides[axis] % positions_[axis];
      const int64_t origin = index * axes_[axis].stride - axes_[axis].pad_before;
      const auto [first, last] = taps_within(axis, index, 0, image_[axis]);
      outer.swap(taps);
      taps.clear();
      for (const Tap tap : outer) {
        for (int64_t k = first; k < last; ++k) {
          taps.push_back(
              {tap.kernel * kernel_[axis] + k, tap.image * image_[axis] + origin + k * axes_[axis].dilation});
        }
      }
    }
    visit(position, taps);
  }
}

int64_t Window::padded_tap_count(int64_t position) const {
  int64_t count = 1;
  for (size_t axis = axes_.size(); axis-- > 0; position /= positions_[axis]) {
    const Axis& step = axes_[axis];
    count *= taps_within(axis, position % positions_[axis], -step.pad_before, image_[axis] + step.pad_after).second;
  }
  return count;
}

bool Window::always_touches_image() const {
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    for (int64_t position = 0; position < positions_[axis]; ++position) {
      if (const auto [first, last] = taps_within(axis, position, 0, image_[axis]); first == last) return false;
    }
  }
  return true;
}

Dims spatial_dims(const Tensor& tensor) {
  require(tensor.rank() >= 3 && tensor.count() > 0, "an operand is empty or has no spatial axes");
  return Dims(tensor.dims()).subspan(2);
}

Dims kernel_dims(const Call& call, const Tensor& weights) {
  const Dims dims = spatial_dims(weights);
  const std::optional<Ints> declared = call.find_list("kernel_shape");
  require(!declared || std::ranges::equal(*declared, dims), "kernel_shape does not match the weights");
  return dims;
}

}  // namespace onnxmill::eval
