#include "support/text.h"

#include <gtest/gtest.h>

#include <array>

#include "support/glob.h"
#include "support/quantity.h"

namespace onnxmill {
namespace {

TEST(Printable, KeepsUtf8AndEscapesTheRest) {
  EXPECT_EQ(printable("aé模😀"), "aé模😀");
  EXPECT_EQ(printable("a\n\x1b\x7f"), R"(a\x0a\x1b\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\u009b)");
  EXPECT_EQ(printable("\xc0\x80"), R"(\xc0\x80)") << "overlong";
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)") << "a surrogate";
  EXPECT_EQ(printable("\xe6\xa8"), R"(\xe6\xa8)") << "cut short";
}

TEST(Suggestion, OffersTheNearestOnlyIfItIsNear) {
  constexpr std::array<std::string_view, 3> kValid = {"fold_constants", "fold_shapes", "run"};
  EXPECT_EQ(suggestion("fold_shape", kValid), R"(; did you mean "fold_shapes"?)");
  EXPECT_EQ(suggestion("constants", kValid), R"(; did you mean "fold_constants"?)");
  EXPECT_EQ(suggestion("RNU", kValid), R"(; did you mean "run"?)");
  EXPECT_EQ(suggestion("quantize", kValid), "");
  EXPECT_EQ(suggestion("", kValid), "");
}

TEST(Quantity, IntegersAreExactOrRefused) {
  EXPECT_EQ(parse_integer("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(parse_integer("-1_000"), -1000);
  EXPECT_EQ(parse_integer("2.5e1"), 25);
  for (const char* text : {"9223372036854775808", "1e19", "2.5", "inf", "nan", "", "1,000", "_1", "1 2", "+-1", "3x"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(Quantity, Sizes) {
  EXPECT_EQ(parse_size("1e3"), 1000);
  EXPECT_EQ(parse_size("7 B"), 7);
  EXPECT_EQ(parse_size("1.5GB"), 1'500'000'000);
  EXPECT_EQ(parse_size("2Gi"), int64_t{2} << 30);
  EXPECT_EQ(parse_size("2g"), int64_t{2} << 30);
  for (const char* text : {"", "MiB", "-1K", "1.5", "1KiBB", "1e30T", "inf"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Quantity, FormatsRoundIntoTheNextUnit) {
  EXPECT_EQ(format_count(1234567), "1,234,567");
  EXPECT_EQ(format_count(100, "model"), "100 models");
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size((1 << 20) - 1), "1.0 MiB");
  EXPECT_EQ(format_size(UINT64_MAX), "16.0 EiB");
  EXPECT_EQ(format_duration(0.9999), "1.0 s");
  EXPECT_EQ(format_duration(59.99), "1 min 00 s");
  EXPECT_EQ(format_duration(4800), "1 h 20 min");
}

TEST(Glob, FollowsGitignore) {
  struct Case {
    const char* pattern;
    const char* path;
    bool matches;
  };
  for (const auto& [pattern, path, matches] : std::to_array<Case>({
           {"*.onnx", "a/b/m.onnx", true},
           {"/*.onnx", "a/m.onnx", false},
           {"./m.onnx", "m.onnx", true},
           {"a/*.onnx", "a/b/m.onnx", false},
           {"a/*.onnx", "x/a/m.onnx", false},
           {"a/**", "a/b/m.onnx", true},
           {"a/**/m.onnx", "a/m.onnx", true},
           {"**/b/?.onnx", "a/b/m.onnx", true},
           {"b", "a/b/m.onnx", true},
           {"b/", "a/b/m.onnx", true},
           {"b", "a/bb/m.onnx", false},
           {"m[0-4].onnx", "m5.onnx", false},
           {R"(m\[1\].onnx)", "m[1].onnx", true},
           {"", "m.onnx", false},
       })) {
    EXPECT_EQ(Glob(pattern).matches(path), matches) << pattern << " on " << path;
  }
}

}  // namespace
}  // namespace onnxmill
