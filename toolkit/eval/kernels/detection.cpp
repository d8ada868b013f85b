// Operators on boxes.
#include <algorithm>
#include <cmath>
#include <utility>

#include "eval/compute.h"
#include "eval/kernel.h"
#include "eval/window.h"
#include "ir/numbers.h"

namespace onnxmill::eval::kernels {
namespace {

struct Interval {
  double low;
  double high;

  double length() const { return high - low; }
  double overlap(Interval other) const { return std::max(std::min(high, other.high) - std::max(low, other.low), 0.0); }
};

/// One axis of a box, which is given by two corners or by its centre and size.
Interval side_of(const double* box, int axis, bool centred) {
  if (!centred) return {std::min(box[axis], box[axis + 2]), std::max(box[axis], box[axis + 2])};
  return {box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2};
}

bool suppresses(const double* a, const double* b, bool centred, double threshold) {
  const auto area = [&](const double* box) {
    return side_of(box, 0, centred).length() * side_of(box, 1, centred).length();
  };
  const auto overlap = [&](int axis) { return side_of(a, axis, centred).overlap(side_of(b, axis, centred)); };
  const double shared = overlap(0) * overlap(1);
  if (shared == 0) return false;
  const double ratio = shared / (area(a) + area(b) - shared);
  require(std::fabs(ratio - threshold) > 1e-5, "an overlap is within rounding of the threshold");
  return ratio > threshold;
}

/// What a pixel contributes to a bin along one axis.
struct Contribution {
  int64_t pixel;
  double weight;
};

/// For each of the bins into which one axis of a region is cut, the shares of its samples.
std::vector<std::vector<Contribution>> bins_of(const Call& call, Interval side, int64_t bins, int64_t length) {
  const bool half_pixel = call.string_attribute("coordinate_transformation_mode") == "half_pixel";
  const double scale = call.float_attribute("spatial_scale");
  const double start = side.low * scale - (half_pixel ? 0.5 : 0);
  const double size = half_pixel ? side.length() * scale : std::max(side.length() * scale, 1.0);
  const double bin_size = size / static_cast<double>(bins);
  const int64_t ratio = call.int_attribute("sampling_ratio");
  require(size > 0 && std::isfinite(start + size), "a region is empty or not finite");
  require(ratio > 0 || std::ceil(bin_size - 1e-4) == std::ceil(bin_size + 1e-4), "a size depends on rounding");
  const double samples = ratio > 0 ? static_cast<double>(ratio) : std::ceil(bin_size);
  call.budget.allocate(samples * static_cast<double>(bins) * 4 * sizeof(Contribution));

  std::vector<std::vector<Contribution>> shares(bins);
  const auto count = static_cast<int64_t>(samples);
  const auto end = static_cast<double>(length);
  for (int64_t i = 0; i < bins * count; ++i) {
    const double x = start + (static_cast<double>(i) + 0.5) * bin_size / samples;
    require(std::min(std::fabs(x + 1), std::fabs(x - end)) > 1e-4, "a coordinate depends on rounding");
    if (x < -1 || x > end) continue;
    const double inside = std::clamp(x, 0.0, end - 1);
    const auto below = static_cast<int64_t>(inside);
    const double fraction = inside - std::floor(inside);
    shares[i / count].push_back({below, (1 - fraction) / samples});
    shares[i / count].push_back({std::min(below + 1, length - 1), fraction / samples});
  }
  return shares;
}

}  // namespace

Data non_max_suppression(const Call& call) {
  const Ints& dims = call.tensor(1).dims();
  require(dims.size() == 3 && call.tensor(0).dims() == Ints{dims[0], dims[2], 4}, "the scores do not match the boxes");
  require(all_finite(call, call.tensor(0)) && all_finite(call, call.tensor(1)), "a box or score is not finite");
  const int64_t most = call.has(2) ? call.integer(2) : 0;
  const double threshold = call.has(3) ? call.number(3) : 0;
  require(most >= 0 && threshold >= 0 && threshold <= 1, "a limit is out of range");
  const double least_score = call.has(4) ? call.number(4) : -HUGE_VAL;
  const bool centred = call.flag("center_point_box");
  const std::vector<double> boxes = call.doubles(call.tensor(0));
  const std::vector<double> scores = call.doubles(call.tensor(1));
  call.budget.allocate_numbers(6 * std::ssize(scores));

  Ints selected;
  for (int64_t row = 0; row < dims[0] * dims[1]; ++row) {
    const auto box = [&](int64_t index) { return &boxes[(row / dims[1] * dims[2] + index) * 4]; };
    std::vector<std::pair<double, int64_t>> ranked;
    for (int64_t i = 0; i < dims[2]; ++i) {
      const double score = scores[row * dims[2] + i];
      require(score != least_score, "runtimes differ on a score that equals the threshold");
      if (score > least_score) ranked.emplace_back(-score, i);
    }
    std::ranges::sort(ranked);
    Ints kept;
    for (const auto& [score, index] : ranked) {
      if (std::ssize(kept) == most) break;
      call.budget.spend(static_cast<double>(kept.size() + 1) * 32);
      if (std::ranges::none_of(kept,
                               [&](int64_t other) { return suppresses(box(other), box(index), centred, threshold); })) {
        kept.push_back(index);
        for (const int64_t coordinate : {row / dims[1], row % dims[1], index}) selected.push_back(coordinate);
      }
    }
  }
  return {Tensor::of<int64_t>({std::ssize(selected) / 3, 3}, selected)};
}

Data roi_align(const Call& call) {
  const Tensor& data = call.tensor(0);
  const Dims image = spatial_dims(data);
  const Ints owners = call.list("batch_indices");
  require(image.size() == 2 && call.tensor(1).dims() == Ints{std::ssize(owners), 4},
          "the regions do not match the data");
  require(call.string_attribute("mode") == "avg", "runtimes differ on what the maximum is taken over");
  require(all_finite(call, data), "runtimes differ on interpolating integers, NaN and infinity");
  const Ints dims{std::ssize(owners), data.dims()[1], call.int_attribute("output_height"),
                  call.int_attribute("output_width")};
  require(checked_count(dims) > 0, "the result is empty");
  call.budget.allocate_numbers(product(dims));
  const std::vector<double> pixels = call.doubles(data);
  const std::vector<double> regions = call.doubles(call.tensor(1));

  std::vector<double> values(product(dims));
  for (int64_t region = 0; region < dims[0]; ++region) {
    require(owners[region] >= 0 && owners[region] < data.dims()[0], "an axis or index is out of range");
    const double* corners = &regions[region * 4];
    const auto rows = bins_of(call, {corners[1], corners[3]}, dims[2], image[0]);
    const auto columns = bins_of(call, {corners[0], corners[2]}, dims[3], image[1]);
    for (int64_t i = 0; i < product(dims, 1); ++i) {
      const double* plane = &pixels[(owners[region] * dims[1] + i / product(dims, 2)) * product(image)];
      double& value = values[region * product(dims, 1) + i];
      for (const Contribution row : rows[i / dims[3] % dims[2]]) {
        call.budget.spend(static_cast<double>(columns[i % dims[3]].size() + 8));
        for (const Contribution column : columns[i % dims[3]]) {
          value += row.weight * column.weight * plane[row.pixel * image[1] + column.pixel];
        }
      }
    }
  }
  return {tensor_of_doubles(data.type(), dims, values)};
}

}  // namespace onnxmill::eval::kernels
