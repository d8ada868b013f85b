// ONNX Runtime's quantized operators, by the standard's integer products, or in floats between two quantizations.
#include <algorithm>

#include "analysis/constants.h"
#include "eval/evaluate.h"
#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

void require_quantization(const Node& node, int opset = 10) {
  if (node.opset() < opset) throw Unsupported("its standard form needs opset {}", opset);
}

/// The operand at `index`, with its scale and zero point behind it.
Value* dequantized(Builder& build, const Node& node, size_t index) {
  return build.emit(Op::DequantizeLinear, {node.input(index), node.input(index + 1), node.input(index + 2)});
}

/// With the scale at `index`, and the zero point behind it.
Value* requantized(Builder& build, const Node& node, Value* x, size_t index) {
  Value* zero = node.input(index + 1) ? node.input(index + 1) : build.number(build.element(node.output()), 0);
  return build.emit(Op::QuantizeLinear, {x, node.input(index), zero});
}

Value* floats(Builder& build, Value* x) { return build.cast(x, ElementType::Float32); }

/// A constant whose rows of bytes hold `count` numbers of `bits` each, low bits first, with a byte for each number.
Value* unpacked(Builder& build, const Value* value, int64_t bits, int64_t rows, int64_t count) {
  const auto packed = constant_of(value);
  if (!packed) throw Unsupported("its packed operands are not constant");
  if (bits != 2 && bits != 4 && bits != 8) throw Unsupported("its quantized weights have {} bits each", bits);
  if (rows < 1 || count < 1 || packed->type() != ElementType::UInt8 || packed->count() % rows != 0 ||
      packed->count() / rows * (8 / bits) < count)
    throw Unsupported("its packed operands do not fit its attributes");
  const auto fill = [=, packed = *packed](std::span<std::byte> out) {
    const Bytes bytes = packed.bytes();
    const auto mask = static_cast<std::byte>((1 << bits) - 1);
    const int64_t stride = packed.count() / rows;
    auto next = out.begin();
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t bit = 0; bit < count * bits; bit += bits)
        *next++ = (bytes[static_cast<size_t>((row * stride) + (bit / 8))] >> (bit % 8)) & mask;
    }
  };
  return build.constant(Tensor::recipe(ElementType::UInt8, {rows, count}, {&*packed, 1}, fill));
}

int64_t block_size_of(const Node& node) {
  const int64_t size = schema::int_attribute(node, "block_size");
  if (size < 1) throw Unsupported("its blocks have {} elements", size);
  return size;
}

}  // namespace

Values ort_quantization(Builder& build, const Node& node) {
  const bool has_axis = node.attribute("axis") && !is_per_tensor(build, node);
  const int bits = bit_width(build.element(node.is(Op::OrtQuantizeLinear) ? node.output() : node.input(0)));
  const bool is_half = build.element(node.input(1)) != ElementType::Float32;
  require_quantization(node, bits != 8 && bits != 32 ? 21 : is_half ? 19 : has_axis ? 13 : 10);
  return {build.emit(node.is(Op::OrtQuantizeLinear) ? Op::QuantizeLinear : Op::DequantizeLinear,
                     {node.input(0), node.input(1), node.input(2)},
                     has_axis ? Attributes{*node.attribute("axis")} : Attributes())};
}

Values ort_integer_matmul(Builder& build, const Node& node) {
  require_quantization(node, 11);
  Values in(node.inputs().begin(), node.inputs().end());
  in.resize(7);
  if (node.is(Op::OrtDynamicQuantizeMatMul)) {
    const Node& quantize = build.rewriter().emit_node(Op::DynamicQuantizeLinear, {in[0]}, {}, 3);
    in = {quantize.output(0), in[1], quantize.output(1), in[2], quantize.output(2), in[3], in[4]};
  }
  Value* product = floats(build, build.emit(Op::MatMulInteger, {in[0], in[1], in[4], in[5]}));
  Value* scale = build.mul(floats(build, in[2]), floats(build, in[3]));
  Value* result = build.cast(build.mul(product, scale), build.element(in[3]));
  return {in[6] ? build.add(result, in[6]) : result};
}

Values ort_qgemm(Builder& build, const Node& node) {
  require_quantization(node);
  const auto factor = [&](size_t index, std::string_view flag) {
    return schema::int_attribute(node, flag) != 0 ? build.transpose(node.input(index), {1, 0}) : node.input(index);
  };
  Value* total =
      build.emit(Op::MatMulInteger, {factor(0, "transA"), factor(3, "transB"), node.input(2), node.input(5)});
  if (node.input(6)) total = build.add(total, node.input(6));
  Value* alpha = build.number(ElementType::Float32, schema::float_attribute(node, "alpha"));
  Value* result = build.mul(floats(build, total), build.mul(build.mul(node.input(1), alpha), node.input(4)));
  return {node.input(7) ? requantized(build, node, result, 7) : result};
}

