// GridSample.
#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "eval/compute.h"
#include "eval/interpolation.h"
#include "eval/kernel.h"
#include "eval/window.h"

namespace onnxmill::eval::kernels {
namespace {

/// Numbered by how many pixels each reads to either side.
enum class Mode : uint8_t { Nearest, Linear, Cubic };
enum class Border : uint8_t { Zeros, Clamp, Reflect };

struct Share {
  int64_t offset;
  double weight;
};

struct Sampler {
  Mode mode;
  Border border;
  bool align_corners;

  /// From [-1, 1] to pixels.
  template <class T>
  T coordinate(T normalized, int64_t length) const {
    const auto size = static_cast<T>(length);
    return align_corners ? (normalized + 1) / 2 * (size - 1) : ((normalized + 1) * size - 1) / 2;
  }

  /// The pixel that stands for one outside the image; negative if that is a zero.
  int64_t pixel(int64_t index, int64_t length) const {
    if (index >= 0 && index < length) return index;
    if (border == Border::Zeros) return -1;
    if (border == Border::Clamp || length == 1) return std::clamp<int64_t>(index, 0, length - 1);
    const int64_t period = 2 * (align_corners ? length - 1 : length);
    const int64_t phase = (index % period + period) % period;
    return phase < length ? phase : period - phase - (align_corners ? 0 : 1);
  }

  /// Extends each of `outer` by the pixels around `x` on one more axis.
  std::vector<Share> refine(const std::vector<Share>& outer, double x, int64_t length) const {
    const int64_t reach = std::to_underlying(mode);
    const auto base = static_cast<int64_t>(mode == Mode::Nearest ? std::nearbyint(x) : std::floor(x));
    std::vector<Share> shares;
    for (int64_t index = std::min(base, base - reach + 1); index <= base + reach; ++index) {
      const int64_t source = pixel(index, length);
      if (source < 0) continue;
      const double distance = std::fabs(static_cast<double>(index) - x);
      const double weight = mode == Mode::Cubic ? cubic_weight(distance, -0.75) : linear_weight(distance);
      for (const Share share : outer) {
        shares.push_back({share.offset * length + source, mode == Mode::Nearest ? 1 : share.weight * weight});
      }
    }
    return shares;
  }
};

Sampler sampler_of(const Call& call) {
  std::string_view mode = call.string_attribute("mode");
  if (call.opset < 20 && mode.starts_with("bi")) mode.remove_prefix(2);
  require(mode == "nearest" || mode == "linear" || mode == "cubic", "the mode is not known");
  const std::string_view border = call.string_attribute("padding_mode");
  require(border == "zeros" || border == "border" || border == "reflection", "the mode is not known");
  return {mode == "nearest" ? Mode::Nearest : (mode == "linear" ? Mode::Linear : Mode::Cubic),
          border == "zeros" ? Border::Zeros : (border == "border" ? Border::Clamp : Border::Reflect),
          call.flag("align_corners")};
}

void check_grid(const Call& call, const Sampler& sampler, Dims image) {
  const std::vector<double> grid = call.doubles(call.tensor(1));
  for (size_t i = 0; i < grid.size(); ++i) {
    const int64_t length = image[image.size() - 1 - i % image.size()];
    const double x = sampler.coordinate(grid[i], length);
    require(std::fabs(x) < 0x1p24, "a coordinate is out of range");
    const bool inside = std::fabs(grid[i]) <= 1;
    if (sampler.mode == Mode::Nearest) {
      require(std::nearbyint(x) == std::nearbyint(sampler.coordinate(static_cast<float>(grid[i]), length)) &&
                  (inside || sampler.border != Border::Reflect || x - std::floor(x) != 0.5),
              "a coordinate depends on rounding");
    }
    require(inside || sampler.mode != Mode::Cubic || sampler.border != Border::Clamp,
            "runtimes differ on whether to clamp the coordinate or the pixels");
  }
}

}  // namespace

Data grid_sample(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Tensor& grid = call.tensor(1);
  const Ints image = joined(spatial_dims(data), {});
  const int64_t rank = std::ssize(image);
  require(grid.rank() == data.rank() && grid.dims()[0] == data.dims()[0] && grid.dims().back() == rank,
          "the grid does not match the data");
  require(is_floating(data.type()) && all_finite(call, data),
          "runtimes differ on interpolating integers, NaN and infinity");
  const Sampler sampler = sampler_of(call);
  check_grid(call, sampler, image);
  const Dims points = Dims(grid.dims()).subspan(1, rank);
  const auto formula = [=, channels = data.dims()[1], count = product(points)](const Arrays<double>& in,
                                                                               std::span<double> out) {
    for (int64_t point = 0; point < std::ssize(in[1]) / rank; ++point) {
      std::vector<Share> shares{{0, 1}};
      for (int64_t axis = 0; axis < rank; ++axis) {
        const double x = sampler.coordinate(in[1][(point + 1) * rank - 1 - axis], image[axis]);
        shares = sampler.refine(shares, x, image[axis]);
      }
      for (int64_t plane = point / count * channels; plane < (point / count + 1) * channels; ++plane) {
        const double* pixels = &in[0][plane * product(image)];
        for (const Share share : shares) out[plane * count + point % count] += share.weight * pixels[share.offset];
      }
    }
  };
  const double taps = std::pow(4, rank);
  call.budget.allocate(taps * sizeof(Share));
  return {compute(call, data.type(), joined(Dims(data.dims()).first(2), points), {data, grid}, 8 * taps, formula)};
}

}  // namespace onnxmill::eval::kernels
