#include "passes/weights/absorb.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/constants.h"
#include "passes/simplify/runtime_fusions.h"
#include "passes/weights/layer.h"
#include "passes/weights/weight.h"
#include "rewrite/match.h"
#include "rewrite/quantization.h"
#include "schema/attributes.h"

namespace onnxmill::passes {
namespace {

constexpr int kMaxDepth = 12;
/// Moving the arithmetic of one part costs as much as moving that of all, so a wider Split is crossed in one go.
constexpr size_t kMaxPartsOneByOne = 8;

std::optional<ChannelMap> before_transpose(const Node& node, ChannelMap map) {
  if (map.is_uniform()) return map;
  const auto perm = schema::attribute<Ints>(node, "perm");
  const int64_t rank = perm ? std::ssize(*perm) : 0;
  const auto axes = perm ? normalize_axes(*perm, rank) : std::nullopt;
  if (!axes || -map.axis > rank) return std::nullopt;
  map.axis = (*axes)[rank + map.axis] - rank;
  return map;
}

/// Elements keep their order, so the channels must lie within one axis of the input, whole or repeated.
std::optional<ChannelMap> before_reshape(const Fact& input, const Fact& output, const ChannelMap& map) {
  if (map.is_uniform()) return map;
  if (!input.shape || !output.shape || output.dim(map.axis) != Dim(map.size())) return std::nullopt;
  const auto stride = product(std::span(*output.shape).last(-map.axis - 1));
  for (int64_t axis = -1; stride && axis >= -std::ssize(*input.shape); --axis) {
    const auto step = product(std::span(*input.shape).last(-axis - 1));
    const auto quotient = step ? divide_exactly(*stride, *step) : std::nullopt;
    const int64_t run = quotient ? quotient->number().value_or(0) : 0;
    const int64_t size = input.size(axis).value_or(0);
    if (run < 1 || size < run || size > kMaxChannels || size % (run * map.size()) != 0) continue;
    ChannelMap spread{.axis = axis};
    for (int64_t index = 0; index < size; ++index) {
      spread.scale.push_back(map.scale[index / run % map.size()]);
      spread.shift.push_back(map.shift[index / run % map.size()]);
    }
    return spread;
  }
  return std::nullopt;
}

/// The maps of the parts side by side. `map_of` gives null for a part that stays as it is.
std::optional<ChannelMap> before_split(const Node& split, const std::function<const ChannelMap*(const Value*)>& map_of,
                                       Rewriter& rewriter) {
  const int64_t rank = rewriter.fact(split.input(0)).rank().value_or(0);
  const auto axis = normalize_axis(schema::int_attribute(split, "axis"), rank);
  if (!axis) return std::nullopt;
  ChannelMap whole{.axis = *axis - rank};
  for (const Value* output : split.outputs()) {
    const int64_t size = rewriter.fact(output).size(*axis).value_or(0);
    const ChannelMap* map = map_of(output);
    if (size < 1 || size > kMaxChannels - whole.size() || (map && !map->fits(whole.axis, size))) return std::nullopt;
    for (int64_t index = 0; index < size; ++index) {
      whole.scale.push_back(map ? map->scale_at(index) : 1);
      whole.shift.push_back(map ? map->shift_at(index) : 0);
    }
  }
  return whole;
}

/// Whether `second` takes back so much of `first` that the overflow or rounding in between could show in the result.
bool undoes(const ChannelMap& first, const ChannelMap& second, const ChannelMap& both, ElementType type) {
  const double margin = type == ElementType::Float16 ? 1 : 256;
  for (int64_t channel = 0; channel < both.size(); ++channel) {
    const double before = std::abs(first.scale_at(channel));
    const double after = std::abs(second.scale_at(channel));
    if ((before > margin && after < 1) || (before < 1 / margin && after > 1)) return true;
    if (std::abs(first.shift_at(channel)) * after > 256 * std::max(after, std::abs(both.shift_at(channel))))
      return true;
  }
  return false;
}

/// Each member gives `map` of a value, computed by copies of the nodes that lead to it, or gives null. Only the node
/// that takes the map can refuse, and nothing is emitted before it has agreed.
class Absorber {
 public:
  Absorber(const Graph& graph, Rewriter& rewriter) : graph_(graph), rewriter_(rewriter) {}

