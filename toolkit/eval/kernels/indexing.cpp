// Operators that read or write elements at places that an operand names.
#include <algorithm>
#include <array>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"
#include "ir/numbers.h"

namespace onnxmill::eval::kernels {
namespace {

/// Blocks of `block` elements within a tensor, by the offset at which each begins.
struct Places {
  Ints offsets;
  int64_t block = 1;
  Ints dims;  ///< Of a tensor that holds the blocks one after another.
};

Places element_places(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Tensor& indices = call.tensor(1);
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  require(indices.rank() == data.rank(), "the indices must have the rank of the data");
  for (int64_t other = 0; other < data.rank(); ++other) {
    require(other == axis || indices.dims()[other] <= data.dims()[other], "the indices reach beyond the data");
  }
  Ints strides = strides_of(data.dims());
  const int64_t stride = std::exchange(strides[axis], 0);
  Ints offsets = call.ints(indices);
  for (int64_t i = 0; i < indices.count(); ++i) {
    offsets[i] = wrap_index(offsets[i], data.dims()[axis]) * stride + offset_of(i, indices.dims(), strides);
  }
  return {std::move(offsets), 1, indices.dims()};
}

Places tuple_places(const Call& call) {
  const Dims dims = call.tensor(0).dims();
  const Dims index_dims = call.tensor(1).dims();
  const int64_t batch_axes = call.int_attribute("batch_dims");
  require(batch_axes >= 0 && batch_axes < std::ssize(index_dims), "the indices have too few axes");
  const int64_t depth = index_dims.back();
  require(depth >= 1 && batch_axes + depth <= std::ssize(dims), "an index has the wrong number of coordinates");
  require(std::ranges::equal(dims.first(batch_axes), index_dims.first(batch_axes)), "the batch axes do not match");
  const Ints coordinates = call.ints(call.tensor(1));
  const Ints strides = strides_of(dims);
  const int64_t per_batch = product(index_dims, batch_axes, index_dims.size() - 1);
  Ints offsets(coordinates.size() / depth);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    offsets[i] = i / per_batch * product(dims, batch_axes);
    for (int64_t k = 0; k < depth; ++k) {
      offsets[i] += wrap_index(coordinates[i * depth + k], dims[batch_axes + k]) * strides[batch_axes + k];
    }
  }
  return {std::move(offsets), product(dims, batch_axes + depth),
          joined(index_dims.first(index_dims.size() - 1), dims.subspan(batch_axes + depth))};
}

Tensor read_places(const Call& call, Places places) {
  return picked(call, std::move(places.dims), {call.tensor(0)}, places.block,
                [offsets = std::move(places.offsets)](int64_t i) { return offsets[i]; });
}

Tensor overwrite_places(const Call& call, const Places& places, const Tensor& updates) {
  const Tensor& data = call.tensor(0);
  if (updates.count() == 0) return data;
  call.budget.allocate_numbers(data.count() / places.block);
  Ints sources(data.count() / places.block);
  for (int64_t i = 0; i < std::ssize(sources); ++i) sources[i] = i * places.block;
  for (int64_t i = 0; i < std::ssize(places.offsets); ++i) {
    int64_t& source = sources[places.offsets[i] / places.block];
    require(source >= 0, "an element is written twice, in no defined order");
    source = in_second(i * places.block);
  }
  return picked(call, data.dims(), {data, updates}, places.block,
                [sources = std::move(sources)](int64_t i) { return sources[i]; });
}

template <class T>
Tensor combine_places(const Call& call, const Places& places, T (*combine)(T, T)) {
  const Tensor& data = call.tensor(0);
  return compute<T>(call, data.type(), data.dims(), {data, call.tensor(2)}, 1,
                    [=](const Arrays<T>& in, std::span<T> out) {
                      std::ranges::copy(in[0], out.begin());
                      for (size_t i = 0; i < in[1].size(); ++i) {
                        T& target = out[places.offsets[i / places.block] + i % places.block];
                        target = combine(target, in[1][i]);
                      }
                    });
}

/// `T` is the type that `compute` works in, and `Ordered` the one that its values compare in.
template <class T, class Ordered>
Tensor reduce_places(const Call& call, const Places& places, std::string_view reduction) {
  if (reduction == "add") return combine_places<T>(call, places, [](T a, T b) { return a + b; });
  if (reduction == "mul") return combine_places<T>(call, places, [](T a, T b) { return a * b; });
  require(call.opset >= 18 && (reduction == "max" || reduction == "min"), "the reduction is not known");
  require(!has_nan(call, call.tensor(0)) && !has_nan(call, call.tensor(2)),
          "the standard gives NaN no place in an order");
  if (reduction == "max")
    return combine_places<T>(call, places, [](T a, T b) { return Ordered(a) < Ordered(b) ? b : a; });
  return combine_places<T>(call, places, [](T a, T b) { return Ordered(b) < Ordered(a) ? b : a; });
}

Tensor average_places(const Call& call, const Places& places) {
  const Tensor& data = call.tensor(0);
  const Tensor& updates = call.tensor(2);
  const bool is_whole = is_integer(data.type());
  require(call.opset >= 29 && (is_whole || is_floating(data.type())), "the reduction is not known");
  const double limit = (is_whole ? kExactIntegers : number_format(ElementType::Float64)->largest) /
                       static_cast<double>(updates.count() + 1);
  const auto is_too_large = [=](double x) { return std::isfinite(x) && std::fabs(x) >= limit; };
  require(!any_element<double>(call, data, is_too_large) && !any_element<double>(call, updates, is_too_large),
          "a sum could overflow");
  return compute(call, data.type(), data.dims(), {data, updates}, 1,
                 [=](const Arrays<double>& in, std::span<double> out) {
                   std::vector<double> counts(out.size(), 1);
                   std::ranges::copy(in[0], out.begin());
                   for (size_t i = 0; i < in[1].size(); ++i) {
                     const size_t place = places.offsets[i / places.block] + i % places.block;
                     out[place] += in[1][i];
                     ++counts[place];
                   }
                   for (size_t i = 0; i < out.size(); ++i)
                     out[i] = is_whole ? std::floor(out[i] / counts[i]) : out[i] / counts[i];
                 });
}

Ints nonzero_offsets(const Call& call, const Tensor& tensor) {
  Ints offsets = call.ints(converted(call, tensor, ElementType::Bool));
  size_t count = 0;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (offsets[i] != 0) offsets[count++] = i;
  }
  offsets.resize(count);
  return offsets;
}

}  // namespace

