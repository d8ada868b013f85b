#include "passes/lower/lowerings.h"

namespace onnxmill::lower {

// A Loop that runs the body on one element at a time, and appends to a sequence for each output.
Values sequence_map(Builder& build, const Node& node) {
  const Graph& mapped = *node.subgraph("body");
  Values initial = {build.emit(Op::SequenceLength, {node.input(0)}), build.number(ElementType::Bool, 1)};
  std::vector<ElementType> types;
  for (const Port& output : mapped.outputs()) {
    types.push_back(build.element(output.value));
    initial.push_back(build.emit(Op::SequenceEmpty, {}, {{"dtype", int64_t{std::to_underlying(types.back())}}}));
  }
  // Any operand but the first may be a tensor, which only a known type proves.
  const auto is_sequence = [&](const Value* input) { return input == node.input(0) || build.fact(input).container; };
  for (const Value* input : node.inputs()) {
    if (!is_sequence(input)) build.element(input);
  }

  Rewriter& rewriter = build.rewriter();
  Graph& body = rewriter.new_subgraph("map_element");
  const Node& loop = rewriter.emit_node(Op::Loop, initial, {{"body", &body}}, types.size());
  rewriter.insert_at_end(body);
  Value* index = Rewriter::add_input(body, "index", Type::tensor(ElementType::Int64, Ints{}));
  const Type flag = Type::tensor(ElementType::Bool, Ints{});
  Rewriter::add_output(body, Rewriter::add_input(body, "running", flag), flag);
  Values arguments;
  for (Value* input : node.inputs()) {
    arguments.push_back(is_sequence(input) ? rewriter.emit(Op::SequenceAt, {input, index}) : input);
  }
  const Values results = rewriter.inline_graph(mapped, arguments);
  for (size_t i = 0; i < types.size(); ++i) {
    const Type sequence = Type::holding(Type::Kind::Sequence, Type::tensor(types[i]));
    Value* so_far = Rewriter::add_input(body, "so_far", sequence);
    Rewriter::add_output(body, rewriter.emit(Op::SequenceInsert, {so_far, results[i]}), sequence);
  }
  return {std::from_range, loop.outputs()};
}

}  // namespace onnxmill::lower
