// The layers of a neural network: products, convolutions, pooling and resizing.
#include <algorithm>
#include <array>

#include <cmath>
#include <map>
#include <string>

#include "analysis/constants.h"
#include "analysis/inference.h"
#include "ir/numbers.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

/// Keeps the arithmetic on a window's attributes far from overflow.
constexpr int64_t kMaxWindowAttribute = 1 << 24;

void infer_matmul(Inference& inference) {
  const auto& a = inference.input().shape;
  const auto& b = inference.input(1).shape;
  if (!a || !b || a->empty() || b->empty()) return;
  inference.require_equal(a->back(), (*b)[std::max<size_t>(b->size(), 2) - 2]);
  const auto batch = [](const Dims& dims) {
    return partial(std::span(dims).first(std::max<size_t>(dims.size(), 2) - 2));
  };
  PartialDims& shape = inference.output().shape.emplace(broadcast_shapes(batch(*a), batch(*b)));
  if (a->size() > 1) shape.emplace_back((*a)[a->size() - 2]);
  if (b->size() > 1) shape.emplace_back(b->back());
}

void infer_gemm(Inference& inference) {
  const auto transposed = [&](std::string_view name) { return schema::int_attribute(inference.node, name) != 0; };
  const int64_t columns = transposed("transB") ? 0 : 1;
  const Fact& a = inference.input();
  // From opset 29 on, the first factor may have any rank.
  if (!a.shape && inference.node.opset() >= 29) return;
  PartialDims shape = a.shape ? partial(*a.shape) : PartialDims(2);
  if (shape.empty()) return;
  if (shape.size() > 1 && transposed("transA")) std::iter_swap(shape.end() - 1, shape.end() - 2);
  inference.require_equal(shape.back(), inference.input(1).dim(1 - columns));
  shape.back() = inference.input(1).dim(columns);
  inference.output().shape = std::move(shape);
}

