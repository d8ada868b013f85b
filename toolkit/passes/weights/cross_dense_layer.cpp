#include "passes/weights/cross_dense_layer.h"

#include <algorithm>

#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// The nodes between the Transposes, in order. All but the MatMul may be null.
struct DenseLayer {
  const Node* merge = nullptr;
  const Node* matmul = nullptr;
  Value* bias = nullptr;
  const Node* cut = nullptr;
  const Value* input = nullptr;
};

std::optional<DenseLayer> match_dense_layer(const Value* value, Rewriter& rewriter) {
  DenseLayer layer{.cut = sole_producer(value, Op::Reshape)};
  if (layer.cut) value = layer.cut->input(0);
  if (const Node* add = sole_producer(value, Op::Add)) {
    const auto operands = either_input(*add, [&](const Value* input) { return rewriter.fact(input).rank() == 1; });
    if (!operands) return std::nullopt;
    layer.bias = operands->matched;
    value = operands->other;
  }
  layer.matmul = sole_producer(value, Op::MatMul);
  if (!layer.matmul || in_quantized_group(*layer.matmul)) return std::nullopt;
  if (rewriter.fact(layer.matmul->input(1)).rank() != 2) return std::nullopt;
  layer.merge = sole_producer(layer.matmul->input(0), Op::Reshape);
  layer.input = (layer.merge ? layer.merge : layer.matmul)->input(0);
  return layer;
}

/// A target for the Reshape that copies the leading axes, whatever their order; empty if it changes them.
std::optional<Ints> trailing_target(const Node& reshape, size_t leading, Rewriter& rewriter) {
  const auto& before = rewriter.fact(reshape.input(0)).shape;
  const auto& after = rewriter.fact(reshape.output()).shape;
  if (!before || !after || before->size() < leading || after->size() < leading) return std::nullopt;
  if (!std::ranges::equal(std::span(*before).first(leading), std::span(*after).first(leading))) return std::nullopt;
  auto target = numbers_of(std::span(*after).subspan(leading));
  if (!target || std::ranges::contains(*target, 0)) return std::nullopt;
  target->insert(target->begin(), leading, 0);
  return target;
}

std::optional<Ints> permutation(const Node& transpose, size_t leading) {
  const auto perm = schema::attribute<Ints>(transpose, "perm");
  return perm && perm->size() >= leading ? normalize_axes(*perm, std::ssize(*perm)) : std::nullopt;
}

bool moves_only_leading(const Ints& perm, size_t leading) {
  return std::ranges::equal(std::span(perm).subspan(leading),
                            std::views::iota(static_cast<int64_t>(leading), std::ssize(perm)));
}

Value* emit_transpose(Value* input, const Ints& perm, Rewriter& rewriter) {
  return std::ranges::is_sorted(perm) ? input : rewriter.emit(Op::Transpose, {input}, {{"perm", perm}});
}

}  // namespace

bool merge_across_dense_layer(Node& last, Rewriter& rewriter) {
  const auto layer = match_dense_layer(last.input(0), rewriter);
  const Node* first = layer ? sole_producer(layer->input, Op::Transpose) : nullptr;
  if (!first || in_quantized_group(*first) || in_quantized_group(last)) return false;
  const int64_t rank = rewriter.fact(layer->matmul->input(0)).rank().value_or(0);
  if (rank < 3) return false;
  const auto leading = static_cast<size_t>(rank - 1);
  const auto before = permutation(*first, leading);
  const auto after = permutation(last, leading);
  const auto merge = layer->merge ? trailing_target(*layer->merge, leading, rewriter) : Ints();
  const auto cut = layer->cut ? trailing_target(*layer->cut, leading, rewriter) : Ints();
  if (!before || !after || !merge || !cut) return false;

  Ints new_before;
  Ints new_after;
  if (moves_only_leading(*before, leading)) {
    for (const int64_t axis : *after) new_after.push_back(axis < rank - 1 ? (*before)[axis] : axis);
  } else if (moves_only_leading(*after, leading)) {
    new_before = *before;
    for (size_t axis = 0; axis < leading; ++axis) new_before[axis] = (*before)[(*after)[axis]];
  } else {
    return false;
  }
  Value* value = emit_transpose(first->input(0), new_before, rewriter);
  if (layer->merge) value = rewriter.emit(Op::Reshape, {value, rewriter.constant(Tensor::list(*merge))});
  value = rewriter.emit(Op::MatMul, {value, layer->matmul->input(1)});
  if (layer->bias) value = rewriter.emit(Op::Add, {value, layer->bias});
  if (layer->cut) value = rewriter.emit(Op::Reshape, {value, rewriter.constant(Tensor::list(*cut))});
  rewriter.replace(last.output(), emit_transpose(value, new_after, rewriter));
  return true;
}

}  // namespace onnxmill::passes
