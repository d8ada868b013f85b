// Before:  s = Loop(n, go, SequenceEmpty()) { ... s_out = SequenceInsert(s_in, t) }
//          y = ConcatFromSequence<new_axis = 1>(s)
// After:   y = Loop(n, go) { ... }   with t as a scan output, and a Transpose unless the new axis comes first
//
// Declines if anything else reads the sequence, in the body or after it, if the rank of the items is unknown, and for
// strings, if they crash the target as scan outputs.

#include <algorithm>
#include <numeric>

#include "passes/pass.h"
#include "passes/structure/subgraphs.h"
#include "rewrite/match.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

/// Inputs of a Loop and of its body ahead of the carried values, and outputs of the body likewise.
constexpr size_t kLeadingInputs = 2;
constexpr size_t kLeadingOutputs = 1;

/// What each turn appends to carried value `index`, if that starts empty and nothing else happens to it; or null.
const Value* appended_item(const Node& loop, size_t index, Rewriter& rewriter) {
  const Graph& body = *loop.subgraph("body");
  if (body.inputs().size() != loop.inputs().size() || body.outputs().size() != kLeadingOutputs + loop.outputs().size())
    return rewriter.decline(kBodyMisfits);
  if (!producer(loop.input(kLeadingInputs + index), Op::SequenceEmpty))
    return rewriter.decline("the sequence does not start empty");
  const Value* longer = body.outputs()[kLeadingOutputs + index].value;
  const Node* insert = producer(longer, Op::SequenceInsert);
  if (!insert || insert->input(2)) return rewriter.decline("a turn does not just append one item");
  if (body.inputs()[kLeadingInputs + index].value->only_user() != insert || !longer->uses().empty() ||
      std::ranges::count(body.outputs(), longer, &Port::value) != 1)
    return rewriter.decline("something else in the body reads the sequence");
  return insert->input(1);
}

/// A copy of the body that gives the item as its last output, and no longer carries the sequence.
Graph& body_that_yields(const Graph& body, size_t index, const Fact& item, Rewriter& rewriter) {
  Graph& copy = rewriter.copy_subgraph(body);
  Rewriter::add_output(copy, copy.outputs()[kLeadingOutputs + index].value->producer()->input(1), to_type(item));
  std::vector<bool> inputs(kLeadingInputs + index + 1);
  std::vector<bool> outputs(kLeadingOutputs + index + 1);
  inputs.back() = outputs.back() = true;
  Rewriter::remove_ports(copy, inputs, outputs);
  return copy;
}

Value* move_first_axis(Value* value, int64_t rank, int64_t axis, Rewriter& rewriter) {
  if (axis == 0) return value;
  Ints perm(rank);
  std::ranges::iota(perm, 0);
  std::rotate(perm.begin(), perm.begin() + 1, perm.begin() + axis + 1);
  return rewriter.emit(Op::Transpose, {value}, {{"perm", std::move(perm)}});
}

// A loop of no turns needs no thought: ConcatFromSequence fails on an empty sequence.
Value* stack_as_scan_output(Node& concat, Rewriter& rewriter) {
  const Value* sequence = concat.input(0);
  Node* loop = sequence->producer();
  if (!loop || !loop->is(Op::Loop)) return nullptr;
  if (is_protected(*loop) || holds_anything_kept(*loop)) return rewriter.decline("the Loop or something in it is kept");
  if (!sequence->only_user()) return rewriter.decline("something else reads the sequence");
  if (&loop->graph() != &concat.graph()) return rewriter.decline("the Loop is in an outer graph");
  if (schema::int_attribute(concat, "new_axis") == 0) return rewriter.decline("the items are joined, not stacked");
  const size_t index = sequence->output_index();
  const Value* appended = appended_item(*loop, index, rewriter);
  if (!appended) return nullptr;
  const Fact& item = rewriter.fact(appended);
  if (!item.shape || item.element == ElementType::Undefined)
    return rewriter.decline("the type or rank of the items is unknown");
  if (item.element == ElementType::String && rewriter.target().has(Quirk::StringScanOutputsCrash))
    return rewriter.decline("the items are strings");
  const int64_t rank = std::ssize(*item.shape) + 1;
  const auto axis = normalize_axis(schema::int_attribute(concat, "axis"), rank);
  if (!axis) return rewriter.decline("the axis is out of range");

  std::vector<Value*> inputs(loop->inputs().begin(), loop->inputs().end());
  inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(kLeadingInputs + index));
  rewriter.insert_before(*loop);
  Graph& body = body_that_yields(*loop->subgraph("body"), index, item, rewriter);
  const auto results = emit_control_flow(Op::Loop, inputs, {{"body", &body}}, loop->outputs().size(), rewriter);
  std::vector<Value*> others(results.begin(), results.end() - 1);
  others.insert(others.begin() + static_cast<ptrdiff_t>(index), nullptr);
  rewriter.replace_outputs(*loop, others);
  rewriter.insert_before(concat);
  return move_first_axis(results.back(), rank, *axis, rewriter);
}

}  // namespace

PassRecord stack_loop_outputs() {
  return {
      .summary = "Gives a Loop a scan output in place of a sequence that it fills and that is then stacked.",
      .details =
          "This is how scripted code exports `outputs.append(y)` followed by `stack(outputs)`. A scan output needs no "
          "sequence operators, which many runtimes lack. Sequences that anything else reads are left alone.",
      .example = R"(g (float[4] x, int64 turns) => (float[?,4] y) <bool go = {1}> {
        empty = SequenceEmpty()
        items = Loop(turns, go, empty) <
          body = turn (int64 i, bool on, seq(float[4]) before) => (bool still_on, seq(float[4]) after) {
            still_on = Identity(on)
            step = Cast<to = 1>(i)
            item = Mul(x, step)
            after = SequenceInsert(before, item)
          }>
        y = ConcatFromSequence<axis = 0, new_axis = 1>(items)
      })",
      .create = from_patterns({{"stacked_loop_sequence", {Op::ConcatFromSequence}, stack_as_scan_output}}),
  };
}

}  // namespace onnxmill::passes