Data scatter(const Call& call) {
  const Places places = call.op == Op::ScatterND ? tuple_places(call) : element_places(call);
  const Tensor& updates = call.tensor(2);
  require(updates.dims() == places.dims, "the updates do not match the indices");
  const std::string_view reduction = call.string_attribute("reduction", "none");
  if (reduction == "none") return {overwrite_places(call, places, updates)};
  if (reduction == "mean") return {average_places(call, places)};
  if (is_floating(updates.type())) return {reduce_places<double, double>(call, places, reduction)};
  if (is_signed_integer(updates.type())) return {reduce_places<uint64_t, int64_t>(call, places, reduction)};
  return {reduce_places<uint64_t, uint64_t>(call, places, reduction)};
}

Data tensor_scatter(const Call& call) {
  const Tensor& cache = call.tensor(0);
  const Tensor& update = call.tensor(1);
  const int64_t axis = wrap_index(call.int_attribute("axis"), cache.rank());
  const int64_t capacity = cache.dims()[axis];
  require(axis > 0 && update.rank() == cache.rank() && with_dim(update.dims(), axis, capacity) == cache.dims() &&
              update.dims()[axis] <= capacity,
          "the update does not fit the cache");
  if (update.count() == 0) return {cache};
  const int64_t length = update.dims()[axis];
  const std::string_view mode = call.string_attribute("mode");
  require(mode == "linear" || mode == "circular", "the mode is not known");
  Places places{.block = product(cache.dims(), axis + 1)};
  call.budget.allocate_numbers(update.count() / places.block);
  const Ints starts = call.has(2) ? call.ints(call.tensor(2)) : Ints(cache.dims()[0]);
  require(std::ssize(starts) == cache.dims()[0], "there must be one index for each batch entry");
  for (int64_t row = 0; row < product(cache.dims(), 0, axis); ++row) {
    const int64_t start = starts[row / product(cache.dims(), 1, axis)];
    require(start >= 0 && (mode == "circular" || start <= capacity - length), "an axis or index is out of range");
    for (int64_t i = 0; i < length; ++i) {
      places.offsets.push_back((row * capacity + (start % capacity + i) % capacity) * places.block);
    }
  }
  return {overwrite_places(call, places, update)};
}

Data gather(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  return {gathered(call, data, axis, call.ints(call.tensor(1)), call.tensor(1).dims())};
}

Data gather_elements(const Call& call) { return {read_places(call, element_places(call))}; }

Data gather_nd(const Call& call) { return {read_places(call, tuple_places(call))}; }

Data compress(const Call& call) {
  require(call.tensor(1).rank() == 1, "the condition must have one axis");
  const Tensor data = call.attribute("axis") ? call.tensor(0) : call.tensor(0).reshaped({call.tensor(0).count()});
  const Ints kept = nonzero_offsets(call, call.tensor(1));
  return {gathered(call, data, wrap_index(call.int_attribute("axis"), data.rank()), kept, Ints{std::ssize(kept)})};
}

Data non_zero(const Call& call) {
  const Tensor& data = call.tensor(0);
  require(data.rank() > 0, "runtimes differ on the shape for a scalar");
  const Ints offsets = nonzero_offsets(call, data);
  const Ints strides = strides_of(data.dims());
  const int64_t count = std::ssize(offsets);
  call.budget.allocate_numbers(data.rank() * count);
  Ints coordinates(data.rank() * count);
  for (int64_t i = 0; i < std::ssize(coordinates); ++i) {
    coordinates[i] = offsets[i % count] / strides[i / count] % data.dims()[i / count];
  }
  return {Tensor::of<int64_t>({data.rank(), count}, coordinates)};
}

Data reverse_sequence(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t time_axis = call.int_attribute("time_axis");
  require(data.rank() >= 2 && (time_axis == 0 || time_axis == 1) && call.int_attribute("batch_axis") == 1 - time_axis,
          "the time and batch axes must be the first two");
  const Ints lengths = call.list("sequence_lens");
  require(std::ssize(lengths) == data.dims()[1 - time_axis], "there must be one length for each batch entry");
  for (const int64_t length : lengths) {
    require(length > 0 && length <= data.dims()[time_axis], "a length is out of range");
  }
  const int64_t block = product(data.dims(), 2);
  return {picked(call, data.dims(), {data}, block, [=, columns = data.dims()[1]](int64_t i) {
    std::array<int64_t, 2> at{i / columns, i % columns};
    const int64_t length = lengths[at[1 - time_axis]];
    if (at[time_axis] < length) at[time_axis] = length - 1 - at[time_axis];
    return (at[0] * columns + at[1]) * block;
  })};
}

}  // namespace onnxmill::eval::kernels
