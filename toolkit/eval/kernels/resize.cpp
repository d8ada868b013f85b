// Resize and Upsample, one axis at a time.
//
// The standard computes with real numbers and runtimes with floats. Wherever the two would round to different sizes or
// pick different elements, the node is refused.
#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "eval/compute.h"
#include "eval/elementwise.h"
#include "eval/interpolation.h"
#include "eval/kernel.h"
#include "eval/rearrange.h"

namespace onnxmill::eval::kernels {
namespace {

/// How one axis changes.
struct Stretch {
  int64_t axis;
  int64_t from;
  int64_t to = 0;
  double scale = 1;
  double roi_start = 0;
  double roi_end = 1;
};

std::string_view transformation_of(const Call& call) {
  return call.string_attribute("coordinate_transformation_mode", "asymmetric");
}
bool crops(const Call& call) { return transformation_of(call) == "tf_crop_and_resize"; }

int64_t agreed_size(double exact, float rounded) {
  require(exact >= 1 && exact < 0x1p24, "a size is out of range");
  require(exact == rounded, "a size depends on rounding");
  return static_cast<int64_t>(exact);
}

void stretch_by_scales(const Call& call, std::span<Stretch> stretches, const std::vector<double>& scales) {
  require(scales.size() == stretches.size(), "there must be one scale for each axis");
  require(!crops(call), "runtimes differ on the size of a scaled crop");
  for (size_t i = 0; i < scales.size(); ++i) {
    Stretch& stretch = stretches[i];
    stretch.scale = scales[i];
    require(call.op == Op::Resize || stretch.scale >= 1, "Upsample cannot shrink");
    const double size = stretch.scale * static_cast<double>(stretch.from);
    stretch.to = agreed_size(std::floor(size), std::floor(static_cast<float>(size)));
  }
}

void stretch_to_sizes(const Call& call, std::span<Stretch> stretches, const Ints& sizes) {
  require(!sizes.empty() && sizes.size() == stretches.size(), "there must be one size for each axis");
  for (size_t i = 0; i < sizes.size(); ++i) {
    stretches[i].to = agreed_size(static_cast<double>(sizes[i]), static_cast<float>(sizes[i]));
    stretches[i].scale = static_cast<double>(sizes[i]) / static_cast<double>(stretches[i].from);
  }
  const std::string_view policy = call.string_attribute("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") return;
  require(policy == "not_larger" || policy == "not_smaller", "the policy is not known");
  const auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  for (Stretch& stretch : stretches) {
    stretch.scale = policy == "not_larger" ? least.scale : most.scale;
    stretch.to = agreed_size(std::round(stretch.scale * static_cast<double>(stretch.from)),
                             std::round(static_cast<float>(stretch.scale) * static_cast<float>(stretch.from)));
  }
}

std::vector<Stretch> stretches_of(const Call& call) {
  const Tensor& data = call.tensor(0);
  require(data.count() > 0, "the operand is empty");
  std::vector<Stretch> stretches;
  for (const int64_t axis : wrap_axes(call.find_list("axes").value_or(first_integers(data.rank())), data.rank())) {
    stretches.push_back({axis, data.dims()[axis]});
  }
  std::vector<double> scales;
  if (const Tensor* input = call.named_input("scales")) scales = call.doubles(*input);
  if (const Attribute* attribute = call.attribute("scales")) {
    if (const auto* list = attribute->get<std::vector<float>>()) scales.assign(list->begin(), list->end());
  }
  const Ints sizes = call.find_list("sizes").value_or(Ints());
  require(scales.empty() != sizes.empty(), "either scales or sizes must be given");
  if (sizes.empty()) {
    stretch_by_scales(call, stretches, scales);
  } else {
    stretch_to_sizes(call, stretches, sizes);
  }
  if (crops(call)) {
    const std::vector<double> roi = call.doubles(call.tensor(1));
    require(roi.size() == 2 * stretches.size(), "the region must have two ends for each axis");
    for (size_t i = 0; i < stretches.size(); ++i) {
      stretches[i].roi_start = roi[i];
      stretches[i].roi_end = roi[stretches.size() + i];
    }
  }
  return stretches;
}

/// Where an index of the result lies in the operand.
template <class T>
T source_coordinate(std::string_view transformation, const Stretch& stretch, int64_t index) {
  const auto x = static_cast<T>(index);
  const auto from = static_cast<T>(stretch.from);
  const auto to = static_cast<T>(stretch.to);
  const auto scale = static_cast<T>(stretch.scale);
  const T half = 0.5;
  if (transformation == "asymmetric") return x / scale;
  if (transformation == "half_pixel") return (x + half) / scale - half;
  if (transformation == "pytorch_half_pixel") return to > 1 ? (x + half) / scale - half : 0;
  if (transformation == "tf_half_pixel_for_nn") return (x + half) / scale;
  if (transformation == "half_pixel_symmetric") return from / 2 * (1 - to / (scale * from)) + (x + half) / scale - half;
  if (transformation == "align_corners") {
    require(scale * from == to || std::fabs(scale * from - to) < 1e-6 * to,
            "runtimes differ on where the far corner is");
    return to > 1 ? x * (from - 1) / (to - 1) : 0;
  }
  require(transformation == "tf_crop_and_resize", "the mode is not known");
  const auto start = static_cast<T>(stretch.roi_start);
  const auto end = static_cast<T>(stretch.roi_end);
  return to > 1 ? start * (from - 1) + x * (end - start) * (from - 1) / (to - 1) : half * (start + end) * (from - 1);
}

double rounded_coordinate(const Call& call, double x) {
  const std::string_view mode = call.string_attribute("nearest_mode", "floor");
  if (mode == "floor") return std::floor(x);
  if (mode == "ceil") return std::ceil(x);
  if (mode == "round_prefer_floor") return std::ceil(x - 0.5);
  require(mode == "round_prefer_ceil", "the mode is not known");
  return std::floor(x + 0.5);
}

/// An index of the result along one axis.
struct Sample {
  double coordinate;
  int64_t nearest;
  bool outside;  ///< Of the operand, under cropping.
};

Sample sample_at(const Call& call, const Stretch& stretch, int64_t index, bool nearest) {
  const auto last = static_cast<double>(stretch.from - 1);
  const auto sample = [&](double x) {
    require(std::fabs(x) < 0x1p40, "a coordinate is out of range");
    const double rounded = nearest ? std::clamp(rounded_coordinate(call, x), 0.0, last) : 0;
    return Sample{x, static_cast<int64_t>(rounded), crops(call) && (x < 0 || x > last)};
  };
  const Sample exact = sample(source_coordinate<double>(transformation_of(call), stretch, index));
  const Sample rough = sample(source_coordinate<float>(transformation_of(call), stretch, index));
  require(exact.nearest == rough.nearest && exact.outside == rough.outside, "a coordinate depends on rounding");
  return exact;
}

Tensor interpolated(const Call& call, const Tensor& data, const Stretch& stretch, std::vector<double> coordinates) {
  const bool cubic = call.string_attribute("mode") == "cubic";
  require(!cubic || stretch.to > 1 || transformation_of(call) != "pytorch_half_pixel",
          "runtimes differ on a single sample");
  const double a = call.float_attribute("cubic_coeff_a");
  const bool exclude_outside = call.flag("exclude_outside");
  const double squeeze = call.flag("antialias") ? std::min(stretch.scale, 1.0) : 1;
  const auto reach = static_cast<int64_t>(std::ceil((cubic ? 2 : 1) / squeeze));
  const Ints dims = with_dim(data.dims(), stretch.axis, stretch.to);
  checked_count(dims);
  const Lanes from(data.dims(), stretch.axis);
  const Lanes to(dims, stretch.axis);
  const auto formula = [=, coordinates = std::move(coordinates)](const Arrays<double>& in, std::span<double> out) {
    for (int64_t i = 0; i < to.length; ++i) {
      const auto below = static_cast<int64_t>(std::floor(coordinates[i]));
      double total = 0;
      for (int64_t k = below - reach + 1; k <= below + reach; ++k) {
        const int64_t source = std::clamp<int64_t>(k, 0, from.length - 1);
        if (exclude_outside && source != k) continue;
        const double distance = std::fabs(static_cast<double>(k) - coordinates[i]) * squeeze;
        const double weight = cubic ? cubic_weight(distance, a) : linear_weight(distance);
        total += weight;
        for (int64_t lane = 0; lane < to.count; ++lane) out[to.at(lane, i)] += weight * in[0][from.at(lane, source)];
      }
      for (int64_t lane = 0; total != 0 && lane < to.count; ++lane) out[to.at(lane, i)] /= total;
    }
  };
  return compute(call, ElementType::Float64, dims, {data}, 8 * static_cast<double>(reach), formula);
}

}  // namespace

Data resize(const Call& call) {
  const ElementType type = call.tensor(0).type();
  const std::string_view mode = call.string_attribute("mode");
  const bool nearest = mode == "nearest";
  require(nearest ? !call.flag("antialias") : mode == "linear" || (mode == "cubic" && call.opset >= 11),
          "the mode is not known");
  require(nearest || (is_floating(type) && all_finite(call, call.tensor(0))),
          "runtimes differ on interpolating integers, NaN and infinity");
  Tensor result = call.tensor(0);
  std::vector<Tensor> outside_masks;
  for (const Stretch& stretch : stretches_of(call)) {
    if (stretch.to == stretch.from) {
      require(stretch.scale == 1 && stretch.roi_start == 0 && stretch.roi_end == 1 &&
                  (stretch.from == 1 || transformation_of(call) != "tf_half_pixel_for_nn"),
              "runtimes differ on an axis that keeps its size");
      continue;
    }
    require(call.opset >= 11 || !nearest || stretch.scale > 1, "opset 10 does not say how to round when shrinking");
    call.budget.spend(static_cast<double>(stretch.to) * 256);
    // What the axes before have made may be far larger than both the operand and the result.
    if (result.count() > call.tensor(0).count()) call.budget.allocate(static_cast<double>(result.byte_size()));
    Ints indices(stretch.to);
    Ints outside(stretch.to);
    std::vector<double> coordinates(stretch.to);
    for (int64_t i = 0; i < stretch.to; ++i) {
      const Sample sample = sample_at(call, stretch, i, nearest);
      indices[i] = sample.nearest;
      outside[i] = sample.outside ? 1 : 0;
      coordinates[i] = sample.coordinate;
    }
    result = nearest ? gathered(call, result, stretch.axis, std::move(indices), Ints{stretch.to})
                     : interpolated(call, result, stretch, std::move(coordinates));
    if (crops(call)) outside_masks.push_back(aligned_to_axis(Tensor::list(outside), stretch.axis, result.rank()));
  }
  result = converted(call, result, type);
  for (const Tensor& mask : outside_masks) {
    require(is_floating(type), "the standard does not say how to round the result");
    const Tensor filler = converted(call, Tensor::scalar(call.float_attribute("extrapolation_value")), type);
    result = selected(call, converted(call, mask, ElementType::Bool), filler, result);
  }
  return {result};
}

}  // namespace onnxmill::eval::kernels
