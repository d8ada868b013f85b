#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "ir/numbers.h"
#include "passes/quantize/error_budget.h"
#include "passes/quantize/kernels.h"
#include "passes/quantize/rounding.h"

namespace onnxmill::quantization {
namespace {

using testing::ElementsAre;

std::vector<float> normal_numbers(size_t count) {
  std::mt19937 generator(count);
  std::normal_distribution<float> normal;
  std::vector<float> numbers(count);
  for (float& number : numbers) number = normal(generator);
  return numbers;
}

TEST(QuantizationKernels, AllInstructionSetsGiveTheSameBits) {
  constexpr size_t kRows = 32;
  constexpr size_t kColumns = 203;
  const std::vector<float> weights = normal_numbers(kRows * kColumns);
  std::vector<float> importance = normal_numbers(kRows);
  for (float& share : importance) share *= share;
  const auto results_of = [&](const Kernels& set) {
    std::vector<float> scales(kColumns);
    std::vector<uint8_t> zeros(kColumns);
    std::vector<uint8_t> codes(kColumns);
    std::vector<uint32_t> peaks(kColumns, set.peak(weights.data(), 3));
    set.raise_peaks(weights.data(), peaks.data(), kColumns);
    set.search_blocks({weights.data(), kRows, kColumns, importance.data()}, scales.data(), zeros.data());
    set.round(weights.data(), scales.data(), zeros.data(), {0, 15}, codes.data(), kColumns);
    return std::tuple(set.peak(weights.data(), weights.size()), peaks, scales, zeros, codes);
  };
  for (const Kernels& set : supported_kernels()) {
    EXPECT_EQ(results_of(set), results_of(supported_kernels().front())) << set.instruction_set;
  }
}

TEST(Rounding, GivesEachChannelItsOwnScaleAndRoundsHalvesToEven) {
  const Tensor matrix = Tensor::of<float>({2, 3}, std::vector<float>{127, 2.5, -3.5, 0, 0, -254});
  const Quantized rounded = round_by_channel(matrix, {Channels::Rows}).value();
  EXPECT_THAT(to_doubles(rounded.scales).value(), ElementsAre(1, 2));
  EXPECT_THAT(to_doubles(rounded.integers).value(), ElementsAre(127, 2, -4, 0, 0, -127));
}

TEST(Rounding, RefusesWhatIsNotFinite) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    std::vector<float> numbers(4096, 1);
    numbers[3000] = bad;
    const Tensor matrix = Tensor::of<float>({64, 64}, numbers);
    EXPECT_FALSE(round_by_channel(matrix, {Channels::Rows}));
    EXPECT_FALSE(round_by_channel(matrix, {Channels::Columns}));
    EXPECT_FALSE(round_by_block(matrix, 32, {}));
  }
}

/// The squared error of each row of a matrix that has gone through four bits.
std::vector<double> row_errors(const std::vector<float>& numbers, int64_t width, std::span<const float> importance) {
  const int64_t rows = std::ssize(numbers) / width;
  const Quantized rounded = round_by_block(Tensor::of<float>({rows, width}, numbers), 32, importance).value();
  const auto codes = to_doubles(rounded.integers).value();
  const auto scales = to_doubles(rounded.scales).value();
  const auto zeros = to_doubles(rounded.zero_points.value()).value();
  std::vector<double> errors(rows);
  for (int64_t index = 0; index < std::ssize(numbers); ++index) {
    const int64_t block = (index / width / 32 * width) + (index % width);
    errors[index / width] +=
        std::pow(((codes[index] - zeros[block]) * scales[block]) - numbers[index], 2) / static_cast<double>(width);
  }
  return errors;
}

TEST(Rounding, SearchBeatsThePlainRangeAtAnyMagnitude) {
  // Spreading the range of 32 normal numbers over 15 steps leaves a squared error of 0.0065.
  for (const float magnitude : {1e-12F, 1.0F, 1e12F}) {
    std::vector<float> numbers = normal_numbers(size_t{70} * 1001);
    for (float& number : numbers) number *= magnitude;
    const double sum = std::ranges::fold_left(row_errors(numbers, 1001, {}), 0.0, std::plus());
    EXPECT_LT(sum / 70 / magnitude / magnitude, 0.0056) << magnitude;
  }
}

TEST(Rounding, FavoursTheRowsThatMatter) {
  const std::vector<float> numbers = normal_numbers(size_t{32} * 1000);
  std::vector<float> importance(32, 1e-3F);
  importance[5] = 1;
  EXPECT_LT(row_errors(numbers, 1000, importance)[5], row_errors(numbers, 1000, {})[5] / 5);
}

/// A model whose layers' squared errors add up.
struct AdditiveModel {
  std::vector<double> errors;
  double floor = 0.01;
  int calls = 0;

  Selection select(double budget, int64_t runs) {
    const std::vector<Candidate> candidates(errors.size(), {1, 0});
    const auto measure = [&](const Trial& trial) {
      ++calls;
      double sum = floor * floor;
      for (const size_t index : trial.taken) sum += errors[index] * errors[index];
      return std::sqrt(sum);
    };
    return select_within(budget, candidates, measure, runs);
  }
};

TEST(ErrorBudget, FindsTheFewLayersAtFaultInFewRuns) {
  AdditiveModel model{std::vector<double>(200, 0.001)};
  model.errors[37] = model.errors[150] = 0.2;
  const Selection selection = model.select(0.05, 32);
  EXPECT_LE(model.calls, 32);
  EXPECT_LE(selection.error, 0.05);
  EXPECT_FALSE(selection.taken[37] || selection.taken[150]);
  EXPECT_GE(std::ranges::count(selection.taken, true), 190);
}

TEST(ErrorBudget, TakesAllInOneRunIfThatFits) {
  AdditiveModel model{std::vector<double>(50, 0.001)};
  EXPECT_THAT(model.select(0.05, 32).taken, testing::Each(true));
  EXPECT_EQ(model.calls, 1);
}

TEST(ErrorBudget, KeepsTheBudgetWithTheFewestRuns) {
  AdditiveModel model{std::vector<double>(100, 0.01)};
  const Selection selection = model.select(0.05, kLeastRuns / 2);
  EXPECT_LE(model.calls, kLeastRuns / 2);
  EXPECT_LE(selection.error, 0.05);
  EXPECT_GT(std::ranges::count(selection.taken, true), 0);
}

TEST(ErrorBudget, TakesNothingIfTheRestIsAlreadyTooMuch) {
  AdditiveModel model{.errors = std::vector<double>(10, 0.01), .floor = 0.1};
  const Selection selection = model.select(0.05, 32);
  EXPECT_THAT(selection.taken, testing::Each(false));
  EXPECT_DOUBLE_EQ(selection.error, 0.1);
}

}  // namespace
}  // namespace onnxmill::quantization
