#include "support/hash.h"

#include <gtest/gtest.h>

namespace onnxmill {
namespace {

TEST(Hasher, DelimitsItsParts) {
  EXPECT_EQ(Hasher().add("ab").add("c").digest(), Hasher().add("ab").add("c").digest());
  EXPECT_NE(Hasher().add("ab").add("c").digest(), Hasher().add("a").add("bc").digest());
  EXPECT_NE(Hasher().add("a").digest(), Hasher().add("a").add("").digest());
}

}  // namespace
}  // namespace onnxmill
