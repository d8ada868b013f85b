// The standard's definitions are written for any type and shape, so much of one is decided by what is known about the
// node. That part is folded away here, because no optimization need follow.
#include <algorithm>

#include "passes/lower/lowerings.h"
#include "schema/inference.h"
#include "schema/signature.h"

namespace onnxmill::lower {
namespace {

std::vector<Type> input_types(Builder& build, const Node& node) {
  std::vector<Type> types;
  for (const Value* input : node.inputs()) {
    Type type = input ? to_type(build.fact(input)) : Type{};
    if (input && !build.fact(input).container) type = Type::tensor(build.element(input), type.shape);
    types.push_back(std::move(type));
  }
  return types;
}

bool changes_nothing(Builder& build, const Node& node) {
  if (node.is(Op::Cast) || node.is(Op::CastLike)) {
    const ElementType type = build.fact(node.input(0)).element;
    return type != ElementType::Undefined && type == build.fact(node.output()).element;
  }
  const auto pads = node.is(Op::Pad) ? build.known_ints(node.input(1)) : std::nullopt;
  return pads ? std::ranges::all_of(*pads, std::logical_not()) : node.is(Op::Identity);
}

// Something simpler that holds the same as the node's first output, or null.
Value* shortcut(Builder& build, const Node& node) {
  if (node.outputs().size() != 1 || node.is(Op::Constant)) return nullptr;
  if (changes_nothing(build, node)) return node.input(0);
  const auto tensor = build.computed(node.output());
  return tensor && tensor->byte_size() <= Tensor::kSmallBytes ? build.constant(*tensor) : nullptr;
}

}  // namespace

Values by_definition(Builder& build, const Node& node) {
  if (!schema::signature(node)->has_function_body)
    throw Unsupported("onnxmill knows no way to express it with other operators");
  const auto body = schema::function_body(node, input_types(build, node), node.opset());
  if (!body || body->opset() > node.opset())
    throw Unsupported("the standard has no definition of it for these operands");

  Rewriter& rewriter = build.rewriter();
  const Node* before = node.previous();
  Values outputs = rewriter.inline_graph(body->graph(), node.inputs());
  for (Node* copy = before ? before->next() : node.graph().first_node(); copy != &node; copy = copy->next()) {
    rewriter.insert_before(*copy);
    if (Value* simpler = shortcut(build, *copy)) {
      rewriter.replace(copy->output(), simpler);
      std::ranges::replace(outputs, copy->output(), simpler);
    }
  }
  return outputs;
}

}  // namespace onnxmill::lower