  Value* mapped(Value* value, const ChannelMap& map, int depth) {
    Node* node = value->producer();
    if (!node || depth == kMaxDepth) return nullptr;
    if (&node->graph() != &graph_ || !value->only_user() || is_protected(*node)) {
      return rewriter_.decline("the {} is kept, has other readers, or lies in another graph", node->op_type());
    }
    if (in_quantized_group(*node)) return rewriter_.decline(kQuantizedGroup);
    if (has(*node, Trait::Reshapes)) {
      return through(*node, *value, before_reshape(rewriter_.fact(node->input(0)), rewriter_.fact(value), map), depth);
    }
    switch (node->op()) {
      case Op::Transpose: return through(*node, *value, before_transpose(*node, map), depth);
      case Op::Split: {
        if (node->outputs().size() > kMaxPartsOneByOne) return nullptr;
        const auto map_of = [&](const Value* part) { return part == value ? &map : nullptr; };
        return through(*node, *value, before_split(*node, map_of, rewriter_), depth);
      }
      case Op::LeakyRelu:
        // The slope may be what keeps a scaled negative number finite.
        if (map.may_overflow(rewriter_.fact(value).element)) return rewriter_.decline(kOutOfRange);
        [[fallthrough]];
      case Op::Relu:
        if (map.shifts() || std::ranges::min(map.scale) < 0)
          return rewriter_.decline("only a positive scale passes through {}", node->op_type());
        return through(*node, *value, map, depth);
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::Div: return into_arithmetic(*node, map, depth);
      default: break;
    }
    if (Value* result = emit_with_mapped_output(*node, map, rewriter_)) return result;
    if (!map.is_uniform() || map.shifts()) return nullptr;
    if (node->is(Op::Gemm)) return into_coefficients(*node, map.scale.front());
    return node->is(Op::MatMul) ? into_factor(*node, map, depth) : nullptr;
  }

 private:
  Value* through(Node& node, const Value& output, const std::optional<ChannelMap>& map, int depth) {
    if (!map) return rewriter_.decline("the constant's axis cannot be followed through the {}", node.op_type());
    Value* input = mapped(node.input(0), *map, depth + 1);
    if (!input) return nullptr;
    const Node& copy = copy_with(node, 0, input);
    for (Value* other : node.outputs()) {
      if (other && other != &output) rewriter_.replace(other, copy.output(other->output_index()));
    }
    return copy.output(output.output_index());
  }

  Value* into_arithmetic(Node& node, const ChannelMap& map, int depth) {
    const auto own = match_channel_arithmetic(node, rewriter_);
    if (!own) return nullptr;
    const auto both = compose(own->map, map);
    if (!both) return rewriter_.decline(kOtherAxis);
    // Two scales or two shifts in a row are a chain, and the rules for chains know when they may be merged.
    if (depth == 0 && own->map.scales() == map.scales()) return nullptr;
    const ElementType type = rewriter_.fact(node.input(own->input == node.input(0) ? 1 : 0)).element;
    if (undoes(own->map, map, *both, type))
      return rewriter_.decline("an overflow or a rounding between the steps could show in the result");
    const int64_t axis = both->is_uniform() ? 0 : both->axis;

    if (node.is(Op::Mul) || node.is(Op::Div)) {
      if (map.shifts()) return nullptr;
      if (ends_spelled_out_gelu(node, rewriter_.target())) return rewriter_.decline(kRuntimeFusesIt);
      const auto ones = channel_tensor(type, std::vector<double>(both->size(), 1), axis);
      const auto scale = ones ? scale_weight(*ones, {.per_group = both->size()}, both->scale) : std::nullopt;
      return scale ? emit_arithmetic(node, Op::Mul, own->input, *scale) : nullptr;
    }
    const auto shift = channel_tensor(type, both->shift, axis);
    // The shift may cancel most of a number that the scale would make infinite.
    if (!shift || own->map.scales() || map.may_overflow(type)) return rewriter_.decline(kOutOfRange);
    Value* input = map.scales() ? mapped(own->input, map.without_shift(), depth + 1) : own->input;
    return input ? emit_arithmetic(node, Op::Add, input, *shift) : nullptr;
  }

