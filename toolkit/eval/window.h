// The geometry that convolutions and pools share: a kernel that takes a number of positions over a padded image.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "eval/call.h"
#include "eval/dims.h"

namespace onnxmill::eval {

/// An element of the kernel and the element of the image that it lies on, both as row-major offsets.
struct Tap {
  int64_t kernel;
  int64_t image;
};

class Window {
 public:
  /// By the call's strides, dilations, pads, auto_pad and ceil_mode.
  static Window over(const Call& call, Dims image, Dims kernel);
  /// For the transposed operators, which start from the positions and arrive at the image. Without `image`, its size
  /// follows from the pads; with it, the pads follow from the size.
  static Window behind(const Call& call, Dims positions, Dims kernel, const std::optional<Ints>& image = std::nullopt);

  const Ints& image() const { return image_; }
  const Ints& positions() const { return positions_; }
  int64_t image_count() const { return product(image_); }
  int64_t kernel_count() const { return product(kernel_); }
  int64_t position_count() const { return product(positions_); }

  /// Visits each position in order, with the taps that do not lie on padding.
  void for_each(const std::function<void(int64_t position, std::span<const Tap> taps)>& visit) const;
  /// The taps on the image or on its pads. Under ceil_mode a kernel may reach beyond both.
  int64_t padded_tap_count(int64_t position) const;
  /// Whether each position has a tap on the image.
  bool always_touches_image() const;

 private:
  struct Axis {
    int64_t stride;
    int64_t dilation;
    int64_t pad_before;
    int64_t pad_after;
  };

  Window(const Call& call, Dims kernel);

  int64_t span_of(size_t axis) const { return (kernel_[axis] - 1) * axes_[axis].dilation + 1; }
  void share_padding(size_t axis, int64_t total, bool more_after);
  int64_t count_positions(const Call& call, size_t axis) const;
  /// The kernel indices, from `first` up to `second`, that at `position` fall within [begin, end) of the image.
  std::pair<int64_t, int64_t> taps_within(size_t axis, int64_t position, int64_t begin, int64_t end) const;

  Ints image_;
  Ints kernel_;
  Ints positions_;
  std::vector<Axis> axes_;
};

/// The axes after batch and channel, of a tensor that must have some and must not be empty.
Dims spatial_dims(const Tensor& tensor);
/// Those of the weights, which must agree with the call's kernel_shape if it has one.
Dims kernel_dims(const Call& call, const Tensor& weights);

}  // namespace onnxmill::eval
