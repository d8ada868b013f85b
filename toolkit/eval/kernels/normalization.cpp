// Normalizations. Some have function bodies, but those take the variance as E[x²] - E[x]² in float, which cancels.
#include <algorithm>
#include <cmath>
#include <utility>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

struct Moments {
  Tensor mean;
  Tensor variance;
};

/// Of each of the equal runs of `data` that the elements of `dims` stand for. Not `centred`, the mean counts as 0.
Moments moments_of(const Call& call, const Tensor& data, const Ints& dims, bool centred = true) {
  require(data.count() > 0, "the mean of nothing is not defined");
  require(all_finite(call, data), "the result depends on how the variance is computed");
  const std::vector<double> values = call.doubles(data);
  call.budget.allocate_numbers(4 * product(dims));
  std::vector<double> means(product(dims));
  std::vector<double> variances(means.size());
  const size_t length = values.size() / means.size();
  for (size_t i = 0; i < means.size(); ++i) {
    const auto run = std::span(values).subspan(i * length, length);
    if (centred) means[i] = std::ranges::fold_left(run, 0.0, std::plus()) / static_cast<double>(length);
    for (const double x : run) variances[i] += (x - means[i]) * (x - means[i]);
    variances[i] /= static_cast<double>(length);
  }
  return {Tensor::of<double>(dims, means), Tensor::of<double>(dims, variances)};
}

/// All operands must broadcast to the shape of `data`.
Tensor normalized(const Call& call, const Tensor& data, const Moments& moments, const Tensor& scale, const Tensor& bias,
                  ElementType type) {
  for (const Tensor& operand : {scale, bias}) {
    require(broadcast_dims(data.dims(), operand.dims()) == data.dims(), "the shapes do not broadcast");
  }
  const double epsilon = call.float_attribute("epsilon");
  const auto function = [=](double x, double mean, double variance, double factor, double offset) {
    return (x - mean) / std::sqrt(variance + epsilon) * factor + offset;
  };
  return map_as<double>(call, type, function, data, moments.mean, moments.variance, scale, bias);
}

Tensor per_channel(const Call& call, size_t input) {
  const Tensor& data = call.tensor(0);
  require(data.rank() >= 2 && call.tensor(input).dims() == Ints{data.dims()[1]},
          "an operand must have one entry for each channel");
  return aligned_to_axis(call.tensor(input), 1, data.rank());
}

}  // namespace

Data softmax(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Lanes lanes = softmax_lanes(data.dims(), call.int_attribute("axis"), call.opset);
  const auto formula = [lanes, logarithm = call.op == Op::LogSoftmax](const Arrays<double>& in, std::span<double> out) {
    for (int64_t lane = 0; lane < lanes.count; ++lane) {
      double largest = in[0][lanes.at(lane, 0)];
      for (int64_t i = 1; i < lanes.length; ++i) largest = std::max(largest, in[0][lanes.at(lane, i)]);
      double sum = 0;
      for (int64_t i = 0; i < lanes.length; ++i) sum += std::exp(in[0][lanes.at(lane, i)] - largest);
      for (int64_t i = 0; i < lanes.length; ++i) {
        const double shifted = in[0][lanes.at(lane, i)] - largest;
        out[lanes.at(lane, i)] = logarithm ? shifted - std::log(sum) : std::exp(shifted) / sum;
      }
    }
  };
  const Tensor result = compute(call, data.type(), data.dims(), {data}, 8, formula);
  require(all_finite(call, data) || !has_nan(call, result), "runtimes differ on rows without a finite maximum");
  return {result};
}

Data lp_normalization(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Lanes lanes(data.dims(), wrap_index(call.int_attribute("axis"), data.rank()));
  const int64_t p = call.int_attribute("p");
  require(p == 1 || p == 2, "p must be 1 or 2");
  return {compute(call, data.type(), data.dims(), {data}, 2, [=](const Arrays<double>& in, std::span<double> out) {
    for (int64_t lane = 0; lane < lanes.count; ++lane) {
      double sum = 0;
      for (int64_t i = 0; i < lanes.length; ++i) {
        const double x = in[0][lanes.at(lane, i)];
        sum += p == 1 ? std::fabs(x) : x * x;
      }
      const double norm = p == 1 ? sum : std::sqrt(sum);
      for (int64_t i = 0; norm != 0 && i < lanes.length; ++i) out[lanes.at(lane, i)] = in[0][lanes.at(lane, i)] / norm;
    }
  })};
}

