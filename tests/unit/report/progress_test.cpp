#include <gtest/gtest.h>

#include "report/progress_display.h"

namespace onnxmill {
namespace {

constexpr uint64_t kMiB = 1 << 20;

TEST(ProgressCounts, GivesRateAndTimeLeft) {
  const ProgressCounts counts{
      .models = 40, .bytes = 400 * kMiB, .models_done = 10, .bytes_done = 100 * kMiB, .models_failed = 1};
  EXPECT_EQ(counts.describe(5), "10/40 models, 1 failed, 2.0 models/s, 20.0 MiB/s, 15.0 s left");
}

TEST(ProgressCounts, ALargeModelIsMostOfTheWork) {
  const ProgressCounts counts{.models = 10, .bytes = 990 * kMiB, .models_done = 1, .bytes_done = 899 * kMiB};
  EXPECT_DOUBLE_EQ(counts.fraction(), 0.9);
}

TEST(Terminal, MeasuresAndCutsByColumns) {
  EXPECT_EQ(display_width("é模型"), 5U);
  EXPECT_EQ(tail_that_fits("folder/模型.onnx", 11), "...型.onnx");
  EXPECT_EQ(tail_that_fits("short", 5), "short");
}

}  // namespace
}  // namespace onnxmill
