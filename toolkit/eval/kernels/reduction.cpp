// Reductions and running totals. Floats are accumulated in double, in the order of their indices.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"
#include "ir/numbers.h"

namespace onnxmill::eval::kernels {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The operand laid out so that each run of `length` elements gives one element of the result.
struct Rows {
  Tensor data;
  int64_t length;
  Ints result_dims;
};

Rows rows_of(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Ints given = call.find_list("axes").value_or(Ints());
  const bool no_op = given.empty() && call.flag("noop_with_empty_axes");
  const Ints axes = given.empty() && !no_op ? first_integers(data.rank()) : wrap_axes(given, data.rank());
  require(data.count() > 0 || (given.empty() ? !no_op : axes == given),
          "on an empty operand ONNX Runtime ignores negative axes and noop_with_empty_axes");
  Ints is_reduced(data.rank());
  for (const int64_t axis : axes) is_reduced[axis] = 1;
  Ints kept;
  Ints reduced;
  Ints dims;
  for (int64_t axis = 0; axis < data.rank(); ++axis) {
    (is_reduced[axis] != 0 ? reduced : kept).push_back(axis);
    if (is_reduced[axis] == 0 || call.flag("keepdims")) dims.push_back(is_reduced[axis] != 0 ? 1 : data.dims()[axis]);
  }
  const int64_t length = product(permuted(data.dims(), reduced));
  require(length > 0 || call.op != Op::ReduceMean, "the mean of nothing is not defined");
  return {transposed(call, data, joined(kept, reduced)), length, std::move(dims)};
}

double log_sum_exp(std::span<const double> row) {
  double largest = -kInfinity;
  for (const double x : row) largest = std::max(largest, x);
  const double shift = std::isfinite(largest) ? largest : 0;
  double sum = 0;
  for (const double x : row) sum += std::exp(x - shift);
  return std::log(sum) + shift;
}

double reduce_floats(Op op, std::span<const double> row) {
  if (op == Op::ReduceLogSumExp) return log_sum_exp(row);
  double total = op == Op::ReduceProd ? 1 : 0;
  for (const double x : row) {
    switch (op) {
      case Op::ReduceProd: total *= x; break;
      case Op::ReduceL1: total += std::fabs(x); break;
      case Op::ReduceL2:
      case Op::ReduceSumSquare: total += x * x; break;
      default: total += x;
    }
  }
  if (op == Op::ReduceMean) return total / static_cast<double>(row.size());
  if (op == Op::ReduceL2) return std::sqrt(total);
  return op == Op::ReduceLogSum ? std::log(total) : total;
}

/// Some runtimes wrap and others saturate, so overflow is refused.
int64_t reduce_integers(Op op, ElementType type, Dims row) {
  int64_t total = op == Op::ReduceProd ? 1 : 0;
  for (const int64_t x : row) {
    switch (op) {
      case Op::ReduceProd: total = checked_multiply(total, x); break;
      case Op::ReduceL1: total = checked_add(total, checked_multiply(x, x < 0 ? -1 : 1)); break;
      case Op::ReduceSumSquare: total = checked_add(total, checked_multiply(x, x)); break;
      case Op::ReduceMean:
      case Op::ReduceSum: total = checked_add(total, x); break;
      default: refuse("the standard does not say how to round the result");
    }
    require(total >= lowest_of(type) && total <= highest_of(type), "an integer overflows");
  }
  return op == Op::ReduceMean ? total / std::ssize(row) : total;
}

Tensor extreme_of_nothing(ElementType type, bool largest) {
  require(is_floating(type), "runtimes differ on the extreme of no integers");
  return scalar_of(type, largest ? -kInfinity : kInfinity);
}

template <class T>
Tensor running_totals(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Lanes lanes(data.dims(), wrap_index(call.integer(1), data.rank()));
  const bool multiply = call.op == Op::CumProd;
  const bool exclusive = call.flag("exclusive");
  const bool reverse = call.flag("reverse");
  return compute<T>(call, data.type(), data.dims(), {data}, 1, [=](const Arrays<T>& in, std::span<T> out) {
    for (int64_t lane = 0; lane < lanes.count; ++lane) {
      T total = multiply ? 1 : 0;
      for (int64_t step = 0; step < lanes.length; ++step) {
        const int64_t at = lanes.at(lane, reverse ? lanes.length - 1 - step : step);
        const T before = std::exchange(total, multiply ? total * in[0][at] : total + in[0][at]);
        out[at] = exclusive ? before : total;
      }
    }
  });
}

}  // namespace

Data reduce(const Call& call) {
  const Rows rows = rows_of(call);
  const ElementType type = rows.data.type();
  const int64_t length = rows.length;
  if (is_floating(type)) {
    return {compute(call, type, rows.result_dims, {rows.data}, 1,
                    [length, op = call.op](const Arrays<double>& in, std::span<double> out) {
                      for (size_t i = 0; i < out.size(); ++i) {
                        out[i] = reduce_floats(op, std::span(in[0]).subspan(i * length, length));
                      }
                    })};
  }
  require(length > 0 || (call.op != Op::ReduceLogSum && call.op != Op::ReduceLogSumExp), "no integer is infinite");
  const Ints values = call.ints(rows.data);
  call.budget.allocate_numbers(product(rows.result_dims));
  Ints totals(product(rows.result_dims));
  for (size_t i = 0; i < totals.size(); ++i) {
    totals[i] = reduce_integers(call.op, type, Dims(values).subspan(i * length, length));
  }
  return {tensor_of_ints(type, rows.result_dims, totals)};
}

Data reduce_extreme(const Call& call) {
  const Rows rows = rows_of(call);
  const bool largest = call.op == Op::ReduceMax;
  if (rows.length == 0) return {expanded(call, extreme_of_nothing(rows.data.type(), largest), rows.result_dims)};
  const Tensor data = call.loaded(rows.data);
  const Ints keys = order_keys(call, data);
  Ints offsets(product(rows.result_dims));
  for (size_t i = 0; i < offsets.size(); ++i) {
    const Dims row = Dims(keys).subspan(i * rows.length, rows.length);
    offsets[i] = &*(largest ? std::ranges::max_element(row) : std::ranges::min_element(row)) - keys.data();
  }
  return {picked(call, rows.result_dims, data, std::move(offsets))};
}

Data accumulate(const Call& call) {
  return {is_floating(call.tensor(0).type()) ? running_totals<double>(call) : running_totals<uint64_t>(call)};
}

}  // namespace onnxmill::eval::kernels
