// Before:  a = Slice(x, [0], [4], axes = [1])   b = Slice(x, [4], [8], axes = [1])      where that axis has length 8
// After:   a, b = Split<axis = 1>(x, [4, 4])
//
// Declines unless the pieces cover the axis, so that nothing is copied in vain, and unless nodes are saved: a Gather
// with a scalar index drops the axis, which after a Split takes a node, or a reshape that is there anyway.

#include <map>

#include "analysis/constants.h"
#include "passes/pass.h"
#include "passes/simplify/reshaping.h"
#include "passes/simplify/slicing.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"

namespace onnxmill::passes {
namespace {

/// Each sibling that starts the axis looks at all others.
constexpr size_t kMaxSiblings = 1024;

struct Piece {
  Node* node;
  Section section;
  Value* result;  ///< What the Split's output stands in for, once it has gone through `finish`.
  ReshapePlan finish;
};

/// Sibling pieces that follow each other from the start of the axis to its end, or nothing.
std::vector<Piece> cover(Node& first, const Section& head, Rewriter& rewriter) {
  std::map<int64_t, Piece> by_start;
  for (const auto [node, slot] : first.input(0)->uses()) {
    if (slot != 0 || &node->graph() != &first.graph() || is_protected(*node) || !node->is_used()) continue;
    const auto section = section_of(*node, rewriter);
    if (!section || section->axis != head.axis || feeds_quantize(*node)) continue;
    if (section->start == 0 && node != &first) continue;
    // Of two that start alike the earlier is taken, because the order of uses differs once the model is read again.
    const Piece piece{.node = node, .section = *section, .result = node->output()};
    Piece& chosen = by_start.try_emplace(section->start, piece).first->second;
    if (node->precedes(*chosen.node)) chosen = piece;
  }
  std::vector<Piece> pieces;
  const auto length = rewriter.fact(first.input(0)).size(head.axis);
  for (int64_t position = 0; position != length; position = pieces.back().section.end) {
    const auto next = by_start.find(position);
    if (next == by_start.end()) return {};
    pieces.push_back(next->second);
  }
  return pieces;
}

/// Plans how the piece loses its axis, and gives the nodes that this adds.
int plan_dropping_axis(Piece& piece, Rewriter& rewriter) {
  Dims unsqueezed = *rewriter.fact(piece.node->input(0)).shape;
  unsqueezed[piece.section.axis] = 1;
  const Node* user = piece.result->only_user();
  if (is_reshaping(user) && user->input(0) == piece.result) {
    if (auto plan = plan_shortcut({.shape = unsqueezed}, *user, rewriter)) {
      piece.result = user->output();
      piece.finish = std::move(*plan);
      return piece.finish.node_count() - 1;
    }
  }
  piece.finish = {.op = Op::Squeeze, .operand = {piece.section.axis}};
  return 1;
}

bool split_once(Node& first, Rewriter& rewriter) {
  Value* input = first.input(0);
  if (input->uses().size() < 2 || input->uses().size() > kMaxSiblings || is_constant(input)) return false;
  if (is_dequantized(input)) return rewriter.decline(kQuantizedGroup);
  const auto head = section_of(first, rewriter);
  if (!head) return rewriter.decline("the piece is not a known run of one fixed axis");
  // The elements of shapes are better served by fold_shapes.
  if (head->start != 0 || rewriter.fact(input).contents) return false;
  std::vector<Piece> pieces = cover(first, *head, rewriter);
  if (pieces.size() < 2) return rewriter.decline("the pieces do not cover the axis");

  int64_t added_nodes = 1 - std::ssize(pieces);
  Ints sizes;
  Node* earliest = &first;
  for (Piece& piece : pieces) {
    if (piece.section.drops_axis) added_nodes += plan_dropping_axis(piece, rewriter);
    sizes.push_back(piece.section.end - piece.section.start);
    if (piece.node->precedes(*earliest)) earliest = piece.node;
  }
  if (added_nodes >= 0) return rewriter.decline("no node would be saved");

  rewriter.insert_before(*earliest);
  const Node& split = emit_split(input, head->axis, sizes, rewriter);
  for (size_t i = 0; i < pieces.size(); ++i) {
    rewriter.insert_before(*pieces[i].result->producer());
    rewriter.replace(pieces[i].result, pieces[i].finish.emit(split.output(i), rewriter));
  }
  return true;
}

}  // namespace

PassRecord merge_into_split() {
  return {
      .summary = "Replaces Slices or Gathers that cut one tensor into consecutive pieces by one Split.",
      .details =
          "The axis must have a known length, and the pieces must cover it without overlap. A Gather with a scalar "
          "index also drops the axis, so it is merged only if a reshape follows that can do that instead.",
      .example =
          R"(g (float[N,8] x) => (float[N,4] y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] four = {4}, int64[1] eight = {8}> {
        left = Slice(x, zero, four, one)
        right = Slice(x, four, eight, one)
        y = Mul(left, right)
      })",
      .create = from_patterns({{"sibling_sections", {Op::Slice, Op::Gather}, split_once}}),
  };
}

}  // namespace onnxmill::passes
