#include "eval/linear.h"

#include <algorithm>
#include <utility>

#include "eval/compute.h"
#include "eval/matrix_product.h"
#include "eval/window.h"

namespace onnxmill::eval {
namespace {

template <class T>
Tensor multiply_stacks(const Call& call, ElementType type, const Tensor& a, const Tensor& b) {
  const Dims a_stack = Dims(a.dims()).first(a.rank() - 2);
  const Dims b_stack = Dims(b.dims()).first(b.rank() - 2);
  const ProductSize size{a.dims()[a_stack.size()], a.dims().back(), b.dims().back()};
  require(b.dims()[b_stack.size()] == size.depth, "the inner dimensions do not match");
  require(size.depth > 0, "ONNX Runtime does not give zeros for an empty sum of products");
  const Ints stack = broadcast_dims(a_stack, b_stack);
  return compute<T>(call, type, joined(stack, Ints{size.rows, size.columns}), {a, b}, static_cast<double>(size.depth),
                    [=, a_strides = broadcast_strides(a_stack, stack), b_strides = broadcast_strides(b_stack, stack)](
                        const Arrays<T>& in, std::span<T> out) {
                      for (int64_t i = 0; i < product(stack); ++i) {
                        add_product(in[0].data() + offset_of(i, stack, a_strides) * size.rows * size.depth,
                                    in[1].data() + offset_of(i, stack, b_strides) * size.depth * size.columns,
                                    &out[i * size.rows * size.columns], size);
                      }
                    });
}

}  // namespace

Tensor multiplied(const Call& call, ElementType type, Tensor a, Tensor b) {
  require(a.rank() > 0 && b.rank() > 0, "an operand is a scalar");
  const bool row_vector = a.rank() == 1;
  const bool column_vector = b.rank() == 1;
  if (row_vector) a = a.reshaped({1, a.count()});
  if (column_vector) b = b.reshaped({b.count(), 1});
  const Tensor result =
      is_floating(type) ? multiply_stacks<double>(call, type, a, b) : multiply_stacks<uint64_t>(call, type, a, b);
  Ints dims = result.dims();
  if (row_vector) dims.erase(dims.end() - 2);
  if (column_vector) dims.pop_back();
  return result.reshaped(std::move(dims));
}

Tensor convolved(const Call& call, ElementType type, const Tensor& image, const Tensor& weights, const Tensor* bias) {
  const Window window = Window::over(call, spatial_dims(image), kernel_dims(call, weights));
  const int64_t groups = call.int_attribute("group");
  const int64_t filters = weights.dims()[0];
  const int64_t channels = weights.dims()[1];
  require(groups > 0 && filters % groups == 0 && checked_multiply(channels, groups) == image.dims()[1],
          "the channels do not divide into the groups");
  require(!bias || bias->dims() == Ints{filters}, "the bias must have one entry for each filter");
  require(all_finite(call, weights), "runtimes differ on such a weight times the padding");

  std::vector<Tensor> operands{image, weights};
  if (bias) operands.push_back(*bias);
  const int64_t batch = image.dims()[0];
  const ProductSize size{filters / groups, channels * window.kernel_count(), 1};
  const auto formula = [=](const Arrays<double>& in, std::span<double> out) {
    std::vector<double> patch(size.depth);
    std::vector<double> sums(size.rows);
    window.for_each([&](int64_t position, std::span<const Tap> taps) {
      std::ranges::fill(patch, 0);
      for (int64_t slab = 0; slab < batch * groups; ++slab) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          const double* plane = &in[0][(slab * channels + channel) * window.image_count()];
          for (const Tap tap : taps) patch[channel * window.kernel_count() + tap.kernel] = plane[tap.image];
        }
        const int64_t first_filter = slab % groups * size.rows;
        for (int64_t i = 0; i < size.rows; ++i) sums[i] = in.size() > 2 ? in[2][first_filter + i] : 0;
        add_product(&in[1][first_filter * size.depth], patch.data(), sums.data(), size);
        for (int64_t i = 0; i < size.rows; ++i)
          out[(slab * size.rows + i) * window.position_count() + position] = sums[i];
      }
    });
  };
  return compute(call, type, joined(Ints{batch, filters}, window.positions()), std::move(operands),
                 static_cast<double>(size.depth) * 2, formula);
}

}  // namespace onnxmill::eval
