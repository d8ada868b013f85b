// ONNX Runtime's fused activations, products and normalizations.
#include <numbers>

#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

Value* gelu(Builder& build, Value* x, bool by_tanh) {
  if (build.can_emit(Op::Gelu, build.element(x)))
    return build.emit(Op::Gelu, {x}, {{"approximate", std::string(by_tanh ? "tanh" : "none")}});
  const auto number = [&](double value) { return build.number(build.element(x), value); };
  Value* gate = nullptr;
  if (by_tanh) {
    Value* cubic = build.add(x, build.mul(build.emit(Op::Pow, {x, number(3)}), number(0.044715)));
    gate = build.emit(Op::Tanh, {build.mul(cubic, number(std::numbers::sqrt2 * std::numbers::inv_sqrtpi))});
  } else {
    if (build.rewriter().opset() < 9) throw Unsupported("it needs Erf, which opsets below 9 lack");
    gate = build.emit(Op::Erf, {build.div(x, number(std::numbers::sqrt2))});
  }
  return build.mul(build.mul(x, build.add(gate, number(1))), number(0.5));
}

/// FusedConv lists the activation's parameters, and FusedGemm names them.
Value* activated(Builder& build, const Node& node, Value* x) {
  const std::string_view name = schema::string_attribute(node, "activation");
  if (name.empty()) return x;
  auto parameters = schema::attribute<std::vector<float>>(node, "activation_params").value_or(std::vector<float>());
  for (const std::string_view named : {"activation_alpha", "activation_beta"}) {
    if (node.attribute(named)) parameters.push_back(schema::float_attribute(node, named));
  }
  const Op op = op_named(name);
  if (op == Op::Relu || op == Op::Sigmoid || op == Op::Tanh || op == Op::Softplus || op == Op::Softsign)
    return build.emit(op, {x});
  if ((op == Op::LeakyRelu || op == Op::Elu) && parameters.size() == 1)
    return build.emit(op, {x}, {{"alpha", parameters[0]}});
  if (op == Op::HardSigmoid && parameters.size() == 2)
    return build.emit(op, {x}, {{"alpha", parameters[0]}, {"beta", parameters[1]}});
  if (op != Op::Clip || parameters.size() != 2) throw Unsupported("its activation is {}", name);
  if (node.opset() < 11) return build.emit(op, {x}, {{"min", parameters[0]}, {"max", parameters[1]}});
  const ElementType type = build.element(x);
  return build.emit(op, {x, build.number(type, parameters[0]), build.number(type, parameters[1])});
}

}  // namespace

Values ort_activation(Builder& build, const Node& node) {
  Value* x = node.input(1) ? build.add(node.input(0), node.input(1)) : node.input(0);
  if (!node.is(Op::OrtQuickGelu)) return {gelu(build, x, node.is(Op::OrtFastGelu))};
  Value* alpha = build.number(build.element(x), schema::float_attribute(node, "alpha"));
  return {build.mul(x, build.emit(Op::Sigmoid, {build.mul(x, alpha)}))};
}

Values ort_fused_layer(Builder& build, const Node& node) {
  Attributes attributes(node.attributes().begin(), node.attributes().end());
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name.starts_with("activation"); });
  const bool is_conv = node.is(Op::OrtFusedConv);
  Value* bias = node.input(2);
  if (!bias && !is_conv && node.opset() < 11) bias = build.number(build.element(node.input(0)), 0);
  Value* result = build.emit(is_conv ? Op::Conv : Op::Gemm, {node.input(0), node.input(1), bias}, attributes);
  return {activated(build, node, node.input(3) ? build.add(result, node.input(3)) : result)};
}

Values ort_fused_matmul(Builder& build, const Node& node) {
  const auto factor = [&](Value* value, std::string_view swaps, std::string_view moves_batch) {
    const bool is_swapped = schema::int_attribute(node, swaps) != 0;
    const bool is_moved = schema::int_attribute(node, moves_batch) != 0;
    if ((!is_swapped && !is_moved) || build.rank(value) < 2) return value;
    Ints order = counting(build.rank(value));
    if (is_moved) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (is_swapped) std::swap(order.back(), order[order.size() - 2]);
    return build.transpose(value, order);
  };
  Value* product = build.emit(
      Op::MatMul, {factor(node.input(0), "transA", "transBatchA"), factor(node.input(1), "transB", "transBatchB")});
  const float alpha = schema::float_attribute(node, "alpha");
  return {alpha == 1 ? product : build.mul(product, build.number(build.element(node.input(0)), alpha))};
}

Values ort_skip_normalization(Builder& build, const Node& node) {
  const bool centres = node.is(Op::OrtSkipLayerNormalization);
  Value* bias = node.input(centres ? 4 : 3);
  Value* total = build.add(node.input(0), node.input(1));
  if (bias) total = build.add(total, bias);
  Value* result = normalized_last_axis(build, total, node.input(2), centres ? node.input(3) : nullptr,
                                       schema::float_attribute(node, "epsilon"), centres);
  return {result, nullptr, nullptr, total};
}

Values ort_embed_layer_normalization(Builder& build, const Node& node) {
  Value* ids = node.input(0);
  Value* positions = node.input(8) ? node.input(8) : build.iota(build.size(ids, 1));
  Value* total = build.add(build.gather(node.input(2), ids), build.gather(node.input(3), positions));
  if (node.input(1) && node.input(4)) total = build.add(total, build.gather(node.input(4), node.input(1)));
  Value* result = normalized_last_axis(build, total, node.input(5), node.input(6),
                                       schema::float_attribute(node, "epsilon"), /*centres=*/true);
  // The mask's index counts its ones. Floats hold any such count, and every runtime sums them.
  Value* one = build.number(ElementType::Int32, 1);
  Value* is_one = build.cast(build.emit(Op::Equal, {node.input(7) ? node.input(7) : ids, one}), ElementType::Float32);
  Value* count = build.cast(build.reduce(Op::ReduceSum, is_one, {1}, /*keep_dims=*/false), ElementType::Int32);
  return {result, node.input(7) ? count : build.sub(count, count), total};
}

}  // namespace onnxmill::lower
