#include "ir/numbers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "ir/small_float.h"

namespace onnxmill {
namespace {

using enum ElementType;
using testing::ElementsAre;
using testing::Optional;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

float rounded(ElementType type, double value, Narrowing narrowing = {}) {
  return decode_small_float(type, encode_small_float(type, value, narrowing));
}

TEST(SmallFloat, HasTheRangesOfTheStandard) {
  EXPECT_EQ(decode_small_float(Float16, 0x7BFF), 65504);
  EXPECT_EQ(decode_small_float(Float16, 1), 0x1p-24F);
  for (const auto& [type, smallest, largest] : {std::tuple{Float8E4M3FN, 0x1p-9, 448},
                                                {Float8E4M3FNUZ, 0x1p-10, 240},
                                                {Float8E5M2, 0x1p-16, 57344},
                                                {Float8E5M2FNUZ, 0x1p-17, 57344},
                                                {Float4E2M1, 0.5, 6}}) {
    EXPECT_EQ(decode_small_float(type, 1), smallest) << name_of(type);
    EXPECT_EQ(rounded(type, 1e300), largest) << name_of(type);
    EXPECT_EQ(rounded(type, -kInfinity), -largest) << name_of(type);
  }
}

TEST(SmallFloat, RoundsEveryMidpointToEvenAndItsNeighboursToNearest) {
  for (const ElementType type :
       {Float16, BFloat16, Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float4E2M1}) {
    for (uint32_t code = 0; code + 1 < 1U << (bit_width(type) - 1); ++code) {
      const double middle = (double{decode_small_float(type, code)} + decode_small_float(type, code + 1)) / 2;
      if (!std::isfinite(middle)) break;
      ASSERT_EQ(encode_small_float(type, decode_small_float(type, code)), code) << name_of(type);
      ASSERT_EQ(encode_small_float(type, std::nextafter(middle, 0)), code) << name_of(type);
      ASSERT_EQ(encode_small_float(type, middle), code + code % 2) << name_of(type);
      ASSERT_EQ(encode_small_float(type, std::nextafter(middle, kInfinity)), code + 1) << name_of(type);
    }
  }
}

TEST(SmallFloat, FastConversionsAgreeWithTheGeneralOnes) {
  const auto same = [](float a, float b) {
    return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
  };
  for (uint32_t high = 0; high <= 0xFFFF; ++high) {
    ASSERT_TRUE(same(float_from_float16(high), decode_small_float(Float16, high))) << high;
    ASSERT_TRUE(same(float_from_bfloat16(high), decode_small_float(BFloat16, high))) << high;
    for (const uint32_t low : {0, 1, 0xFFF, 0x1000, 0x1001, 0x2000, 0x3000, 0x4000, 0x7FFF, 0x8000, 0x8001, 0xF000}) {
      const auto value = std::bit_cast<float>(high << 16 | low);
      ASSERT_EQ(float16_from_float(value), encode_small_float(Float16, value)) << value;
      ASSERT_EQ(bfloat16_from_float(value), encode_small_float(BFloat16, value)) << value;
    }
  }
}

TEST(SmallFloat, OverflowsWithoutSaturation) {
  EXPECT_EQ(rounded(Float8E4M3FN, 464, {.saturate = false}), 448);
  EXPECT_TRUE(std::isnan(rounded(Float8E4M3FN, 465, {.saturate = false})));
  EXPECT_TRUE(std::isnan(rounded(Float8E5M2FNUZ, kInfinity, {.saturate = false})));
  EXPECT_EQ(rounded(Float8E5M2, -1e6, {.saturate = false}), -kInfinity);
  EXPECT_EQ(rounded(Float16, 65520), kInfinity);
  EXPECT_EQ(encode_small_float(Float8E4M3FNUZ, -1e-9), 0U) << "the code of -0 is NaN there";
}

TEST(SmallFloat, RoundsToPowersOfTwoAsAsked) {
  using enum Narrowing::Rounding;
  EXPECT_EQ(rounded(Float8E8M0, 2.1, {.rounding = Up}), 4);
  EXPECT_EQ(rounded(Float8E8M0, 2, {.rounding = Up}), 2);
  EXPECT_EQ(rounded(Float8E8M0, 3.9, {.rounding = Down}), 2);
  EXPECT_EQ(rounded(Float8E8M0, 2.9, {.rounding = Nearest}), 2);
  EXPECT_EQ(rounded(Float8E8M0, 3, {.rounding = Nearest}), 4);
  EXPECT_EQ(rounded(Float8E8M0, 0), 0x1p-127F);
  EXPECT_TRUE(std::isnan(rounded(Float8E8M0, 0, {.saturate = false})));
}

TEST(Numbers, LargeIntegersAreRoundedOnce) {
  // Through double, the final 1 would be lost and the tie would round down.
  const int64_t above_tie = (int64_t{1} << 60) + (int64_t{1} << 52) + 1;
  EXPECT_THAT(to_doubles(tensor_of_ints(BFloat16, {2}, Ints{above_tie, -above_tie})),
              Optional(ElementsAre(0x1.02p60, -0x1.02p60)));
  EXPECT_THAT(to_doubles(tensor_of_ints(Float32, {}, Ints{(int64_t{1} << 60) + (int64_t{1} << 36) + 1})),
              Optional(ElementsAre(0x1.000002p60)));
}

TEST(Numbers, PackedIntegersWrapAndSurviveChunkBoundaries) {
  EXPECT_THAT(to_ints(tensor_of_ints(Int4, {3}, Ints{-8, 7, 9})), Optional(ElementsAre(-8, 7, -7)));
  EXPECT_THAT(tensor_of_ints(Int4, {3}, Ints{1, -1, -2}).elements<uint8_t>(), ElementsAre(0xF1, 0x0E));
  Ints values(2051);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int64_t>(i % 3) - 2;
  EXPECT_EQ(to_ints(tensor_of_ints(Int2, {2051}, values)), values);
}

TEST(Numbers, OtherTypesHaveNoNumbers) {
  EXPECT_EQ(to_ints(Tensor::scalar(1.0F)), std::nullopt);
  EXPECT_EQ(to_ints(Tensor::scalar(uint64_t{1} << 63)), std::nullopt);
  EXPECT_EQ(to_doubles(Tensor::from_strings({}, {"1"})), std::nullopt);
}

TEST(Numbers, EqualityIsJudgedInTheTensorsOwnType) {
  EXPECT_TRUE(all_equal(Tensor::scalar(0.1F), 0.1));
  EXPECT_TRUE(all_equal(scalar_of(Float16, 0.1), 0.1));
  EXPECT_TRUE(all_equal(Tensor::scalar(-0.0F), 0));
  EXPECT_TRUE(all_equal(scalar_of(Float16, kInfinity), kInfinity));
  EXPECT_TRUE(all_equal(Tensor::scalar(true), 1));
  EXPECT_FALSE(all_equal(Tensor::scalar(1e-10F), 0));
  EXPECT_FALSE(all_equal(scalar_of(Float16, 0), 1e-10));
  EXPECT_FALSE(all_equal(scalar_of(Float16, kInfinity), 1e10));
  EXPECT_FALSE(all_equal(scalar_of(Float8E4M3FN, 448), 1000));
  EXPECT_FALSE(all_equal(scalar_of(Float4E2M1, 6), 100));
  EXPECT_FALSE(all_equal(Tensor::scalar(kNaN), kNaN));
  EXPECT_FALSE(all_equal(Tensor::scalar<int32_t>(0), 0.5));
  EXPECT_FALSE(all_equal(Tensor::scalar<uint8_t>(255), -1));
  EXPECT_FALSE(all_equal(Tensor::scalar((int64_t{1} << 53) + 1), 0x1p53));
  EXPECT_FALSE(all_equal(Tensor::list({}), 0));
  Ints ones(1000, 1);
  EXPECT_TRUE(all_equal(Tensor::list(ones), 1));
  ones.back() = 2;
  EXPECT_FALSE(all_equal(Tensor::list(ones), 1));
}

}  // namespace
}  // namespace onnxmill
