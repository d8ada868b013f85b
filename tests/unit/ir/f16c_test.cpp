#include <gtest/gtest.h>

#include <bit>
#include <cstdint>
#include <vector>

#include "ir/conversion.h"

namespace onnxmill {
namespace {

TEST(F16C, GivesTheBitsOfThePortableConversion) {
  // Every sign, exponent and kept mantissa, each with the low bits around a tie, and a length that leaves a tail.
  std::vector<float> floats = {1, 2, 3};
  for (uint32_t high = 0; high < (1U << 19); ++high) {
    for (const uint32_t low : {0U, 1U, 0xFFFU, 0x1000U, 0x1001U})
      floats.push_back(std::bit_cast<float>((high << 13) | low));
  }
  std::vector<uint16_t> halves(floats.size());
  convert_elements(ElementType::Float32, floats.data(), ElementType::Float16, halves.data(), floats.size());
  for (size_t i = 0; i < floats.size(); ++i) {
    ASSERT_EQ(halves[i], float16_from_float(floats[i])) << std::hex << std::bit_cast<uint32_t>(floats[i]);
  }
}

}  // namespace
}  // namespace onnxmill
