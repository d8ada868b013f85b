// Before: MatMul(Cast(Equal(ids[..., None], [0, 1, ..., n - 1])), W)
// After:  Gather(W with a row of zeros appended, ids where they are in range, and else n)
//
// JAX and TensorFlow write an embedding in this way. Declines unless W is a constant of finite floats: a product with
// zero would spread infinity and NaN to other rows.

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"
#include "passes/pass.h"
#include "passes/weights/weight.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"

namespace onnxmill::passes {
namespace {

bool is_finite(const Tensor& weight) {
  const auto zeros = eval::apply(Op::Sub, {weight, weight});
  const auto sum = zeros ? eval::apply(Op::ReduceSum, {*zeros}) : std::nullopt;
  return sum && all_equal(*sum, 0);
}

Value* look_up(Node& product, Rewriter& rewriter) {
  const Node* cast = sole_producer(product.input(0), Op::Cast);
  const Node* equal = cast ? sole_producer(cast->input(0), Op::Equal) : nullptr;
  const auto operands = equal ? either_input(*equal, constant_ints) : std::nullopt;
  if (!operands) return nullptr;
  const auto weight = replaceable_weight(product.input(1));
  if (!weight || weight->rank() != 2 || weight->type() != ElementType::Float32)
    return rewriter.decline("the weight is no matrix of floats that could be replaced");
  const int64_t rows = weight->dims()[0];
  const Fact& classes = rewriter.fact(operands->matched);
  const Fact& ids = rewriter.fact(operands->other);
  if (classes.dim(-1) != Dim(rows) || constant_ints(operands->matched) != counting(rows) || ids.dim(-1) != Dim(1) ||
      classes.rank() > ids.rank()) {
    return rewriter.decline("the Equal does not compare each id with the numbers of all rows");
  }
  if (!is_finite(*weight)) return rewriter.decline("the weight is not finite");
  const auto table = eval::apply(Op::Pad, {*weight, Tensor::list(Ints{0, 0, 1, 0})});
  if (!table) return nullptr;

  Builder build(rewriter);
  Value* index = build.cast(build.squeeze(operands->other, {-1}), ElementType::Int64);
  Value* in_range = build.emit(Op::And, {build.emit(Op::Greater, {index, build.integer(-1)}),
                                         build.emit(Op::Less, {index, build.integer(rows)})});
  index = build.where(in_range, index, build.integer(rows));
  return build.gather(rewriter.constant(*table, product.input(1)->name), index);
}

}  // namespace

PassRecord look_up_one_hot() {
  return {
      .summary = "Replaces the product of a one-hot encoding and a weight with a Gather.",
      .details =
          "For the `onnxruntime` target. An id out of range still gives zeros, which takes a few more nodes than the "
          "product did.",
      .example = R"(g (int64[N,1] ids) => (float[N,1] y) <int64[3] classes = {0, 1, 2}, float[3,1] w = {5, 6, 7}> {
          hot = Equal(ids, classes)
          numbers = Cast <to = 1> (hot)
          y = MatMul(numbers, w)
        })",
      .create = from_patterns({{"look_up_one_hot", {Op::MatMul}, look_up, 11}}),
  };
}

}  // namespace onnxmill::passes
