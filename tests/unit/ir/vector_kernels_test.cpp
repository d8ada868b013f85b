#include "ir/vector_kernels.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "ir/small_float.h"

namespace onnxmill {
namespace {

class VectorKernelsTest : public testing::TestWithParam<const VectorKernels*> {
 protected:
  static const VectorKernels& kernels() { return *GetParam(); }
};

/// Converts stretches of every length up to 100, so at every alignment too, and none may touch its neighbour.
template <class From, class To>
void expect_conversion(void (*kernel)(const From*, To*, size_t), To (*reference)(From),
                       const std::vector<From>& source) {
  std::vector<To> actual(source.size());
  for (size_t end = source.size(), length = 0; end > 0; length = (length + 1) % 101) {
    const size_t count = std::min(length, end);
    end -= count;
    kernel(source.data() + end, actual.data() + end, count);
  }
  for (size_t i = 0; i < source.size(); ++i) {
    using Bits = std::conditional_t<sizeof(To) == 2, uint16_t, uint32_t>;
    ASSERT_EQ(std::bit_cast<Bits>(actual[i]), std::bit_cast<Bits>(reference(source[i]))) << "element " << i;
  }
}

/// Every sign, exponent and kept mantissa, so NaNs and subnormals too, each with the dropped bits around a tie.
std::vector<float> floats_around_ties(int dropped_bits) {
  const uint32_t tie = 1U << (dropped_bits - 1);
  std::vector<float> floats;
  for (uint32_t high = 0; high < (1U << (32 - dropped_bits)); ++high) {
    for (const uint32_t low : {0U, 1U, tie - 1, tie, tie + 1})
      floats.push_back(std::bit_cast<float>((high << dropped_bits) | low));
  }
  return floats;
}

TEST_P(VectorKernelsTest, NarrowsAsTheScalarCodeDoes) {
  expect_conversion(kernels().float16_from_float, float16_from_float, floats_around_ties(13));
  expect_conversion(kernels().bfloat16_from_float, bfloat16_from_float, floats_around_ties(16));
}

TEST_P(VectorKernelsTest, WidensAsTheScalarCodeDoes) {
  std::vector<uint16_t> all(1 << 16);
  std::ranges::iota(all, 0);
  expect_conversion(kernels().float_from_float16, float_from_float16, all);
  expect_conversion(kernels().float_from_bfloat16, float_from_bfloat16, all);
}

TEST_P(VectorKernelsTest, FindsTheLargestFiniteMagnitudeAnywhere) {
  using Limits = std::numeric_limits<float>;
  const std::vector<float> smaller{0, -0.0F, INFINITY, -INFINITY, NAN, Limits::denorm_min()};
  std::vector<float> numbers(601);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = smaller[i % smaller.size()];
  for (size_t place = 0; place < numbers.size(); ++place) {
    for (const float large : {1e-40F, -65520.0F, Limits::max(), Limits::lowest()}) {
      std::vector<float> planted = numbers;
      planted[place] = large;
      EXPECT_EQ(kernels().largest_finite(planted.data(), planted.size()), std::abs(large)) << place;
      EXPECT_EQ(kernels().largest_finite(planted.data(), place), place < smaller.size() ? 0 : Limits::denorm_min());
    }
  }
}

TEST_P(VectorKernelsTest, TransposesCellsOfEveryWidthAndLeavesTheGaps) {
  std::mt19937 random(1);
  for (const int64_t width : {1, 2, 4, 8, 16}) {
    for (const int64_t rows : {1, 7, 32, 69}) {
      for (const int64_t columns : {1, 16, 37, 275}) {
        const Transposition matrix{rows, columns, rows + 3, columns + 5};
        std::vector<std::byte> source((((columns - 1) * matrix.source_stride) + rows) * width);
        for (std::byte& byte : source) byte = static_cast<std::byte>(random());
        std::vector<std::byte> expected(rows * matrix.target_stride * width);
        std::vector<std::byte> actual = expected;
        for (int64_t row = 0; row < rows; ++row) {
          for (int64_t column = 0; column < columns; ++column) {
            std::memcpy(&expected[((row * matrix.target_stride) + column) * width],
                        &source[((column * matrix.source_stride) + row) * width], width);
          }
        }
        kernels().transpose(width, matrix, source.data(), actual.data());
        EXPECT_TRUE(actual == expected) << rows << " x " << columns << " cells of " << width;
      }
    }
  }
}

std::vector<const VectorKernels*> every_set() {
  std::vector<const VectorKernels*> sets;
  for (const VectorKernels& set : supported_vector_kernels()) sets.push_back(&set);
  return sets;
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, VectorKernelsTest, testing::ValuesIn(every_set()),
                         [](const auto& set) { return std::string(set.param->instruction_set); });

}  // namespace
}  // namespace onnxmill
