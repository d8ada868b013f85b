#include "passes/convert/precision/weights.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <numeric>
#include <span>
#include <vector>

#include "ir/conversion.h"
#include "ir/pieces.h"
#include "ir/vector_kernels.h"

namespace onnxmill::precision {
namespace {

Tensor as_float32(const Tensor& tensor) {
  return tensor.type() == ElementType::Float32 ? tensor : converted(tensor, ElementType::Float32);
}

/// The least of `initial` and what `measure` gives for each piece.
float least_over_pieces(const Tensor& tensor, float initial, float (*measure)(std::span<const float>)) {
  std::mutex mutex;
  float least = initial;
  any_piece(as_float32(tensor), [&](const std::byte* elements, int64_t count) {
    const float measured = measure({reinterpret_cast<const float*>(elements), static_cast<size_t>(count)});
    const std::scoped_lock lock(mutex);
    least = std::min(least, measured);
    return false;
  });
  return least;
}

float largest_in(std::span<const float> numbers) {
  return vector_kernels().largest_finite(numbers.data(), numbers.size());
}

float smallest_in(std::span<const float> numbers) {
  float least = INFINITY;
  for (const float number : numbers) least = number == 0 ? least : std::min(least, std::abs(number));
  return least;
}

}  // namespace

double largest_magnitude(const Tensor& tensor) {
  return -least_over_pieces(tensor, 0, [](std::span<const float> numbers) { return -largest_in(numbers); });
}

double smallest_magnitude(const Tensor& tensor) { return least_over_pieces(tensor, INFINITY, smallest_in); }

bool has_faint_slice(const Tensor& tensor, int64_t axis, double bound) {
  if (tensor.count() == 0) return false;
  const Ints& dims = tensor.dims();
  const auto run = static_cast<size_t>(std::reduce(dims.begin() + axis + 1, dims.end(), int64_t{1}, std::multiplies()));
  std::vector<float> peaks(dims[axis]);
  size_t in_doubt = peaks.size();
  size_t position = 0;
  const Pieces pieces(as_float32(tensor));
  for (size_t index = 0; index < pieces.size() && in_doubt > 0; ++index) {
    const Elements<float> piece = pieces[index].reinterpreted<float>();
    for (std::span<const float> rest(piece.data(), piece.size()); !rest.empty() && in_doubt > 0;) {
      const size_t count = std::min(rest.size(), run - (position % run));
      if (float& peak = peaks[position / run % peaks.size()]; peak < bound) {
        peak = std::max(peak, largest_in(rest.first(count)));
        in_doubt -= peak < bound ? 0 : 1;
      }
      position += count;
      rest = rest.subspan(count);
    }
  }
  return std::ranges::any_of(peaks, [&](float peak) { return peak > 0 && peak < bound; });
}

Tensor converted(const Tensor& tensor, ElementType type) {
  const ElementType from = tensor.type();
  const Tensor result = map_pieces(tensor, type, [=](const std::byte* source, std::byte* target, size_t count) {
    convert_elements(from, source, type, target, count);
  });
  TensorNotes notes = tensor.notes();
  notes.in_typed_field = false;
  return result.with_notes(std::move(notes));
}

}  // namespace onnxmill::precision
