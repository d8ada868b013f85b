#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "passes/convert/opset/adapters.h"
#include "schema/signature.h"

namespace onnxmill::opset {
namespace {

struct VersionStep {
  const schema::Signature* older;
  const schema::Signature* newer;

  Op op() const { return newer->op; }
  int version() const { return newer->since_version; }
  std::string label() const { return std::string(name_of(op())) + " " + std::to_string(version()); }
};

bool changes_at(Op op, int version) {
  const schema::Signature* older = schema::signature(op, version - 1);
  return older && older != schema::signature(op, version);
}

/// Every change of an operator after opset 7 that libonnx knows of.
std::vector<VersionStep> version_steps() {
  std::vector<VersionStep> steps;
  for (size_t number = 1; number < kOpCount; ++number) {
    for (int version = 8; version <= kNewestOpset; ++version) {
      const auto op = static_cast<Op>(number);
      if (changes_at(op, version))
        steps.push_back({schema::signature(op, version - 1), schema::signature(op, version)});
    }
  }
  return steps;
}

bool same_parameter(const schema::Parameter& a, const schema::Parameter& b) { return a.arity == b.arity; }

bool same_attribute(const schema::AttributeSpec& a, const schema::AttributeSpec& b) {
  const bool neither_has_a_default =
      a.default_value.type() == AttributeType::Undefined && b.default_value.type() == AttributeType::Undefined;
  return a.type == b.type && a.required == b.required &&
         (neither_has_a_default || same_value(a.default_value, b.default_value));
}

TEST(OpsetAdapters, EveryVersionStepIsEitherAdaptedOrListedAsTypesOnly) {
  const auto steps = version_steps();
  ASSERT_GT(steps.size(), 300U);
  for (const VersionStep& step : steps) {
    const Change* change = find_change(step.op(), step.version());
    EXPECT_NE(change != nullptr, changes_only_types(step.op(), step.version())) << step.label();
    EXPECT_TRUE(!change || (change->up && change->down)) << step.label();
  }
}

TEST(OpsetAdapters, WhatIsListedAsTypesOnlyKeepsItsOperandsAttributesAndDefaults) {
  for (const VersionStep& step : version_steps()) {
    if (!changes_only_types(step.op(), step.version())) continue;
    SCOPED_TRACE(step.label());
    EXPECT_TRUE(std::ranges::equal(step.older->inputs, step.newer->inputs, same_parameter));
    EXPECT_TRUE(std::ranges::equal(step.older->outputs, step.newer->outputs, same_parameter));
    EXPECT_EQ(step.older->deprecated, step.newer->deprecated);
    EXPECT_EQ(step.older->attributes.size(), step.newer->attributes.size());
    for (const schema::AttributeSpec& old : step.older->attributes) {
      const schema::AttributeSpec* now = step.newer->attribute(old.default_value.name);
      EXPECT_TRUE(now && same_attribute(old, *now)) << old.default_value.name;
    }
  }
}

TEST(OpsetAdapters, NothingIsRegisteredForAVersionThatDoesNotExist) {
  for (size_t number = 1; number < kOpCount; ++number) {
    const auto op = static_cast<Op>(number);
    for (int version = 1; version <= kNewestOpset; ++version) {
      if (!find_change(op, version) && !changes_only_types(op, version)) continue;
      EXPECT_NE(schema::signature(op, version - 1), schema::signature(op, version)) << name_of(op) << " " << version;
    }
  }
}

}  // namespace
}  // namespace onnxmill::opset
