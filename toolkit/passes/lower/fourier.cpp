// DFT as a product with a table of sines and cosines, and STFT as a strided Conv with the same table.
#include <cmath>
#include <numbers>

#include "ir/numbers.h"
#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

/// The table grows with the square of the length: this many numbers take 128 MiB.
constexpr int64_t kMaxTable = int64_t{1} << 25;

struct Transform {
  int64_t length;   ///< Of one period.
  int64_t samples;  ///< How many of its first samples are given.
  int64_t parts;    ///< 1 for a real signal, 2 for a complex one.
  int64_t bins;
  bool is_inverse = false;

  /// What one part of a sample adds to one part of a bin.
  double weight(int64_t sample, int64_t part, int64_t bin, int64_t result_part) const {
    const int64_t step = sample * bin % length;
    const double angle = 2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(length);
    // An exact zero keeps the phase of the first and the middle bin from depending on a rounding error.
    const double sine = 2 * step % length == 0 ? 0 : std::sin(is_inverse ? angle : -angle);
    const double value = part == result_part ? std::cos(angle) : part == 0 ? sine : -sine;
    return is_inverse ? value / static_cast<double>(length) : value;
  }

  /// Indexed by sample, part, bin and part of the result.
  Value* table(Builder& build, ElementType type, const Ints& dims, const std::vector<double>& window = {}) const {
    if (length < 1 || length > kMaxTable || samples * parts * bins * 2 > kMaxTable)
      throw Unsupported("the table of sines and cosines for {} points would be too large", length);
    std::vector<double> numbers;
    for (int64_t sample = 0; sample < samples; ++sample) {
      const double factor = window.empty() ? 1 : window[static_cast<size_t>(sample)];
      for (int64_t part = 0; part < parts; ++part) {
        for (int64_t column = 0; column < 2 * bins; ++column)
          numbers.push_back(factor * weight(sample, part, column / 2, column % 2));
      }
    }
    return build.constant(tensor_of_doubles(type, dims, numbers));
  }
};

int64_t known_or_refuse(std::optional<int64_t> number, std::string_view what) {
  if (!number || *number < 1) throw Unsupported("its {} is not a fixed number", what);
  return *number;
}

int64_t whole_operand(Builder& build, const Value* value, std::string_view what) {
  const auto numbers = build.known_ints(value);
  return known_or_refuse(numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt, what);
}

/// Splits the last of `rank` axes into bins and their two parts.
Value* as_complex(Builder& build, Value* value, int64_t rank, int64_t bins) {
  Ints dims(listable(rank - 1), 0);
  dims.append_range(Ints{bins, 2});
  return build.reshape(value, dims);
}

}  // namespace

Values dft(Builder& build, const Node& node) {
  Value* signal = node.input(0);
  const int64_t rank = build.rank(signal);
  const auto given_axis =
      node.input(2) ? build.known_number(node.input(2)) : static_cast<double>(schema::int_attribute(node, "axis", -2));
  if (!given_axis) throw Unsupported("its axis is not constant");
  const int64_t axis = build.positive_axis(signal, static_cast<int64_t>(*given_axis));
  if (axis == rank - 1) throw Unsupported("its axis is that of the real and imaginary parts");
  const bool is_inverse = schema::int_attribute(node, "inverse") != 0;
  const bool is_one_sided = schema::int_attribute(node, "onesided") != 0;
  if (is_inverse && is_one_sided) throw Unsupported("it is a one-sided inverse");

  const int64_t size = known_or_refuse(build.known_size(signal, axis), "number of samples");
  const int64_t length = node.input(1) ? whole_operand(build, node.input(1), "length") : size;
  const Transform transform{length, std::min(size, length), known_or_refuse(build.known_size(signal, -1), "last axis"),
                            is_one_sided ? (length / 2) + 1 : length, is_inverse};
  if (size > length) signal = part_of(build, signal, axis, 0, length);

  // Swapping the axis with the last but one is undone by doing it again.
  Ints order = counting(rank);
  std::swap(order[static_cast<size_t>(axis)], order[order.size() - 2]);
  const auto swapped = [&](Value* value) { return axis == rank - 2 ? value : build.transpose(value, order); };
  Ints flat(listable(rank - 2), 0);
  flat.push_back(transform.samples * transform.parts);
  Value* table = transform.table(build, build.element(signal), {flat.back(), 2 * transform.bins});
  Value* product = build.emit(Op::MatMul, {build.reshape(swapped(signal), flat), table});
  return {swapped(as_complex(build, product, rank - 1, transform.bins))};
}

Values stft(Builder& build, const Node& node) {
  // Exporters leave out the last axis of a real signal, and runtimes accept that.
  Value* signal = build.rank(node.input(0)) == 2 ? build.unsqueeze(node.input(0), {2}) : node.input(0);
  Value* window = node.input(2);
  const int64_t step = whole_operand(build, node.input(1), "frame step");
  const int64_t length = window ? known_or_refuse(build.known_size(window, 0), "window's length")
                                : whole_operand(build, node.input(3), "frame length");
  const Transform transform{length, length, known_or_refuse(build.known_size(signal, 2), "last axis"),
                            schema::int_attribute(node, "onesided") != 0 ? (length / 2) + 1 : length};

  const auto fixed_window = build.known_numbers(window);
  Value* table = transform.table(build, build.element(signal), {length, transform.parts, 2 * transform.bins},
                                 fixed_window.value_or(std::vector<double>()));
  Value* filters = build.transpose(table, {2, 1, 0});
  if (window && !fixed_window) filters = build.mul(filters, window);
  Value* frames = build.emit(Op::Conv, {build.transpose(signal, {0, 2, 1}), filters},
                             {{"kernel_shape", Ints{length}}, {"strides", Ints{step}}});
  return {as_complex(build, build.transpose(frames, {0, 2, 1}), 3, transform.bins)};
}

}  // namespace onnxmill::lower
