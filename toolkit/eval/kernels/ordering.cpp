// Operators that rank elements.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

/// For each lane the index of its largest or smallest key.
Ints extreme_indices(const Ints& keys, const Lanes& lanes, bool largest, bool last_of_equals) {
  require(lanes.length > 0, "the axis is empty");
  Ints indices(lanes.count);
  for (int64_t lane = 0; lane < lanes.count; ++lane) {
    for (int64_t i = 1; i < lanes.length; ++i) {
      const int64_t key = keys[lanes.at(lane, i)];
      const int64_t best = keys[lanes.at(lane, indices[lane])];
      if (key == best ? last_of_equals : (key > best) == largest) indices[lane] = i;
    }
  }
  return indices;
}

}  // namespace

Data arg_extreme(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  const Ints indices = extreme_indices(order_keys(call, data), Lanes(data.dims(), axis), call.op == Op::ArgMax,
                                       call.flag("select_last_index"));
  Ints dims = with_dim(data.dims(), axis, 1);
  if (!call.flag("keepdims")) dims.erase(dims.begin() + axis);
  return {Tensor::of<int64_t>(std::move(dims), indices)};
}

Data hardmax(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Lanes lanes = softmax_lanes(data.dims(), call.int_attribute("axis"), call.opset);
  const Ints indices = extreme_indices(order_keys(call, data), lanes, true, false);
  return {compute(call, data.type(), data.dims(), {}, 1, [=](const Arrays<double>&, std::span<double> out) {
    for (int64_t lane = 0; lane < lanes.count; ++lane) out[lanes.at(lane, indices[lane])] = 1;
  })};
}

Data top_k(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  const int64_t k = call.opset < 10 ? call.int_attribute("k") : call.integer(1);
  const Lanes in(data.dims(), axis);
  require(k >= 0 && k <= in.length, "k is out of range");
  require(k <= 1 || call.flag("sorted", true), "the order of the results is not defined");
  const Ints dims = with_dim(data.dims(), axis, k);
  const Lanes out(dims, axis);
  call.budget.spend(static_cast<double>(data.count()) * std::log2(k + 1) * 4);
  call.budget.allocate_numbers(2 * (product(dims) + in.length));

  const Ints keys = order_keys(call, data);
  const bool largest = call.flag("largest", true);
  Ints indices(product(dims));
  Ints offsets(indices.size());
  std::vector<std::pair<int64_t, int64_t>> ranked(in.length);
  for (int64_t lane = 0; lane < in.count; ++lane) {
    for (int64_t i = 0; i < in.length; ++i) ranked[i] = {largest ? ~keys[in.at(lane, i)] : keys[in.at(lane, i)], i};
    std::partial_sort(ranked.begin(), ranked.begin() + k, ranked.end());
    for (int64_t i = 0; i < k; ++i) {
      indices[out.at(lane, i)] = ranked[i].second;
      offsets[out.at(lane, i)] = in.at(lane, ranked[i].second);
    }
  }
  return {picked(call, dims, data, std::move(offsets)), Tensor::of<int64_t>(dims, indices)};
}

Data unique(const Call& call) {
  const Tensor data = call.attribute("axis") ? call.tensor(0) : call.tensor(0).reshaped({call.tensor(0).count()});
  require(data.count() > 0, "runtimes differ on an empty operand");
  const int64_t axis = wrap_index(call.int_attribute("axis"), data.rank());
  const Lanes lanes(data.dims(), axis);
  constexpr int64_t kNumbersPerEntry = 16;
  call.budget.allocate_numbers(data.count() + kNumbersPerEntry * lanes.length);
  const Ints keys = order_keys(call, data);

  std::map<Ints, int64_t> first_seen;
  Ints inverse(lanes.length);  // At first, the index at which each slice first occurs.
  Ints firsts;
  for (int64_t i = 0; i < lanes.length; ++i) {
    Ints slice(lanes.count);
    for (int64_t lane = 0; lane < lanes.count; ++lane) slice[lane] = keys[lanes.at(lane, i)];
    inverse[i] = first_seen.try_emplace(std::move(slice), i).first->second;
    if (inverse[i] == i) firsts.push_back(i);
  }
  if (call.flag("sorted")) {
    for (size_t next = 0; const auto& [slice, first] : first_seen) firsts[next++] = first;
  }
  Ints places(lanes.length);
  for (int64_t place = 0; place < std::ssize(firsts); ++place) places[firsts[place]] = place;
  Ints counts(firsts.size());
  for (int64_t& index : inverse) {
    index = places[index];
    ++counts[index];
  }
  return {gathered(call, data, axis, firsts, Ints{std::ssize(firsts)}), Tensor::list(firsts), Tensor::list(inverse),
          Tensor::list(counts)};
}

}  // namespace onnxmill::eval::kernels
