// Fourier transforms, by their definition: constant signals are short, and the budget bounds the quadratic cost.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

struct Transform {
  int64_t axis;
  int64_t length;  ///< The signal is cut or padded with zeros to this.
  bool inverse;
  bool one_sided;  ///< Only half of the spectrum is wanted.
};

/// The last axis of `signal` holds real parts, or real and imaginary ones.
Tensor transformed(const Call& call, ElementType type, const Tensor& signal, Transform transform) {
  const auto [axis, length, inverse, one_sided] = transform;
  const int64_t parts = signal.dims().back();
  require(!inverse || !one_sided, "runtimes differ on a one-sided inverse");
  require(length > 0 && signal.count() > 0 && all_finite(call, signal), "the signal is empty or is not finite");
  require(parts <= (one_sided ? 1 : 2), "the last axis must hold real or complex numbers");
  Ints dims = with_dim(signal.dims(), axis, one_sided ? length / 2 + 1 : length);
  dims.back() = 2;
  checked_count(dims);
  call.budget.allocate_numbers(2 * length);
  const Lanes from(Dims(signal.dims()).first(dims.size() - 1), axis);
  const Lanes to(Dims(dims).first(dims.size() - 1), axis);
  const int64_t terms = std::min(from.length, length);

  const auto formula = [=](const Arrays<double>& in, std::span<double> out) {
    std::vector<std::pair<double, double>> roots(length);
    for (int64_t k = 0; k < length; ++k) {
      const double angle = (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
      roots[k] = {std::cos(angle), std::sin(angle)};
    }
    const double divisor = inverse ? static_cast<double>(length) : 1;
    for (int64_t lane = 0; lane < to.count; ++lane) {
      for (int64_t k = 0; k < to.length; ++k) {
        double* sum = &out[to.at(lane, k) * 2];
        for (int64_t n = 0; n < terms; ++n) {
          const double* x = &in[0][from.at(lane, n) * parts];
          const double imaginary = parts == 2 ? x[1] : 0;
          const auto [cosine, sine] = roots[k * n % length];
          sum[0] += (x[0] * cosine - imaginary * sine) / divisor;
          sum[1] += (x[0] * sine + imaginary * cosine) / divisor;
        }
      }
    }
  };
  return compute(call, type, dims, {signal}, 8 * static_cast<double>(terms), formula);
}

}  // namespace

Data dft(const Call& call) {
  const Tensor& signal = call.tensor(0);
  const int64_t axis = wrap_index(call.has(2) ? call.integer(2) : call.int_attribute("axis", -2), signal.rank());
  require(axis < signal.rank() - 1, "an axis or index is out of range");
  const int64_t length = call.has(1) ? call.integer(1) : signal.dims()[axis];
  return {transformed(call, signal.type(), signal, {axis, length, call.flag("inverse"), call.flag("onesided")})};
}

Data stft(const Call& call) {
  const Tensor& signal = call.tensor(0);
  require(signal.rank() == 3 && (call.has(2) || call.has(3)), "the signal or its frames are not well defined");
  const Ints& dims = signal.dims();
  const int64_t step = call.integer(1);
  const int64_t length = call.has(3) ? call.integer(3) : call.tensor(2).count();
  require(step > 0 && step <= dims[1] && length > 0 && length <= dims[1], "the frames do not fit the signal");
  Tensor frames = strided(call, signal, {dims[0], (dims[1] - length) / step + 1, length, dims[2]},
                          {dims[1] * dims[2], step * dims[2], dims[2], 1});
  if (call.has(2)) {
    require(call.tensor(2).dims() == Ints{length}, "the window does not match the frames");
    frames =
        map_as<double>(call, ElementType::Float64, std::multiplies<>(), frames, call.tensor(2).reshaped({length, 1}));
  }
  return {transformed(call, signal.type(), frames, {2, length, false, call.flag("onesided")})};
}

}  // namespace onnxmill::eval::kernels
