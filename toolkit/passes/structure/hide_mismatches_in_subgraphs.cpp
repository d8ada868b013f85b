// Add(a, b), whose shapes do not fit   ->   Add(Loop(0, a), Loop(0, b)), whose shapes nobody can infer
#include <algorithm>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "passes/structure/subgraphs.h"
#include "schema/inference.h"
#include "schema/signature.h"

namespace onnxmill::passes {
namespace {

/// Inference gives no shape to what a Loop carries.
bool is_hidden(const Value* operand) { return operand && operand->producer() && operand->producer()->is(Op::Loop); }

bool can_be_hidden(const Value* operand, Rewriter& rewriter) {
  if (!operand || is_hidden(operand)) return false;
  return schema::signature(Op::Loop, rewriter.opset())->outputs.front().allows(rewriter.fact(operand).element);
}

/// Whether libonnx, whose inference runtimes use, accepts the node. `hidden` keeps shapes and constants from it.
bool passes_inference(const Node& node, bool hidden, Rewriter& rewriter) {
  std::vector<std::optional<Tensor>> constants(node.inputs().size());
  std::vector<schema::Operand> operands;
  for (size_t index = 0; index < constants.size(); ++index) {
    const Value* input = node.input(index);
    Type type = to_type(rewriter.fact(input));
    if (input && type.kind == Type::Kind::Unknown) return true;
    if (is_hidden(input) || (hidden && can_be_hidden(input, rewriter))) {
      type.shape.reset();
    } else {
      constants[index] = constant_of(input);
    }
    operands.push_back({std::move(type), constants[index] ? &*constants[index] : nullptr});
  }
  return std::ranges::any_of(schema::infer_types(node, operands),
                             [](const Type& type) { return type.kind != Type::Kind::Unknown; });
}

Value* through_idle_loop(Value* value, Rewriter& rewriter) {
  Graph& body = rewriter.new_subgraph("hide_shape");
  Rewriter::add_input(body, "turn", Type::tensor(ElementType::Int64, Ints{}));
  for (const Type& type : {Type::tensor(ElementType::Bool, Ints{}), Type::tensor(rewriter.fact(value).element)}) {
    Rewriter::add_output(body, Rewriter::add_input(body, "carried", type), type);
  }
  Value* turns = rewriter.constant(Tensor::scalar<int64_t>(0), "no_turns");
  return emit_control_flow(Op::Loop, {turns, nullptr, value}, {{"body", &body}}, 1, rewriter).front();
}

bool hide_operands(PassContext& context, Node& node, Rewriter& rewriter) {
  if (!node.graph().owner() || node.is(Op::Unknown) || node.has_subgraphs()) return false;
  if (passes_inference(node, false, rewriter)) return false;
  if (!passes_inference(node, true, rewriter)) return rewriter.decline("hiding shapes would not make the operands fit");
  context.warn(fmt::format("the operands of the {} do not fit, so its subgraph fails if it ever runs", describe(node)));
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (!can_be_hidden(node.input(index), rewriter)) continue;
    rewriter.set_input(node, index, through_idle_loop(node.input(index), rewriter));
  }
  return true;
}

void hide_mismatches(PassContext& context) {
  const auto is_subgraph = [](const Graph* graph) { return graph->owner() != nullptr; };
  if (std::ranges::none_of(all_graphs(context.model()), is_subgraph)) return;
  context.apply({{{"hide_mismatch", {}, std::bind_front(hide_operands, std::ref(context))}}});
}

}  // namespace

PassRecord hide_mismatches_in_subgraphs() {
  return {
      .summary = "Keeps a model loadable if one of its subgraphs has a node with incompatible shapes.",
      .details =
          "A branch that is never taken, or the body of a loop that never runs, may hold a node whose operands have "
          "incompatible shapes. A runtime loads such a model only if it cannot infer those shapes, and optimization "
          "may make them inferable. This pass hides the shapes again, by routing the operands through a Loop of zero "
          "iterations, and warns. It runs by itself at the end of each stage that has rewritten nodes; `--skip` leaves "
          "it out.",
      .example = R"(example (float[2] x, float[3] z, bool c) => (float[?] y) {
        y = If(c) <then_branch = never () => (float[?] p) { p = Add(x, z) },
                   else_branch = always () => (float[?] q) { q = Neg(x) }>
      })",
      .create = [](const Options& /*options*/) { return hide_mismatches; },
      .ends_stages = true,
  };
}

}  // namespace onnxmill::passes