Data lrn(const Call& call) {
  const Tensor& data = call.tensor(0);
  const int64_t size = call.int_attribute("size");
  require(data.rank() >= 3 && size > 0, "an operand or attribute is out of range");
  const Lanes lanes(data.dims(), 1);
  const double scale = call.float_attribute("alpha") / static_cast<double>(size);
  const double beta = call.float_attribute("beta");
  const double bias = call.float_attribute("bias");
  const auto formula = [=](const Arrays<double>& in, std::span<double> out) {
    for (int64_t lane = 0; lane < lanes.count; ++lane) {
      for (int64_t i = 0; i < lanes.length; ++i) {
        double sum = 0;
        for (int64_t k = std::max<int64_t>(i - (size - 1) / 2, 0); k <= std::min(i + size / 2, lanes.length - 1); ++k) {
          sum += in[0][lanes.at(lane, k)] * in[0][lanes.at(lane, k)];
        }
        out[lanes.at(lane, i)] = in[0][lanes.at(lane, i)] / std::pow(bias + scale * sum, beta);
      }
    }
  };
  return {compute(call, data.type(), data.dims(), {data}, static_cast<double>(size) * 4, formula)};
}

Data batch_normalization(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Moments running{per_channel(call, 3), per_channel(call, 4)};
  const auto result = [&](const Moments& moments) {
    return normalized(call, data, moments, per_channel(call, 1), per_channel(call, 2), data.type());
  };
  if (!call.flag("training_mode")) {
    require(call.output_count() == 1 && call.flag("is_test", true) && call.flag("spatial", true),
            "this form of BatchNormalization is not supported");
    return {result(running)};
  }
  Ints channels_first = first_integers(data.rank());
  std::swap(channels_first[0], channels_first[1]);
  const Moments batch = moments_of(call, transposed(call, data, channels_first), running.mean.dims());
  const double momentum = call.float_attribute("momentum");
  const auto updated = [&](const Tensor& old, const Tensor& current) {
    const auto blend = [=](double a, double b) { return a * momentum + b * (1 - momentum); };
    return map_as<double>(call, old.type(), blend, old, current).reshaped({old.count()});
  };
  return {result(batch), updated(running.mean, batch.mean), updated(running.variance, batch.variance)};
}

Data group_normalization(const Call& call) {
  const Tensor& data = call.tensor(0);
  require(data.rank() >= 3 && data.count() > 0, "an operand is empty or has no spatial axes");
  const int64_t channels = data.dims()[1];
  const int64_t groups = call.int_attribute("num_groups", channels);
  require(groups > 0 && channels % groups == 0, "the channels do not divide into the groups");
  const bool per_group = call.op == Op::GroupNormalization && call.opset < 21;
  const auto parameter = [&](size_t input) {
    require(call.tensor(input).dims() == Ints{per_group ? groups : channels}, "a scale or bias has the wrong shape");
    return call.tensor(input).reshaped({groups, per_group ? 1 : channels / groups, 1});
  };
  const Tensor grouped = data.reshaped({data.dims()[0], groups, channels / groups, product(data.dims(), 2)});
  const Moments moments = moments_of(call, data, {data.dims()[0], groups, 1, 1});
  return {normalized(call, grouped, moments, parameter(1), parameter(2), data.type()).reshaped(data.dims())};
}

Data layer_normalization(const Call& call) {
  const Tensor& data = call.tensor(0);
  Ints dims = data.dims();
  std::fill(dims.begin() + wrap_index(call.int_attribute("axis"), data.rank()), dims.end(), 1);
  const bool centred = call.op == Op::LayerNormalization;
  const Moments moments = moments_of(call, data, dims, centred);
  const Tensor bias = call.has(2) ? call.tensor(2) : zero_of(data.type());
  const Tensor result = normalized(call, data, moments, call.tensor(1), bias, call.tensor(1).type());
  if (call.output_count() == 1) return {result};
  const ElementType stash = call.type_attribute("stash_type");
  const auto invert = [epsilon = call.float_attribute("epsilon")](double v) { return 1 / std::sqrt(v + epsilon); };
  return {result, converted(call, moments.mean, stash), map_as<double>(call, stash, invert, moments.variance)};
}

}  // namespace onnxmill::eval::kernels
