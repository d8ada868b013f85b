#include "rules/soundness.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/constants.h"
#include "rewrite/builder.h"
#include "rewrite/validity.h"
#include "schema/inference.h"
#include "schema/signature.h"

namespace onnxmill::rules {
namespace {

/// The newest that libonnx is sure to have.
constexpr int kNewestCheckedVersion = 25;

}  // namespace

// Our own inference takes for granted that a node runs, so it is libonnx that is asked.
void require_sound(const Node& node, Rewriter& rewriter) {
  require_in_opset(node, rewriter);
  const bool takes_any_shape = has(node, Trait::Elementwise) && node.inputs().size() == 1;
  if (takes_any_shape || !has(node, Trait::Standard) || schema::signature(node)->since_version > kNewestCheckedVersion)
    return;
  std::vector<schema::Operand> operands;
  for (const Value* input : node.inputs()) {
    const Tensor* constant = input && is_constant(input) ? input->initializer() : nullptr;
    operands.push_back(
        {to_type(rewriter.fact(input)), constant && constant->byte_size() <= Tensor::kSmallBytes ? constant : nullptr});
    if (input && operands.back().type.kind == Type::Kind::Unknown) return;
  }
  const auto is_known = [](const Type& type) { return type.kind != Type::Kind::Unknown; };
  if (std::ranges::any_of(schema::infer_types(node, operands), is_known)) return;
  std::vector<std::string> types;
  for (const schema::Operand& operand : operands) {
    if (is_known(operand.type)) types.push_back(to_string(operand.type));
  }
  throw Unsupported("this {} cannot take {}", node.op_type(), fmt::join(types, " and "));
}

}  // namespace onnxmill::rules
