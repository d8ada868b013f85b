// Before: q, k, v = Split(x);  each then goes through its own Reshape to [..., heads, size] and its own Transpose
// After:  q, k, v = Split(Transpose(Reshape(x))), with one more Transpose for a part that wants another order
//
// The parts may also be taken by Gathers, and the rearrangements may come on either side of the fork.
//
// Declines unless the parts have one head size and make up the last axis of `x`, and where no node would be saved.

#include <algorithm>

#include "passes/pass.h"
#include "passes/simplify/permutation.h"
#include "passes/simplify/slicing.h"
#include "rewrite/head_view.h"

namespace onnxmill::passes {
namespace {

constexpr size_t kMaxParts = 8;
constexpr size_t kMaxBranchLength = 6;

/// A part, and then what it becomes through rearrangements that are its only use.
using Branch = std::vector<Value*>;

/// Empty unless Splits and Gathers in the graph of `fork` are all that depend on it.
std::vector<Branch> branches_from(const Value& fork) {
  if (fork.uses().size() > kMaxParts || fork.is_graph_output() || fork.kept) return {};
  std::vector<Branch> branches;
  for (const auto [node, slot] : fork.uses()) {
    if (slot != 0 || &node->graph() != &fork.graph() || node->outputs().size() > kMaxParts) return {};
    if (!node->is(Op::Split) && !node->is(Op::Gather)) return {};
    for (Value* part : node->outputs()) {
      if (!part || layout_sources(part).empty()) return {};
      Branch& branch = branches.emplace_back(1, part);
      while (branch.size() < kMaxBranchLength) {
        const Node* user = branch.back()->only_user();
        if (!user || !is_rearrangement(*user) || user->input(0) != branch.back()) break;
        if (&user->graph() != &fork.graph()) break;
        branch.push_back(user->output());
      }
    }
  }
  return branches;
}

struct Part {
  Value* value;
  HeadView view;
  size_t rearrangements;  ///< After the fork.
};

/// The last value of each branch that is a view of `base`, in the order of their columns; empty unless they tile it.
std::vector<Part> parts_of(Value* base, const std::vector<Branch>& branches, Rewriter& rewriter) {
  std::vector<Part> parts;
  for (const Branch& branch : branches) {
    std::optional<HeadView> view;
    size_t index = branch.size();
    while (!view && index > 0) {
      view = head_view(branch[--index], base, parts.empty() ? Ints() : parts.front().view.perm, rewriter);
    }
    if (!view) return {};
    parts.push_back({branch[index], std::move(*view), index});
  }
  std::ranges::sort(parts, {}, [](const Part& part) { return part.view.start; });
  int64_t end = 0;
  for (const Part& part : parts) {
    if (part.view.start != end || part.view.head_size != parts.front().view.head_size) return {};
    end = part.view.end();
  }
  return rewriter.fact(base).dim(-1) == Dim(end) ? parts : std::vector<Part>();
}

void emit_parts(const std::vector<Part>& parts, const Ints& perm, Rewriter& rewriter) {
  const HeadView& last = parts.back().view;
  const int64_t head_axis = std::ssize(perm) - 2;
  Ints target(head_axis, 0);
  target.insert(target.end(), {last.end() / last.head_size, last.head_size});
  Value* all = rewriter.emit(Op::Reshape, {last.base, rewriter.constant(Tensor::list(target))});
  const Ints undo = inverse(perm);

  Ints heads;
  for (const Part& part : parts) heads.push_back(part.view.heads);
  const Node& split = emit_split(emit_transpose(all, perm, rewriter), undo[head_axis], heads, rewriter);
  for (size_t index = 0; index < parts.size(); ++index) {
    Value* value = emit_transpose(split.output(index), compose(undo, parts[index].view.perm), rewriter);
    const Ints& unit_axes = parts[index].view.unit_axes;
    if (!unit_axes.empty()) value = rewriter.emit_with(Op::Unsqueeze, value, {{"axes", unit_axes}}).output();
    rewriter.replace(parts[index].value, value);
  }
}

/// `shared` counts the nodes from `base` to the fork, both included.
bool sink_from(Value* base, size_t shared, const std::vector<Branch>& branches, Node& first, Rewriter& rewriter) {
  const std::vector<Part> parts = parts_of(base, branches, rewriter);
  if (parts.empty()) return rewriter.decline("the parts are not heads of one size that make up the last axis");
  const auto others = [&](const Part& part) {
    return std::ranges::count_if(parts, [&](const Part& other) { return other.view.perm != part.view.perm; });
  };
  const Part& usual = *std::ranges::min_element(parts, {}, others);
  size_t before = shared;
  size_t after = (is_identity(usual.view.perm) ? 2 : 3) + others(usual);
  for (const Part& part : parts) {
    before += part.rearrangements;
    after += part.view.unit_axes.empty() ? 0 : 1;
  }
  if (after >= before) return rewriter.decline("no node would be saved");
  rewriter.insert_before(first);
  emit_parts(parts, usual.view.perm, rewriter);
  return true;
}

bool sink(Node& root, Rewriter& rewriter) {
  Value* fork = root.input(0);
  const std::vector<Branch> branches = branches_from(*fork);
  if (branches.size() < 2) return false;
  Node* first = &root;
  for (const Use& use : fork->uses()) first = use.node->precedes(*first) ? use.node : first;

  std::vector<Value*> bases{fork};
  while (bases.size() < kMaxBranchLength) {
    const Node* node = bases.back()->producer();
    if (!node || !is_rearrangement(*node) || (bases.size() > 1 && !bases.back()->only_user())) break;
    bases.push_back(node->input(0));
  }
  for (size_t index = bases.size(); index-- > 0;) {
    if (sink_from(bases[index], index + fork->uses().size(), branches, *first, rewriter)) return true;
  }
  return false;
}

}  // namespace

PassRecord sink_split() {
  return {
      .summary = "Reshapes and transposes a tensor once before it is split, instead of each part afterwards.",
      .details =
          "The usual case is a merged projection whose query, key and value are each cut into heads. The parts may "
          "have different numbers of heads, and may be taken by Split or by Gathers.",
      .example = R"(<ir_version: 8, opset_import: ["" : 17]>
        g (float[N,S,16] x) => (float[N,2,S,4] q, float[N,2,S,4] k) <int64[4] heads = {0, 0, 2, 4}> {
          a, b = Split <axis = 2> (x)
          c = Reshape(a, heads)
          d = Reshape(b, heads)
          q = Transpose <perm = [0, 2, 1, 3]> (c)
          k = Transpose <perm = [0, 2, 1, 3]> (d)
        })",
      .create = from_patterns({{"sink_split", {Op::Split, Op::Gather}, sink}}),
  };
}

}  // namespace onnxmill::passes
