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

/// Every change of an operator after opset 7 that libonnx knows of.
std::vector<VersionStep> version_steps() {
  std::vector<VersionStep> steps;
  for (size_t number = 1; number < kOpCount; ++number) {
    const auto versions = schema::versions_of(static_cast<Op>(number));
    for (size_t i = 1; i < versions.size(); ++i) {
      if (versions[i].since_version > 7) steps.push_back({&versions[i - 1], &versions[i]});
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
      EXPECT_TRUE(std::ranges::contains(schema::versions_of(op).subspan(1), version, &schema::Signature::since_version))
          << name_of(op) << " " << version;
    }
  }
}

}  // namespace
}  // namespace onnxmill::opset