/// Gives false for an equation with an ellipsis or without a right-hand side.
bool infer_einsum(Inference& inference) {
  std::string equation(schema::string_attribute(inference.node, "equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || equation.contains('.')) return false;
  std::map<char, std::optional<Dim>> sizes;
  size_t operand = 0;
  int64_t axis = 0;
  for (const char label : equation.substr(0, arrow)) {
    if (label == ',') {
      ++operand;
      axis = 0;
      continue;
    }
    std::optional<Dim>& size = sizes.try_emplace(label, 1).first->second;
    size = broadcast_shapes({size}, {inference.input(operand).dim(axis++)}).front();
  }
  PartialDims& shape = inference.output().shape.emplace();
  for (const char label : equation.substr(arrow + 2)) shape.push_back(sizes[label]);
  return true;
}

/// A sliding window along one axis.
struct Window {
  int64_t extent;  ///< Dilation included.
  int64_t stride;
  int64_t pad_begin;
  int64_t pad_end;
};

std::optional<Window> window_of(const Inference& inference, size_t axis, size_t axis_count) {
  const auto entry = [&](std::string_view name, size_t index, std::optional<int64_t> fallback, int64_t least) {
    const auto list = schema::attribute<Ints>(inference.node, name);
    if (list && index >= list->size()) return std::optional<int64_t>();
    const std::optional<int64_t> value = list ? (*list)[index] : fallback;
    return value >= least && value <= kMaxWindowAttribute ? value : std::nullopt;
  };
  const auto weight_size = inference.input(1).dim(static_cast<int64_t>(axis) + 2).and_then(&Dim::number);
  const auto kernel = entry("kernel_shape", axis, weight_size, 1);
  const auto dilation = entry("dilations", axis, 1, 1);
  const auto stride = entry("strides", axis, 1, 1);
  const auto begin = entry("pads", axis, 0, 0);
  const auto end = entry("pads", axis + axis_count, 0, 0);
  if (!kernel || !dilation || !stride || !begin || !end) return std::nullopt;
  return Window{((*kernel - 1) * *dilation) + 1, *stride, *begin, *end};
}

std::optional<Dim> count_windows(const Node& node, Dim size, const Window& window) {
  const std::string_view auto_pad = schema::string_attribute(node, "auto_pad", "NOTSET");
  const bool rounds_up = schema::int_attribute(node, "ceil_mode") != 0;
  if (auto_pad.starts_with("SAME")) {
    // ONNX Runtime pads a dilated pool as if it were not dilated.
    const bool dilated_pool = !node.input(1) && node.attribute("dilations");
    return dilated_pool || rounds_up ? std::nullopt : count_steps(size, window.stride);
  }
  if (auto_pad != "NOTSET" && (auto_pad != "VALID" || rounds_up || window.pad_begin + window.pad_end > 0)) {
    return std::nullopt;
  }
  const auto room = add(size, window.pad_begin + window.pad_end - window.extent);
  if (!room || proven_less(*room, 0)) return std::nullopt;
  const auto steps =
      add(*room, rounds_up ? window.stride - 1 : 0).and_then([&](Dim dim) { return divide_floor(dim, window.stride); });
  if (!steps) return std::nullopt;
  // Opsets and runtimes differ on whether a last window counts that begins in the padding.
  if (rounds_up && window.stride + window.pad_end > window.extent) {
    const auto start = multiply(*steps, window.stride);
    const auto padding_start = add(size, window.pad_begin);
    if (!start || !padding_start || !proven_less(*start, *padding_start)) return std::nullopt;
  }
  return add(*steps, 1);
}

std::optional<Dim> transposed_size(const Node& node, Dim size, const Window& window, size_t axis) {
  if (node.attribute("output_shape") || schema::string_attribute(node, "auto_pad", "NOTSET") != "NOTSET") {
    return std::nullopt;
  }
  const Ints extra = schema::attribute<Ints>(node, "output_padding").value_or(Ints());
  const auto offset =
      add(window.extent - window.stride - window.pad_begin - window.pad_end, axis < extra.size() ? extra[axis] : 0);
  const auto stretched = multiply(size, window.stride);
  return offset && stretched ? add(*stretched, *offset) : std::nullopt;
}

void infer_windowed(Inference& inference, std::optional<Dim> channels) {
  const Node& node = inference.node;
  const auto& input = inference.input().shape;
  const auto& ranked = input ? input : inference.input(1).shape;
  if (!ranked || ranked->size() < 3) return;
  PartialDims shape(ranked->size());
  shape[0] = inference.input().dim(0);
  shape[1] = channels;
  for (size_t axis = 0; input && axis + 2 < shape.size(); ++axis) {
    const auto window = window_of(inference, axis, shape.size() - 2);
    if (!window) continue;
    const Dim size = (*input)[axis + 2];
    shape[axis + 2] =
        node.is(Op::ConvTranspose) ? transposed_size(node, size, *window, axis) : count_windows(node, size, *window);
  }
  for (PartialFact& output : inference.outputs) output.shape = shape;
}

/// Only where no precision of the arithmetic could give another result.
std::optional<Dim> scaled_size(Dim size, double scale) {
  if (!(scale >= 1.0 / kMaxWindowAttribute && scale <= kMaxWindowAttribute)) return std::nullopt;
  if (scale == std::floor(scale)) return multiply(size, static_cast<int64_t>(scale));
  if (int exponent = 0; std::frexp(scale, &exponent) == 0.5) return divide_floor(size, static_cast<int64_t>(1 / scale));
  const auto number = size.number();
  if (!number || *number > kMaxWindowAttribute) return std::nullopt;
  const double exact = static_cast<double>(*number) * scale;
  return std::floor(exact) == std::floor(static_cast<float>(exact)) ? std::optional<Dim>(static_cast<int64_t>(exact))
                                                                    : std::nullopt;
}

void infer_resize(Inference& inference) {
  const Node& node = inference.node;
  const auto& input = inference.input().shape;
  if (!input) return;
  PartialDims& shape = inference.output().shape.emplace(input->size());
  if (node.attribute("axes") || schema::string_attribute(node, "keep_aspect_ratio_policy", "stretch") != "stretch") {
    return;
  }
  if (const auto& sizes = inference.input(3).contents; sizes && sizes->size() == shape.size()) {
    shape = partial(*sizes);
    return;
  }
  if (schema::string_attribute(node, "coordinate_transformation_mode") == "tf_crop_and_resize") return;
  const auto index = schema::input_index(node.op(), node.opset(), "scales");
  const auto scales = index ? constant_of(node.input(*index)).and_then(to_doubles) : std::nullopt;
  if (!scales || scales->size() != shape.size()) return;
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = scaled_size((*input)[axis], (*scales)[axis]);
}

void infer_attention(Inference& inference) {
  const Fact& query = inference.input();
  const Fact& key = inference.input(1);
  const Fact& value = inference.input(2);
  const bool is_packed = query.rank() == 3;
  if (!is_packed && query.rank() != 4) return;
  const auto heads_of = [&](const Fact& operand, std::string_view attribute) {
    return is_packed ? Dim(schema::int_attribute(inference.node, attribute, 0)) : operand.dim(1);
  };
  const auto heads = heads_of(query, "q_num_heads");
  const auto groups = heads_of(key, "kv_num_heads");
  if (is_packed && !(proven_positive(*heads) && proven_positive(*groups))) return;
  const auto size_of = [&](const Fact& operand) {
    return operand.dim(-1).and_then([&](Dim width) { return is_packed ? divide_exactly(width, *groups) : width; });
  };
  const auto past = inference.node.input(4) ? inference.input(4).dim(2) : Dim(0);
  const auto total = past && key.dim(-2) ? add(*past, *key.dim(-2)) : std::nullopt;
  const auto width = is_packed && size_of(value) ? multiply(*size_of(value), *heads) : size_of(value);
  const std::array<PartialDims, 4> shapes{
      is_packed ? PartialDims{query.dim(0), query.dim(1), width}
                : PartialDims{query.dim(0), heads, query.dim(2), width},
      PartialDims{query.dim(0), groups, total, size_of(key)},
      PartialDims{query.dim(0), groups, total, size_of(value)},
      PartialDims{query.dim(0), heads, query.dim(-2), total},
  };
  for (size_t index = 0; index < std::min(shapes.size(), inference.outputs.size()); ++index)
    inference.outputs[index].shape = shapes[index];
}

}  // namespace

bool infer_network_layer(Inference& inference) {
  const Node& node = inference.node;
  switch (node.op()) {
    case Op::MatMul:
    case Op::MatMulInteger: infer_matmul(inference); return true;
    case Op::Einsum: return infer_einsum(inference);
    case Op::Gemm: infer_gemm(inference); return true;
    case Op::Conv:
    case Op::ConvInteger:
      inference.require_equal(inference.input().dim(1), inference.input(1).dim(1).and_then([&](Dim per_group) {
        return multiply(per_group, schema::int_attribute(node, "group"));
      }));
      infer_windowed(inference, inference.input(1).dim(0));
      return true;
    case Op::ConvTranspose:
      inference.require_equal(inference.input().dim(1), inference.input(1).dim(0));
      infer_windowed(inference, inference.input(1).dim(1).and_then([&](Dim per_group) {
        return multiply(per_group, schema::int_attribute(node, "group"));
      }));
      return true;
    case Op::AveragePool:
    case Op::LpPool:
    case Op::MaxPool: infer_windowed(inference, inference.input().dim(1)); return true;
    case Op::Attention: infer_attention(inference); return true;
    case Op::RotaryEmbedding: inference.output().shape = inference.input().shape.transform(partial); return true;
    case Op::Resize:
    case Op::Upsample: infer_resize(inference); return true;
    default: return false;
  }
}

}  // namespace onnxmill
