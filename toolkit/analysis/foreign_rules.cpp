// ONNX Runtime's own operators. Most have the shape of a standard operator on some of their inputs.
#include <ranges>

#include "analysis/inference.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

/// The shape that the standard `op` gives with the node's attributes.
std::optional<PartialDims> shape_as(Op op, const Node& node, std::vector<Fact> operands) {
  Node standard(node.id(), node.graph(), op);
  for (const Attribute& attribute : node.attributes()) standard.set_attribute(attribute);
  Inference inference{.node = standard, .outputs = {PartialFact()}};
  for (Fact& operand : operands) {
    operand.contents.reset();
    inference.inputs.push_back(&operand);
  }
  infer_standard(inference);
  return inference.output().shape;
}

void infer_as(Op op, Inference& inference, const std::vector<size_t>& inputs) {
  std::vector<Fact> operands;
  operands.reserve(inputs.size());
  for (const size_t index : inputs) operands.push_back(inference.input(index));
  inference.output().shape = shape_as(op, inference.node, std::move(operands));
}

void set_shape(Inference& inference, size_t output, std::optional<PartialDims> shape) {
  if (output < inference.outputs.size()) inference.outputs[output].shape = std::move(shape);
}

/// Empty unless it is positive, and small enough to compute with.
std::optional<Dim> count_attribute(const Node& node, std::string_view name) {
  const int64_t count = schema::int_attribute(node, name);
  return count > 0 && count <= INT32_MAX ? std::optional<Dim>(count) : std::nullopt;
}

std::optional<Dim> times(std::optional<Dim> a, std::optional<Dim> b) {
  return a && b ? multiply(*a, *b) : std::nullopt;
}
std::optional<Dim> share_of(std::optional<Dim> a, std::optional<Dim> b) {
  return a && b ? divide_floor(*a, *b) : std::nullopt;
}

// The length of a cache is left open below: it grows, or not if the runtime shares one buffer with the past.

void infer_packed_attention(Inference& inference) {
  const Fact& input = inference.input();
  const auto widths = schema::attribute<Ints>(inference.node, "qkv_hidden_sizes").value_or(Ints());
  std::optional<Dim> width = widths.empty() ? share_of(inference.input(1).dim(1), 3) : std::nullopt;
  if (widths.size() == 3 && widths[2] > 0) width = widths[2];
  const auto heads = count_attribute(inference.node, "num_heads");
  set_shape(inference, 0, {{input.dim(0), input.dim(1), width}});
  set_shape(inference, 1, {{2, input.dim(0), heads, kAnyDim, kAnyDim}});
}

void infer_multi_head_attention(Inference& inference) {
  const Fact& query = inference.input();
  const Fact& value = inference.input(2);
  const auto heads = count_attribute(inference.node, "num_heads");
  std::optional<Dim> width;
  if (value.rank() == 3) width = value.dim(2);
  if (value.rank() == 4) width = times(heads, value.dim(3));
  set_shape(inference, 0, {{query.dim(0), query.dim(1), width}});
  for (const size_t cache : {1, 2}) set_shape(inference, cache, {{query.dim(0), heads, kAnyDim, kAnyDim}});
}

void infer_group_query_attention(Inference& inference) {
  const Node& node = inference.node;
  const Fact& query = inference.input();
  const auto heads = count_attribute(node, "num_heads");
  const auto groups = count_attribute(node, "kv_num_heads");
  if (query.rank() != 3 || !heads || !groups) return;
  // Without a key, the query holds all three.
  const auto all_heads = node.input(1) ? heads : *heads->number() + (2 * *groups->number());
  const auto width = node.input(1) ? query.dim(2) : times(heads, share_of(query.dim(2), all_heads));
  set_shape(inference, 0, {{query.dim(0), query.dim(1), width}});
  for (size_t cache = 1; cache < std::min<size_t>(inference.outputs.size(), 3); ++cache) {
    inference.outputs[cache].shape = {query.dim(0), groups, kAnyDim, kAnyDim};
    if (!node.input(3) && !node.input(12)) inference.outputs[cache].element = query.element;
  }
}

void infer_embedding(Inference& inference) {
  const Fact& ids = inference.input();
  for (const size_t output : {0, 2})
    set_shape(inference, output, {{ids.dim(0), ids.dim(1), inference.input(2).dim(1)}});
  set_shape(inference, 1, PartialDims{ids.dim(0)});
}

void infer_fused_matmul(Inference& inference) {
  const Node& node = inference.node;
  if (schema::int_attribute(node, "transBatchA") != 0 || schema::int_attribute(node, "transBatchB") != 0) return;
  std::vector factors = {inference.input(0), inference.input(1)};
  for (const auto& [factor, flag] : std::views::zip(factors, std::array{"transA", "transB"})) {
    if (factor.rank() >= 2 && schema::int_attribute(node, flag) != 0) {
      std::iter_swap(factor.shape->end() - 1, factor.shape->end() - 2);
    }
  }
  inference.output().shape = shape_as(Op::MatMul, node, std::move(factors));
}

