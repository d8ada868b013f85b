// Pools. A global one is a pool whose kernel is the image.
#include <algorithm>
#include <cmath>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"
#include "eval/window.h"

namespace onnxmill::eval::kernels {
namespace {

struct Pool {
  Window window;
  int64_t planes;
  Ints result_dims;
};

Pool pool_of(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Dims image = spatial_dims(data);
  const std::optional<Ints> kernel = call.find_list("kernel_shape");
  Window window = Window::over(call, image, kernel ? Dims(*kernel) : image);
  Ints dims = joined(Dims(data.dims()).first(2), window.positions());
  call.budget.spend(static_cast<double>(checked_count(dims)) * static_cast<double>(window.kernel_count()) * 8);
  require(window.always_touches_image(), "a window lies wholly in the padding");
  return {std::move(window), product(data.dims(), 0, 2), std::move(dims)};
}

}  // namespace

Data sum_pool(const Call& call) {
  const Pool pool = pool_of(call);
  const bool average = call.op == Op::AveragePool || call.op == Op::GlobalAveragePool;
  const bool count_pads = call.flag("count_include_pad");
  const int64_t last = pool.window.position_count() - 1;
  require(!count_pads || last < 0 || pool.window.padded_tap_count(last) == pool.window.kernel_count(),
          "the standard and runtimes differ on what a window counts beyond the padding");
  const double p = call.opset < 2 ? call.float_attribute("p", 2) : static_cast<double>(call.int_attribute("p", 2));
  require(p > 0, "p must be positive");
  const auto formula = [=](const Arrays<double>& in, std::span<double> out) {
    const Window& window = pool.window;
    window.for_each([&](int64_t position, std::span<const Tap> taps) {
      const auto count = static_cast<double>(count_pads ? window.padded_tap_count(position) : std::ssize(taps));
      for (int64_t plane = 0; plane < pool.planes; ++plane) {
        const double* image = &in[0][plane * window.image_count()];
        double sum = 0;
        for (const Tap tap : taps) sum += average ? image[tap.image] : std::pow(std::fabs(image[tap.image]), p);
        out[plane * window.position_count() + position] = average ? sum / count : std::pow(sum, 1 / p);
      }
    });
  };
  return {compute(call, call.tensor(0).type(), pool.result_dims, {call.tensor(0)}, 1, formula)};
}

Data max_pool(const Call& call) {
  const Pool pool = pool_of(call);
  const Window& window = pool.window;
  const Tensor data = call.loaded(call.tensor(0));
  require(all_finite(call, data), "runtimes differ on NaN and infinity in a window");
  const Ints keys = order_keys(call, data);
  call.budget.allocate_numbers(2 * product(pool.result_dims));
  Ints offsets(product(pool.result_dims));
  window.for_each([&](int64_t position, std::span<const Tap> taps) {
    for (int64_t plane = 0; plane < pool.planes; ++plane) {
      const int64_t base = plane * window.image_count();
      const Tap best = std::ranges::max(taps, {}, [&](Tap tap) { return keys[base + tap.image]; });
      offsets[plane * window.position_count() + position] = base + best.image;
    }
  });
  const Tensor values = picked(call, pool.result_dims, data, offsets);
  if (!call.wants(1)) return {values};

  require(is_floating(data.type()) ||
              std::ranges::none_of(offsets, [&](int64_t at) { return keys[at] == lowest_of(data.type()); }),
          "ONNX Runtime gives the lowest integer no index");
  if (call.flag("storage_order")) {
    Ints column_major(window.image().size());
    for (size_t axis = 0; axis < column_major.size(); ++axis) column_major[axis] = product(window.image(), 0, axis);
    for (int64_t& offset : offsets) {
      offset += offset_of(offset, window.image(), column_major) - offset % window.image_count();
    }
  }
  return {values, Tensor::of<int64_t>(pool.result_dims, offsets)};
}

Data max_unpool(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Window window = Window::behind(call, spatial_dims(data), call.list("kernel_shape"));
  const Ints dims = joined(Dims(data.dims()).first(2), window.image());
  require(call.find_list("output_shape").value_or(dims) == dims, "runtimes differ on what the indices then refer to");
  require(call.tensor(1).dims() == data.dims(), "the indices do not match the data");
  const int64_t count = checked_count(dims);
  call.budget.allocate_numbers(count);
  Ints sources(count, in_second(0));
  for (int64_t i = 0; const int64_t index : call.ints(call.tensor(1))) {
    require(index >= 0 && index < count, "an axis or index is out of range");
    require(std::exchange(sources[index], i++) < 0, "an element is written twice, in no defined order");
  }
  return {picked(call, dims, {data, zero_of(data.type())}, 1,
                 [sources = std::move(sources)](int64_t i) { return sources[i]; })};
}

}  // namespace onnxmill::eval::kernels