Values ort_qlinear(Builder& build, const Node& node) {
  require_quantization(node);
  if (schema::int_attribute(node, "channels_last") != 0) throw Unsupported("its channels come last");
  Attributes attributes(node.attributes().begin(), node.attributes().end());
  std::erase_if(attributes, [](const Attribute& one) { return one.name == "channels_last" || one.name == "opset"; });
  const Op op = op_named(node.op_type().substr(std::string_view("QLinear").size()));
  if (op == Op::Softmax) {
    const int64_t axis = build.positive_axis(node.input(0), schema::int_attribute(node, "axis"));
    if (axis != build.rank(node.input(0)) - 1 && (schema::int_attribute(node, "opset") < 13) != (node.opset() < 13))
      throw Unsupported("its axis means something else at this opset");
    attributes = {{"axis", axis}};
  }
  // Concat has its result's scale first, and the others last. Where's condition is not quantized.
  Values operands = op == Op::Where ? Values{node.input(0)} : Values();
  size_t index = op == Op::Concat ? 2 : operands.size();
  for (; index + 2 < node.inputs().size(); index += 3) operands.push_back(dequantized(build, node, index));
  return {requantized(build, node, build.emit(op, operands, attributes), op == Op::Concat ? 0 : index)};
}

// The weights stay bytes, and are scaled when the model is loaded or run.
Values ort_matmul_nbits(Builder& build, const Node& node) {
  if (node.input(4) || schema::int_attribute(node, "weight_prepacked") != 0)
    throw Unsupported("its weight is reordered");
  const ElementType type = build.element(node.input(0));
  const int64_t bits = schema::int_attribute(node, "bits");
  const int64_t depth = schema::int_attribute(node, "K");
  const int64_t width = schema::int_attribute(node, "N");
  const int64_t block = block_size_of(node);
  if (!element_count(Ints{depth, block})) throw Unsupported("its K is {}", depth);
  const int64_t blocks = (depth + block - 1) / block;
  const auto in_blocks = [&](Value* x) { return build.cast(build.reshape(x, {width, blocks, -1}), type); };

  Value* steps = in_blocks(unpacked(build, node.input(1), bits, width, blocks * block));
  Value* zero = node.input(3);
  if (zero && build.element(zero) == ElementType::UInt8) zero = unpacked(build, zero, bits, width, blocks);
  steps = build.sub(steps, zero ? in_blocks(zero) : build.number(type, 1 << (bits - 1)));
  Value* weight = build.reshape(build.mul(steps, in_blocks(node.input(2))), {width, -1});
  if (depth % block != 0) weight = part_of(build, weight, 1, 0, depth);
  Value* product = build.emit(Op::MatMul, {node.input(0), build.transpose(weight, {1, 0})});
  return {node.input(5) ? build.add(product, node.input(5)) : product};
}

Values ort_gather_block_quantized(Builder& build, const Node& node) {
  const auto dims = build.fact(node.input(0)).static_shape();
  const auto scales = build.fact(node.input(2)).static_shape();
  if (!dims || !scales || dims->size() != 2 || scales->size() != 2 ||
      build.positive_axis(node.input(0), schema::int_attribute(node, "gather_axis")) != 0 ||
      build.positive_axis(node.input(0), schema::int_attribute(node, "quantize_axis")) != 1)
    throw Unsupported("it does not gather rows of a matrix that is quantized along them");
  const ElementType type = build.element(node.input(2));
  const bool is_packed = build.element(node.input(0)) == ElementType::UInt8;
  const int64_t bits = is_packed ? std::max<int64_t>(1, schema::int_attribute(node, "bits")) : 8;
  const int64_t width = dims->back() * 8 / bits;
  const auto rows = [&](Value* table, int64_t count) {
    if (is_packed)
      return build.cast(build.gather(unpacked(build, table, bits, dims->front(), count), node.input(1)), type);
    const auto narrow = constant_of(table);
    const auto wide = narrow && is_integer(narrow->type())
                          ? eval::apply(Op::Cast, {*narrow}, {{"to", static_cast<int64_t>(ElementType::Int8)}})
                          : std::nullopt;
    if (!wide) throw Unsupported("its table is not a constant of integers");
    return build.cast(build.gather(build.constant(*wide), node.input(1)), type);
  };
  Ints owners = counting(width);
  for (int64_t& owner : owners) owner /= block_size_of(node);
  const auto spread = [&](Value* x) { return build.gather(x, build.list(owners), build.rank(node.input(1))); };

  Value* steps = rows(node.input(0), width);
  if (node.input(3)) steps = build.sub(steps, spread(rows(node.input(3), scales->back())));
  if (!node.input(3) && is_packed) steps = build.sub(steps, build.number(type, 1 << (bits - 1)));
  return {build.mul(steps, spread(build.gather(node.input(2), node.input(1))))};
}

// The kernel also rounds its inputs and its state to 8 bits at each step, which an LSTM cannot.
Values ort_dynamic_quantize_lstm(Builder& build, const Node& node) {
  const auto weight = [&](size_t index, size_t scale) {
    const auto spread = [&](Value* x) {
      return build.unsqueeze(floats(build, x), build.rank(x) == 1 ? Ints{1, 2} : Ints{1});
    };
    Value* steps = build.sub(floats(build, node.input(index)), spread(node.input(scale + 1)));
    return build.transpose(build.mul(steps, spread(node.input(scale))), {0, 2, 1});
  };
  const Values inputs = {node.input(0), weight(1, 8),  weight(2, 10), node.input(3),
                         node.input(4), node.input(5), node.input(6), node.input(7)};
  const Node& lstm =
      build.rewriter().emit_node(Op::LSTM, inputs, {node.attributes().begin(), node.attributes().end()}, 3);
  return {lstm.outputs().begin(), lstm.outputs().end()};
}

}  // namespace onnxmill::lower
