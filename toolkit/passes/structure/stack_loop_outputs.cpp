// Before:  s = Loop(n, go, SequenceEmpty()) { ... s_out = SequenceInsert(s_in, t) }
//          y = ConcatFromSequence<new_axis = 1>(s)
// After:   y = Loop(n, go) { ... }   with t as a scan output, and a Transpose unless the new axis comes first
//
// Declines if anything else reads the sequence, in the body or after it, if the rank of the items is unknown, and for
// strings, which crash ONNX Runtime as scan outputs.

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
const Value* appended_item(const Node& loop, size_t index) {
  const Graph& body = *loop.subgraph("body");
  if (body.inputs().size() != loop.inputs().size()) return nullptr;
  if (body.outputs().size() != kLeadingOutputs + loop.outputs().size()) return nullptr;
  if (!producer(loop.input(kLeadingInputs + index), Op::SequenceEmpty)) return nullptr;
  const Value* longer = body.outputs()[kLeadingOutputs + index].value;
  const Node* insert = producer(longer, Op::SequenceInsert);
  if (!insert || insert->input(2) || body.inputs()[kLeadingInputs + index].value->only_user() != insert) return nullptr;
  if (!longer->uses().empty() || std::ranges::count(body.outputs(), longer, &Port::value) != 1) return nullptr;
  return insert->input(1);
}

/// A copy of the body that gives the item as its last output, and no longer carries the sequence.
Graph& body_that_yields(const Graph& body, size_t index, const Fact& item) {
  Graph& copy = copy_of_subgraph(body);
  // An output needs a value of its own, and the item may be an input, an outer value or an output already.
  Node& identity = copy.insert(Op::Identity);
  identity.set_input(0, copy.outputs()[kLeadingOutputs + index].value->producer()->input(1));
  copy.add_output(identity.add_output(), {.type = to_type(item)});
  std::vector<bool> inputs(kLeadingInputs + index + 1);
  std::vector<bool> outputs(kLeadingOutputs + index + 1);
  inputs.back() = outputs.back() = true;
  remove_ports(copy, inputs, outputs);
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
bool stack_as_scan_output(Node& concat, Rewriter& rewriter) {
  const Value* sequence = concat.input(0);
  Node* loop = sequence->producer();
  if (!loop || !loop->is(Op::Loop) || is_protected(*loop) || !sequence->only_user()) return false;
  if (&loop->graph() != &concat.graph() || schema::int_attribute(concat, "new_axis") == 0) return false;
  const size_t index = sequence->output_index();
  const Fact& item = rewriter.fact(appended_item(*loop, index));
  if (!item.shape || item.element == ElementType::Undefined || holds_anything_kept(*loop)) return false;
  if (item.element == ElementType::String) return false;
  const int64_t rank = std::ssize(*item.shape) + 1;
  const auto axis = normalize_axis(schema::int_attribute(concat, "axis"), rank);
  if (!axis) return false;

  std::vector<Value*> inputs(loop->inputs().begin(), loop->inputs().end());
  inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(kLeadingInputs + index));
  rewriter.insert_before(*loop);
  Graph& body = body_that_yields(*loop->subgraph("body"), index, item);
  const auto results = emit_control_flow(Op::Loop, inputs, {{"body", &body}}, loop->outputs().size(), rewriter);
  std::vector<Value*> others(results.begin(), results.end() - 1);
  others.insert(others.begin() + static_cast<ptrdiff_t>(index), nullptr);
  rewriter.replace_outputs(*loop, others);
  rewriter.insert_before(concat);
  rewriter.replace(concat.output(), move_first_axis(results.back(), rank, *axis, rewriter));
  return true;
}

}  // namespace

PassRecord stack_loop_outputs() {
  return {
      .name = "stack_loop_outputs",
      .summary = "Turns a sequence that a Loop fills and that is then stacked into a scan output of the Loop.",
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
