#include "analysis/dim.h"

#include <gtest/gtest.h>

#include <random>

#include <algorithm>
#include <ranges>
#include "analysis/polynomial.h"

namespace onnxmill {
namespace {

Dim operator+(Dim a, Dim b) { return add(a, b).value(); }
Dim operator*(Dim a, Dim b) { return multiply(a, b).value(); }
Dim operator/(Dim a, Dim b) { return divide_floor(a, b).value(); }

struct Dimensions : testing::Test {
  DimPool pool;
  Dim n = pool.unknown(Atom::Kind::InputDimension, "n");
  Dim m = pool.unknown(Atom::Kind::InputDimension, "m");
};

TEST_F(Dimensions, EqualExpressionsAreOne) {
  EXPECT_EQ((n + 1) * (m + 2), (m * n) + m + (n * 2) + 2);
  EXPECT_EQ(divide_exactly((n + m) * n * 6, (m + n) * 2), n * 3);
  EXPECT_EQ(((n * 4) + 2) / 2, (n * 2) + 1);
  EXPECT_EQ(((n + 1) / 2 + 1) / 2, (n + 3) / 4);
  EXPECT_EQ(broadcast(broadcast(n, m).value(), n), broadcast(m, n));
  EXPECT_EQ(to_string((n * m * 3) + 1), "3*n*m + 1");
}

TEST_F(Dimensions, WhatIsNotProvenIsNotClaimed) {
  EXPECT_NE((n / 2) * 2, n);
  EXPECT_NE(broadcast(n, m), n);
  EXPECT_FALSE(proven_different(n, m));
  EXPECT_FALSE(proven_positive(n));
  EXPECT_EQ(divide_floor(n, m), std::nullopt);
  EXPECT_EQ(divide_exactly(n, 2), std::nullopt);
  EXPECT_EQ(multiply(n * INT64_MAX, 2), std::nullopt);
}

TEST_F(Dimensions, Inequalities) {
  EXPECT_TRUE(proven_at_most((n / 2) * 2, n));
  EXPECT_TRUE(proven_at_most(minimum(n, m).value(), n + m));
  EXPECT_TRUE(proven_different(n * 4, 1));
  EXPECT_TRUE(assume_positive(n * m));
  EXPECT_TRUE(proven_positive(m));
}

/// A random expression, with its value at each of some points.
struct Sample {
  Dim dim;
  std::vector<int64_t> values;
};

std::optional<Sample> combine(const Sample& a, const Sample& b, size_t how) {
  using Symbolic = std::optional<Dim> (*)(Dim, Dim);
  using Concrete = int64_t (*)(int64_t, int64_t);
  static const std::vector<std::pair<Symbolic, Concrete>> kOperations = {
      {add, [](int64_t x, int64_t y) { return x + y; }},
      {subtract, [](int64_t x, int64_t y) { return x - y; }},
      {multiply, [](int64_t x, int64_t y) { return x * y; }},
      {minimum, [](int64_t x, int64_t y) { return std::min(x, y); }},
      {maximum, [](int64_t x, int64_t y) { return std::max(x, y); }},
      {divide_floor, [](int64_t x, int64_t y) { return (x / y) - (x % y < 0 ? 1 : 0); }},
  };
  const auto& [symbolic, concrete] = kOperations[how % kOperations.size()];
  const auto dim = symbolic(a.dim, b.dim);
  if (!dim) return std::nullopt;
  Sample result{*dim};
  std::ranges::transform(a.values, b.values, std::back_inserter(result.values), concrete);
  return result;
}

TEST_F(Dimensions, EveryProofHoldsAtEveryPoint) {
  std::vector<Sample> leaves = {{n}, {m}, {-1}, {1}, {2}, {3}, {4}};
  for (int64_t point = 0; point < 81; ++point) {
    leaves[0].values.push_back(point / 9);
    leaves[1].values.push_back(point % 9);
    for (Sample& leaf : std::span(leaves).subspan(2)) leaf.values.push_back(leaf.dim.number().value());
  }
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 300; ++round) {
    std::vector<Sample> samples = leaves;
    for (int step = 0; step < 12; ++step) {
      const Sample& a = samples[random() % samples.size()];
      const Sample& b = samples[random() % samples.size()];
      if (auto made = combine(a, b, random())) samples.push_back(std::move(*made));
    }
    for (const auto& [a, b] : std::views::cartesian_product(samples, samples)) {
      const auto always = [&](auto relation) { return std::ranges::equal(a.values, b.values, relation); };
      const bool sound = (a.dim != b.dim || always(std::equal_to())) &&
                         (!proven_at_most(a.dim, b.dim) || always(std::less_equal())) &&
                         (!proven_different(a.dim, b.dim) || always(std::not_equal_to()));
      ASSERT_TRUE(sound) << to_string(a.dim) << " and " << to_string(b.dim);
    }
  }
}

}  // namespace
}  // namespace onnxmill
