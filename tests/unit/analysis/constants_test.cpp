#include "analysis/constants.h"

#include <gtest/gtest.h>

#include "analysis/shape_analysis.h"
#include "models.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

class Queries : public testing::Test {
 protected:
  const Value* operator[](std::string_view name) const { return value_named(*model_, name); }
  const Model& model() const { return *model_; }

 private:
  std::unique_ptr<Model> model_ = model_of(R"(g (float[N,3,1] x, float overridable, float[] any) => (float[] y)
    <float overridable = {1}, float one = {1}, float[1] listed = {1}, float tiny = {1e-10}, float tenth = {0.1},
     float nan = {nan}, float16 half_zero = {0}, int64 zero = {0}, int32[2] narrow = {-1, 2}, uint8[1] byte = {3},
     float[2] mixed = {1, 2}, float[0] none = {}> {
    node = Constant <value_ints = [4, 5]> ()
    soft = Softmax(x)
    y = ReduceSum <keepdims = 0> (soft, node)
  })");
};

TEST_F(Queries, OnlyWhatCannotBeOverriddenIsConstant) {
  const auto& value = *this;
  EXPECT_TRUE(is_constant(value["one"]));
  EXPECT_TRUE(is_constant(value["node"]));
  EXPECT_FALSE(is_constant(value["overridable"]));
  EXPECT_FALSE(constant_equals(value["overridable"], 1));
  EXPECT_FALSE(is_constant(value["soft"]));
  EXPECT_FALSE(is_constant(nullptr));
}

TEST_F(Queries, TypesAndRanks) {
  const auto& value = *this;
  EXPECT_TRUE(is_floating_constant(value["half_zero"]));
  EXPECT_FALSE(is_floating_constant(value["zero"]));
  EXPECT_TRUE(is_scalar_constant(value["one"]));
  EXPECT_FALSE(is_scalar_constant(value["listed"]));
  EXPECT_EQ(single_number(value["listed"]), 1.0);
  EXPECT_EQ(single_number(value["mixed"]), std::nullopt);
}

TEST_F(Queries, NumbersCompareInTheirOwnType) {
  const auto& value = *this;
  EXPECT_TRUE(constant_equals(value["tenth"], 0.1));
  EXPECT_TRUE(constant_equals(value["half_zero"], 0));
  EXPECT_FALSE(constant_equals(value["tiny"], 0));
  EXPECT_FALSE(constant_equals(value["half_zero"], 1e-10));
  EXPECT_FALSE(constant_equals(value["zero"], 0.5));
  EXPECT_FALSE(constant_equals(value["nan"], NAN));
  EXPECT_FALSE(constant_equals(value["mixed"], 1));
  EXPECT_FALSE(constant_equals(value["none"], 0));
}

TEST_F(Queries, IntegersComeFromInt32AndInt64) {
  const auto& value = *this;
  EXPECT_EQ(constant_ints(value["narrow"]), (Ints{-1, 2}));
  EXPECT_EQ(constant_ints(value["node"]), (Ints{4, 5}));
  EXPECT_EQ(constant_ints(value["byte"]), std::nullopt);
  EXPECT_EQ(constant_ints(value["one"]), std::nullopt);
}

TEST_F(Queries, AttributesIncludeTheSchemasDefault) {
  const auto& value = *this;
  EXPECT_TRUE(schema::attribute_is(*value["soft"]->producer(), "axis", int64_t{-1}));
  EXPECT_TRUE(schema::attribute_is(*value["y"]->producer(), "keepdims", int64_t{0}));
  EXPECT_FALSE(schema::attribute_is(*value["y"]->producer(), "keepdims", int64_t{1}));
  const auto older = model_of("g (float[1,2] x) => (float[1,2] y) { y = Softmax(x) }", 11);
  EXPECT_TRUE(schema::attribute_is(*older->graph().first_node(), "axis", int64_t{1}));
}

TEST_F(Queries, AxesAreReadAsInputOrAttribute) {
  EXPECT_EQ(ints_operand(*(*this)["y"]->producer(), "axes"), (Ints{4, 5}));
  const auto older = model_of("g (float[1,2] x) => (float[] y) { s = ReduceSum <axes = [1]> (x)  y = Squeeze(s) }", 11);
  EXPECT_EQ(ints_operand(*older->graph().first_node(), "axes"), Ints{1});
  EXPECT_EQ(ints_operand(*older->graph().last_node(), "axes"), Ints{});
}

TEST_F(Queries, ShapePatterns) {
  const auto& value = *this;
  ShapeAnalysis shapes(model());
  EXPECT_TRUE(shapes.fact(value["soft"]).matches({kAnyDim, 3, 1}));
  EXPECT_FALSE(shapes.fact(value["soft"]).matches({1, 3, 1}));
  EXPECT_FALSE(shapes.fact(value["soft"]).matches({kAnyDim, 3}));
  EXPECT_FALSE(shapes.fact(value["any"]).matches({}));
  EXPECT_TRUE(shapes.fact(value["one"]).matches({}));
  EXPECT_EQ(shapes.fact(value["soft"]).static_shape(), std::nullopt);
  EXPECT_EQ(shapes.fact(value["any"]).static_shape(), std::nullopt);
  EXPECT_EQ(shapes.fact(value["mixed"]).static_shape(), Ints{2});
}

}  // namespace
}  // namespace onnxmill
