// Expansion by the function bodies of the standard. They are written for any type and shape, so much of one is decided
// by what is known about the node; that part is folded away here, because no optimization need follow a conversion.
#include <algorithm>
#include <ranges>

#include "passes/convert/opset/adapters.h"
#include "schema/inference.h"
#include "schema/signature.h"

namespace onnxmill::opset {
namespace {

std::vector<Type> input_types(const Site& site) {
  std::vector<Type> types;
  for (const Value* input : site.node().inputs()) {
    Type type = input ? to_type(site.fact(input)) : Type{};
    if (input && !site.fact(input).container) type = Type::tensor(site.element(input), type.shape);
    types.push_back(std::move(type));
  }
  return types;
}

// Something simpler that holds the same as the node's first output, or null.
Value* shortcut(const Site& site, const Node& node) {
  if (node.outputs().size() != 1 || node.is(Op::Constant)) return nullptr;
  const bool is_cast = node.is(Op::Cast) || node.is(Op::CastLike);
  if (node.is(Op::Identity)) return node.input(0);
  if (const auto pads = node.is(Op::Pad) ? site.known_ints(node.input(1)) : std::nullopt) {
    if (std::ranges::all_of(*pads, std::logical_not())) return node.input(0);
  }
  if (is_cast) {
    const ElementType type = site.knowledge().element(node.input(0));
    if (type != ElementType::Undefined && type == site.knowledge().element(node.output())) return node.input(0);
  }
  const auto tensor = site.knowledge().constant(node.output());
  return tensor && tensor->byte_size() <= Tensor::kSmallBytes ? site.constant(*tensor) : nullptr;
}

void simplify(const Site& site, const std::vector<Node*>& nodes, Values& outputs) {
  Rewriter& rewriter = site.rewriter();
  for (Node* node : nodes) {
    rewriter.insert_before(*node);
    if (Value* simpler = shortcut(site, *node)) {
      rewriter.replace(node->output(), simpler);
      std::ranges::replace(outputs, node->output(), simpler);
    }
  }
  // A sweep would also take what other plans will read. These must go now, or they might be refused for nothing.
  const auto is_result = [&](const Value* value) { return value && std::ranges::contains(outputs, value); };
  for (Node* node : nodes | std::views::reverse) {
    if (!node->is_used() && std::ranges::none_of(node->outputs(), is_result)) node->graph().erase(*node);
  }
}

}  // namespace

void expand_by_standard(Site& site) {
  const Node& node = site.node();
  if (node.has_references()) throw Refusal("its attributes are set by the caller");
  const schema::Signature& signature = *schema::signature(node);
  if (!signature.has_function_body) throw Refusal("the operator does not exist there");
  const auto body = schema::function_body(node, input_types(site), site.from());
  if (!body || body->opset() != site.from()) throw Refusal("the standard has no definition of it for these operands");

  const Node* before = node.previous();
  Values outputs = site.rewriter().inline_graph(body->graph(), node.inputs());
  outputs.resize(node.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!site.uses_output(i))
      outputs[i] = nullptr;
    else if (!outputs[i])
      throw Refusal("the standard does not define its output {}", i);
  }

  std::vector<Node*> inlined;
  for (Node* copy = node.previous(); copy != before; copy = copy->previous()) inlined.push_back(copy);
  std::ranges::reverse(inlined);
  simplify(site, inlined, outputs);
  site.replace(std::move(outputs));
}

}  // namespace onnxmill::opset