  Value* into_coefficients(Node& gemm, double scale) {
    const auto alpha = static_cast<float>(schema::float_attribute(gemm, "alpha") * scale);
    const auto beta = static_cast<float>(schema::float_attribute(gemm, "beta") * scale);
    if (!std::isnormal(alpha) || !std::isnormal(beta)) return rewriter_.decline(kOutOfRange);
    // The coefficients are floats: too coarse for double.
    const ElementType type = rewriter_.fact(gemm.output()).element;
    if (type != ElementType::Float32 &&
        (type != ElementType::Float16 || rewriter_.target().has(Quirk::GemmRoundsCoefficients)))
      return rewriter_.decline("Gemm's coefficients are floats");
    Node& copy = copy_with(gemm, 0, gemm.input(0));
    rewriter_.set_attribute(copy, {"alpha", alpha});
    if (gemm.input(2)) rewriter_.set_attribute(copy, {"beta", beta});
    return copy.output();
  }

  Value* into_factor(Node& matmul, const ChannelMap& map, int depth) {
    // The factor must stay in range, and in float16 there is little to spare.
    const bool is_narrow = rewriter_.fact(matmul.output()).element == ElementType::Float16;
    const double scale = std::abs(map.scale.front());
    if (scale > (is_narrow ? 1 : 0x1p12) || scale < (is_narrow ? 0x1p-5 : 0x1p-12))
      return rewriter_.decline(kOutOfRange);
    for (const size_t index : {0, 1}) {
      Value* factor = mapped(matmul.input(index), map, depth + 1);
      if (!factor) factor = scaled_constant(matmul, index, map.scale.front());
      if (factor) return copy_with(matmul, index, factor).output();
    }
    return nullptr;
  }

  Value* scaled_constant(Node& node, size_t index, double scale) {
    const auto weight = replaceable_weight(node.input(index));
    const auto scaled = weight ? scale_weight(*weight, scale) : std::nullopt;
    if (!scaled) return nullptr;
    rewriter_.insert_before(node);
    return rewriter_.constant(*scaled, node.input(index)->name);
  }

  Value* emit_arithmetic(Node& old, Op op, Value* input, const Tensor& constant) {
    rewriter_.insert_before(old);
    const std::string& name = old.input(input == old.input(0) || !is_constant(old.input(0)) ? 1 : 0)->name;
    return rewriter_.emit(op, {input, rewriter_.constant(constant, name)});
  }

  Node& copy_with(Node& node, size_t index, Value* input) {
    std::vector inputs(std::from_range, node.inputs());
    inputs[index] = input;
    return emit_copy(node, inputs, rewriter_);
  }

  const Graph& graph_;
  Rewriter& rewriter_;
};

}  // namespace

Value* absorb_into_producer(Node& root, const ChannelArithmetic& arithmetic, Rewriter& rewriter) {
  return Absorber(root.graph(), rewriter).mapped(arithmetic.input, arithmetic.map, 0);
}

Value* absorb_arithmetic(Node& root, Rewriter& rewriter) {
  const auto arithmetic = match_channel_arithmetic(root, rewriter);
  return arithmetic ? absorb_into_producer(root, *arithmetic, rewriter) : nullptr;
}

bool absorb_across_split(std::array<Op, 2> operators, Node& split, Rewriter& rewriter) {
  if (split.outputs().size() <= kMaxPartsOneByOne || in_quantized_group(split)) return false;
  std::vector results(std::from_range, split.outputs());
  std::unordered_map<const Value*, ChannelMap> maps;
  for (Value*& result : results) {
    const Node* user = result ? result->only_user() : nullptr;
    if (!user || !std::ranges::contains(operators, user->op()) || &user->graph() != &split.graph()) continue;
    auto arithmetic = is_protected(*user) ? std::nullopt : match_channel_arithmetic(*user, rewriter);
    if (!arithmetic || rewriter.last_bit_matters(user->output())) continue;
    maps.emplace(std::exchange(result, user->output()), std::move(arithmetic->map));
  }
  if (maps.empty()) return false;
  const auto map_of = [&](const Value* part) { return maps.contains(part) ? &maps[part] : nullptr; };
  const auto whole = before_split(split, map_of, rewriter);
  if (!whole) return rewriter.decline("the constants do not vary along the axis that is split");
  std::vector inputs(std::from_range, split.inputs());
  inputs[0] = Absorber(split.graph(), rewriter).mapped(inputs[0], *whole, 1);
  if (!inputs[0]) return false;
  const Node& copy = emit_copy(split, inputs, rewriter);
  for (size_t index = 0; index < results.size(); ++index) rewriter.replace(results[index], copy.output(index));
  return true;
}

}  // namespace onnxmill::passes
