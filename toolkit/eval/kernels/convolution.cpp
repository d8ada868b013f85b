// Convolutions, and Col2Im, which is the geometry of a transposed one without its weights.
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/linear.h"
#include "eval/matrix_product.h"
#include "eval/window.h"

namespace onnxmill::eval::kernels {

Data conv(const Call& call) {
  return {convolved(call, call.tensor(0).type(), call.tensor(0), call.tensor(1), call.named_input("B"))};
}

Data conv_transpose(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Tensor& weights = call.tensor(1);
  const Window window =
      Window::behind(call, spatial_dims(data), kernel_dims(call, weights), call.find_list("output_shape"));
  const int64_t groups = call.int_attribute("group");
  require(groups > 0 && weights.dims()[0] == data.dims()[1] && data.dims()[1] % groups == 0,
          "the channels do not divide into the groups");
  const int64_t batch = data.dims()[0];
  const int64_t filters = weights.dims()[1];
  const ProductSize size{1, data.dims()[1] / groups, filters * window.kernel_count()};
  std::vector<Tensor> operands{data, weights};
  if (call.has(2)) {
    require(call.tensor(2).dims() == Ints{filters * groups}, "the bias must have one entry for each filter");
    operands.push_back(call.tensor(2));
  }
  call.budget.spend(static_cast<double>(data.count()) * static_cast<double>(size.columns) * 2);

  const auto formula = [=](const Arrays<double>& in, std::span<double> out) {
    for (size_t i = 0; in.size() > 2 && i < out.size(); ++i) out[i] = in[2][i / window.image_count() % in[2].size()];
    std::vector<double> pixel(size.depth);
    std::vector<double> patch;
    window.for_each([&](int64_t position, std::span<const Tap> taps) {
      for (int64_t slab = 0; slab < batch * groups; ++slab) {
        for (int64_t i = 0; i < size.depth; ++i)
          pixel[i] = in[0][(slab * size.depth + i) * window.position_count() + position];
        patch.assign(size.columns, 0);
        add_product(pixel.data(), &in[1][slab % groups * size.depth * size.columns], patch.data(), size);
        for (int64_t filter = 0; filter < filters; ++filter) {
          double* plane = &out[(slab * filters + filter) * window.image_count()];
          for (const Tap tap : taps) plane[tap.image] += patch[filter * window.kernel_count() + tap.kernel];
        }
      }
    });
  };
  return {compute(call, data.type(), joined(Ints{batch, filters * groups}, window.image()), std::move(operands), 1,
                  formula)};
}

Data col2im(const Call& call) {
  const Tensor& columns = call.tensor(0);
  const Window window = Window::over(call, call.list("image_shape"), call.list("block_shape"));
  require(is_floating(columns.type()), "the element type is not supported");
  require(columns.rank() == 3 && columns.dims()[1] % window.kernel_count() == 0 &&
              columns.dims()[2] == window.position_count(),
          "the columns do not match the blocks");
  const Ints planes{columns.dims()[0], columns.dims()[1] / window.kernel_count()};
  return {compute(call, columns.type(), joined(planes, window.image()), {columns}, 1,
                  [=](const Arrays<double>& in, std::span<double> out) {
                    window.for_each([&](int64_t position, std::span<const Tap> taps) {
                      for (int64_t plane = 0; plane < product(planes); ++plane) {
                        for (const Tap tap : taps) {
                          const int64_t row = plane * window.kernel_count() + tap.kernel;
                          out[plane * window.image_count() + tap.image] +=
                              in[0][row * window.position_count() + position];
                        }
                      }
                    });
                  })};
}

}  // namespace onnxmill::eval::kernels
