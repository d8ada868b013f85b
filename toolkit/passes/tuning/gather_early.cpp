// Before: y = Gather<axis = 1>(LayerNormalization(MatMul(x, W) + skip), 0)
// After:  the same operators on Gather(x, [0]) and Gather(skip, [0]), and a Squeeze
//
// A classifier reads one token of its last layer, so most of that layer's work is thrown away. The Gather moves ahead
// of each operator that treats the positions of its axis separately, and keeps that axis on the way.
//
// Declines if the operator's result has any other use, if an operand might be broadcast along the axis, and in
// quantized groups.

#include <algorithm>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// One position of an axis, which is counted from the end.
struct Position {
  int64_t axis;
  int64_t index;

  bool operator==(const Position&) const = default;
};

/// What a Gather takes from an inner axis of a tensor of floats.
std::optional<Position> position_of(const Node& gather, Rewriter& rewriter) {
  if (!gather.is(Op::Gather) || is_protected(gather)) return std::nullopt;
  const Fact& data = rewriter.fact(gather.input(0));
  const int64_t rank = data.rank().value_or(0);
  const auto axis = normalize_axis(schema::int_attribute(gather, "axis"), rank);
  if (data.element != ElementType::Float32 || !axis || *axis == 0 || *axis == rank - 1) return std::nullopt;
  const auto index = constant_ints(gather.input(1));
  if (!index || index->size() != 1 || rewriter.fact(gather.input(1)).rank() > 1) return std::nullopt;
  return data.dim(*axis) == Dim(1) ? std::nullopt : std::optional(Position{*axis - rank, index->front()});
}

/// How many of the node's first inputs line up with its result along `axis`; 0 if it mixes the positions.
size_t aligned_inputs(const Node& node, int64_t axis, Rewriter& rewriter) {
  const int64_t rank = rewriter.fact(node.output()).rank().value_or(0);
  if (has(node, Trait::Elementwise)) return node.inputs().size();
  if (node.is(Op::MatMul)) return rewriter.fact(node.input(1)).rank() == 2 ? 1 : 0;
  if (node.is(Op::LayerNormalization) || node.is(Op::RMSNormalization))
    return normalize_axis(schema::int_attribute(node, "axis"), rank) == rank - 1 ? node.inputs().size() : 0;
  if (!node.is(Op::ReduceMean) || schema::int_attribute(node, "keepdims") == 0) return 0;
  const auto axes = ints_operand(node, "axes").and_then([&](const Ints& given) { return normalize_axes(given, rank); });
  return axes && !axes->empty() && !std::ranges::contains(*axes, rank + axis) ? 1 : 0;
}

bool gather_operands(Node& gather, Rewriter& rewriter) {
  const auto position = position_of(gather, rewriter);
  Value* whole = gather.input(0);
  Node* node = position ? whole->producer() : nullptr;
  if (!node || node->outputs().size() != 1 || is_protected(*node) || !has(*node, Trait::Standard)) return false;
  const size_t aligned = aligned_inputs(*node, position->axis, rewriter);
  if (aligned == 0) return false;
  if (in_quantized_group(*node)) return rewriter.decline(kQuantizedGroup);
  std::vector<Node*> readers;
  for (const Use& use : whole->uses()) readers.push_back(use.node);
  const auto takes_same = [&](const Node* reader) {
    return &reader->graph() == &node->graph() && position_of(*reader, rewriter) == position;
  };
  if (whole->is_graph_output() || !std::ranges::all_of(readers, takes_same))
    return rewriter.decline("other positions are read too");
  const auto size_of = [&](const Value* value) { return rewriter.fact(value).dim(position->axis).value_or(1); };
  const auto is_plain = [&](const Value* input) {
    return !input || (rewriter.fact(input).shape && (size_of(input) == 1 || size_of(input) == size_of(whole)));
  };
  if (!std::ranges::all_of(node->inputs().first(aligned), is_plain))
    return rewriter.decline("an operand may be broadcast along the axis");

  rewriter.insert_after(*node);
  Builder build(rewriter);
  Values inputs(std::from_range, node->inputs());
  for (Value*& input : std::span(inputs).first(aligned)) {
    if (input && size_of(input) != 1)
      input = build.gather(input, build.list({position->index}), build.positive_axis(input, position->axis));
  }
  Value* part = rewriter.emit_like(*node, inputs).output();
  for (Node* reader : readers) {
    const bool drops_axis = build.rank(reader->input(1)) == 0;
    rewriter.replace(reader->output(), drops_axis ? build.squeeze(part, {build.rank(whole) + position->axis}) : part);
  }
  return true;
}

}  // namespace

PassRecord gather_early() {
  return {
      .summary = "Computes only the token that is read, as in the last layer of a classifier.",
      .details =
          "For the `onnxruntime` target. A Gather of one position moves ahead of elementwise operators, products with "
          "a matrix and normalizations. That saves work, but may add a few nodes.",
      .example = R"(g (float[N,S,2] x, float[2,2] w) => (float[N,2] y) <int64 first = {0}> {
          product = MatMul(x, w)
          active = Relu(product)
          y = Gather <axis = 1> (active, first)
        })",
      .create = from_patterns(inexact({{"gather_operands", {Op::Gather}, gather_operands}})),
  };
}

}  // namespace onnxmill::passes