void infer_packed_matmul(Inference& inference) {
  const Node& node = inference.node;
  if (inference.input().rank() < 1 || schema::int_attribute(node, "transB", 1) == 0) return;
  inference.output().shape.emplace(partial(*inference.input().shape)).back() = count_attribute(node, "N");
}

void infer_packed_gather(Inference& inference) {
  const Fact& data = inference.input();
  const auto& indices = inference.input(1).shape;
  const auto axis = normalize_axis(schema::int_attribute(inference.node, "gather_axis"), data.rank().value_or(0));
  if (!axis || !indices || data.element == ElementType::Undefined) return;
  PartialDims& shape = inference.output().shape.emplace(partial(*data.shape));
  shape.insert_range(shape.erase(shape.begin() + *axis), *indices);
  // A byte holds several numbers.
  if (data.element != ElementType::UInt8 || shape.empty()) return;
  shape.back() = times(shape.back(), share_of(8, count_attribute(inference.node, "bits")));
}

void infer_quantized_pool(Inference& inference) {
  Fact image = inference.input();
  if (image.rank() < 3) return;
  const bool channels_last = schema::int_attribute(inference.node, "channels_last") != 0;
  if (channels_last) std::rotate(image.shape->begin() + 1, image.shape->end() - 1, image.shape->end());
  std::optional<PartialDims>& shape = inference.output().shape;
  if (inference.node.is(Op::OrtQLinearAveragePool)) {
    shape = shape_as(Op::AveragePool, inference.node, {image});
  } else {
    std::ranges::fill(shape.emplace(partial(*image.shape)) | std::views::drop(2), Dim(1));
  }
  if (shape && channels_last) std::rotate(shape->begin() + 1, shape->begin() + 2, shape->end());
}

void infer_quantized_lstm(Inference& inference) {
  const Fact& input = inference.input();
  const Dim directions = schema::string_attribute(inference.node, "direction") == "bidirectional" ? 2 : 1;
  const auto width = count_attribute(inference.node, "hidden_size");
  set_shape(inference, 0, {{input.dim(0), directions, input.dim(1), width}});
  for (const size_t state : {1, 2}) set_shape(inference, state, {{directions, input.dim(1), width}});
}

/// The first output has the type of this input, or else `otherwise`.
void follow_zero_point(Inference& inference, size_t input, ElementType otherwise) {
  inference.output().element = inference.node.input(input) ? inference.input(input).element : otherwise;
}

}  // namespace

bool infer_foreign(Inference& inference) {
  using enum Op;
  const Node& node = inference.node;
  if (node.is(Unknown) || has(node, Trait::Standard)) return false;
  if (has(node, Trait::KeepsShape)) inference.output().shape = inference.input().shape.transform(partial);
  switch (node.op()) {
    case OrtAttention:
    case OrtQAttention: infer_packed_attention(inference); break;
    case OrtMultiHeadAttention: infer_multi_head_attention(inference); break;
    case OrtGroupQueryAttention: infer_group_query_attention(inference); break;
    case OrtEmbedLayerNormalization:
    case OrtQEmbedLayerNormalization: infer_embedding(inference); break;
    case OrtSkipLayerNormalization:
    case OrtSkipSimplifiedLayerNormalization: set_shape(inference, 3, inference.output().shape); break;
    case OrtFusedConv: infer_as(Conv, inference, {0, 1}); break;
    case OrtFusedGemm: infer_as(Gemm, inference, {0, 1}); break;
    case OrtFusedMatMul: infer_fused_matmul(inference); break;
    case OrtDynamicQuantizeMatMul:
    case OrtMatMulIntegerToFloat: infer_as(MatMul, inference, {0, 1}); break;
    case OrtMatMulBnb4:
    case OrtMatMulNBits: infer_packed_matmul(inference); break;
    case OrtGatherBlockQuantized: infer_packed_gather(inference); break;
    case OrtDynamicQuantizeLSTM: infer_quantized_lstm(inference); break;
    case OrtQLinearAdd:
    case OrtQLinearMul: infer_as(Add, inference, {0, 3}); break;
    case OrtQLinearWhere: infer_as(Where, inference, {0, 1, 4}); break;
    case OrtQLinearConcat:
      infer_as(Concat, inference,
               {std::from_range, std::views::iota(size_t{2}, inference.inputs.size()) | std::views::stride(3)});
      break;
    case OrtQLinearAveragePool:
    case OrtQLinearGlobalAveragePool: infer_quantized_pool(inference); break;
    case OrtQGemm:
      infer_as(Gemm, inference, {0, 3});
      follow_zero_point(inference, 8, ElementType::Float32);
      break;
    case OrtQuantizeLinear: follow_zero_point(inference, 2, ElementType::UInt8); break;
    default: break;
  }
  return true;
}

}  // namespace onnxmill
