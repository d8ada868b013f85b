// Definitions of what opsets 28 and 29 add. Folding runs them, and conversion to an older opset writes them out.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <numeric>
#include <utility>

#include "schema/attributes.h"
#include "schema/bodies.h"

namespace onnxmill::schema {
namespace {

using Body = std::optional<std::string>;

std::optional<int64_t> size_of(const Type& type, size_t axis) {
  const int64_t* size = type.shape && axis < type.shape->size() ? (*type.shape)[axis].number() : nullptr;
  return size && *size > 0 && *size <= INT32_MAX ? std::optional(*size) : std::nullopt;
}

/// `nodes` take `input` as `x` and give `y`, in at least 32 bits. They may use the constant `one`.
std::string in_wide_floats(std::string_view input, std::string_view output, ElementType type, std::string_view nodes) {
  const ElementType wide = type == ElementType::Float64 ? type : ElementType::Float32;
  return fmt::format(
      "x = Cast <to = {1}> ({0})  unit = Constant <value_int = 1> ()  one = Cast <to = {1}> (unit)\n"
      "{2}\n{3} = Cast <to = {4}> (y)",
      input, std::to_underlying(wide), nodes, output, std::to_underlying(type));
}

constexpr const char* kSwiGLU = R"(
    alpha_float = Constant <value_float: float = @alpha> ()  alpha = CastLike(alpha_float, A)
    scaled = Mul(A, alpha)  sigmoid = Sigmoid(scaled)  gate = Mul(A, sigmoid)  Y = Mul(gate, B))";

/// An identity in which nothing cancels.
constexpr std::string_view kExpm1 = R"(
    two = Add(one, one)  half = Div(x, two)  tanh = Tanh(half)
    power = Exp(x)  sum = Add(power, one)  y = Mul(tanh, sum))";

/// The quotient makes up for what the sum loses to rounding.
constexpr std::string_view kLog1p = R"(
    sum = Add(x, one)  logarithm = Log(sum)  kept = Sub(sum, one)  quotient = Div(x, kept)
    product = Mul(logarithm, quotient)
    is_tiny = Equal(sum, one)  is_huge = IsInf <detect_negative = 0> (x)  is_own_result = Or(is_tiny, is_huge)
    y = Where(is_own_result, x, product))";

/// Each turn adds the sums that end `reach` places earlier, and doubles that. Equal terms get no gap, so that two
/// infinities do not give NaN.
constexpr std::string_view kLogCumSumExp = R"(
    axis = Constant <value_ints = [{0}]> ()  start = Constant <value_ints = [0]> ()  step = Constant <value_ints = [1]> ()
    zero = Sub(one, one)  nothing = Log(zero)  shape = Shape(x)  length = Gather(shape, axis)
    is_long = Less(step, length)  begins = Squeeze(is_long, start)  most_turns = Constant <value_int = 63> ()
    y, last_reach = Loop <body = turn (int64 number, bool condition, sums, int64[1] reach) => (bool goes_on, wider, int64[1] doubled) {{
      pads = Concat <axis = 0> (reach, start)  padded = Pad(sums, pads, nothing, axis)
      earlier = Slice(padded, start, length, axis)
      larger = Max(sums, earlier)  difference = Sub(sums, earlier)  are_equal = Equal(sums, earlier)
      gap = Where(are_equal, zero, difference)  distance = Abs(gap)  exponent = Neg(distance)
      share = Exp(exponent)  gain = Log1p(share)  wider = Add(larger, gain)
      doubled = Add(reach, reach)  is_short = Less(doubled, length)  goes_on = Squeeze(is_short, start)
    }}> (most_turns, begins, x, step))";

/// Every row meets every group, which takes less memory than a copy of a group's weights for each row would.
std::string grouped_mat_mul(const Node& node) {
  return fmt::format(
      R"(matrices = {} (weights)  products = MatMul(input, matrices)
         by_row = Transpose <perm = [1, 0, 2]> (products)  biased = {}
         last = Constant <value_ints = [-1]> ()  indices = Cast <to = 7> (group_indices)  tuples = Unsqueeze(indices, last)
         output = GatherND <batch_dims = 1> (biased, tuples))",
      int_attribute(node, "transB") != 0 ? "Transpose <perm = [0, 2, 1]>" : "Identity",
      node.input(3) ? "Add(by_row, bias)" : "Identity(by_row)");
}

/// Both windows are a cosine, scaled and shifted.
std::string hamming_window(const Node& node) {
  const int64_t type = int_attribute(node, "output_datatype");
  return fmt::format(
      R"(hann = HannWindow <periodic: int = @periodic, output_datatype = {0}> (size)
         alpha_float = Constant <value_float: float = @alpha> ()  alpha = Cast <to = {0}> (alpha_float)
         beta_float = Constant <value_float: float = @beta> ()  beta = Cast <to = {0}> (beta_float)
         swing = Add(beta, beta)  lowest = Sub(alpha, beta)  scaled = Mul(hann, swing)  window = Add(scaled, lowest)
         output = Cast <to = {1}> (window))",
      type == std::to_underlying(ElementType::Float64) ? type : 1, type);
}

Body dilated_causal_conv(const Node& node, const Type& weight) {
  const int64_t dilation = int_attribute(node, "dilation");
  const std::string_view activation = string_attribute(node, "activation");
  const auto channels = size_of(weight, 0);
  const auto kernel = size_of(weight, 2);
  if (dilation <= 1 || dilation > INT32_MAX || !channels || !kernel) return std::nullopt;
  if (activation != "none" && activation != "silu" && activation != "swish") return std::nullopt;
  return fmt::format(
      R"(pads = Constant <value_ints = [0, 0, {}, 0, 0, 0]> ()  last = Constant <value_ints = [2]> ()  history = {}
         length = Shape <start = 2> (input)  end = Shape <start = 2> (history)
         present_state = Slice(history, length, end, last)
         sums = Conv <group = {}, dilations = [{}]> (history, weight{})  gate = Sigmoid(sums)
         output = {})",
      (*kernel - 1) * dilation, node.input(3) ? "Concat <axis = 2> (past_state, input)" : "Pad(input, pads)", *channels,
      dilation, node.input(2) ? ", bias" : "", activation == "none" ? "Identity(sums)" : "Mul(sums, gate)");
}

/// Gives each value head a query and a key head of its own.
Body linear_attention_by_value_heads(const Node& node) {
  const int64_t heads = int_attribute(node, "v_num_heads");
  const int64_t key_heads = int_attribute(node, "kv_num_heads");
  if (heads <= 0 || key_heads <= 0 || heads % key_heads != 0) return std::nullopt;
  return fmt::format(
      R"(zero = Constant <value_int = 0> ()  one = Constant <value_int = 1> ()  two = Constant <value_int = 2> ()
         key_heads = Constant <value_int = {1}> ()  repeats = Constant <value_int = {2}> ()
         key_shape = Shape(key)  width = Gather(key_shape, two)  head_size = Div(width, key_heads)
         new_width = Mul(width, repeats)  columns = Range(zero, new_width, one)
         head = Div(columns, head_size)  key_head = Div(head, repeats)  start = Mul(key_head, head_size)
         offset = Mod(columns, head_size)  sources = Add(start, offset)
         queries = Gather <axis = 2> (query, sources)  keys = Gather <axis = 2> (key, sources)
         output, present_state{3} = LinearAttention <q_num_heads = {0}, kv_num_heads = {0}, scale: float = @scale,
             update_rule: string = @update_rule, chunk_size: int = @chunk_size> (queries, keys, value, {4}, {5}, {6}))",
      heads, key_heads, heads / key_heads, node.output(2) ? ", states" : "", node.input(3) ? "past_state" : R"("")",
      node.input(4) ? "decay" : R"("")", node.input(5) ? "beta" : R"("")");
}

/// Pack joins codes into groups, cuts those into bits, and joins the bits into words. Unpack goes the other way.
class Regrouping {
 public:
  /// A number as `count` digits in `base`, the lowest first.
  struct Digits {
    int64_t base;
    int64_t count;
  };

  /// Works along the last axis, on int64. `order` moves the node's axis there, and back.
  explicit Regrouping(std::string order) : order_(std::move(order)) {
    text_ = fmt::format(R"(zero = Constant <value_int = 0> ()  one = Constant <value_int = 1> ()
        minus_one = Constant <value_int = -1> ()  last = Constant <value_ints = [-1]> ()
        moved = {} (X)  row0 = Cast <to = 7> (moved))",
                        order_);
  }

  /// The row is filled up with zeros first.
  void join(Digits digits) {
    step(digits, R"(pads{1} = Constant <value_ints = [0, {3}]> ()  padded{1} = Pad(row{0}, pads{1}, "", last)
        starts{1} = Range(zero, length{1}, count{1})  column{1} = Unsqueeze(starts{1}, last)
        offsets{1} = Range(zero, count{1}, one)  places{1} = Add(column{1}, offsets{1})
        digits{1} = Gather <axis = -1> (padded{1}, places{1})  terms{1} = Mul(digits{1}, powers{1})
        row{1} = ReduceSum <keepdims = 0> (terms{1}, last))",
         "");
  }

  /// Gives as many digits as the value `limit` says, or else all.
  void cut(Digits digits, std::string_view limit = {}) {
    step(digits, R"(all{1} = Mul(length{1}, count{1})  places{1} = Range(zero, {2}, one)
        sources{1} = Div(places{1}, count{1})  numbers{1} = Gather <axis = -1> (row{0}, sources{1})
        offsets{1} = Mod(places{1}, count{1})  divisors{1} = Gather(powers{1}, offsets{1})
        base{1} = Constant <value_int = {4}> ()  shifted{1} = Div(numbers{1}, divisors{1})
        row{1} = Mod(shifted{1}, base{1}))",
         limit.empty() ? fmt::format("all{}", steps_ + 1) : std::string(limit));
  }

  std::string finish(int64_t type) const {
    return fmt::format("{}\nnarrow = Cast <to = {}> (row{})  Y = {} (narrow)", text_, type, steps_, order_);
  }

 private:
  void step(Digits digits, std::string_view nodes, const std::string& limit) {
    Ints powers = {1};
    while (std::ssize(powers) < digits.count) powers.push_back(powers.back() * digits.base);
    text_ += fmt::format(R"(
        shape{1} = Shape(row{0})  length{1} = Gather(shape{1}, minus_one)
        count{1} = Constant <value_int = {2}> ()  powers{1} = Constant <value_ints = {3}> () )",
                         steps_, steps_ + 1, digits.count, powers);
    text_ += fmt::format(fmt::runtime(nodes), steps_, steps_ + 1, limit, digits.count - 1, digits.base);
    ++steps_;
  }

  std::string order_;
  std::string text_;
  int steps_ = 0;
};

Body pack_or_unpack(const Node& node, const Type& input) {
  // Runtimes sum integers as doubles.
  constexpr uint64_t kMostGroupValues = uint64_t{1} << 53;
  const int64_t bits = int_attribute(node, "bits");
  const auto codes = bits >= 1 && bits <= 8
                         ? Regrouping::Digits{int64_t{1} << bits, 1}
                         : Regrouping::Digits{int_attribute(node, "radix"), int_attribute(node, "group_size")};
  if (codes.base < 2 || codes.base > 256 || codes.count < 1) return std::nullopt;
  uint64_t group_values = 1;
  for (int64_t digit = 0; digit < codes.count; ++digit) {
    group_values *= codes.base;
    if (group_values > kMostGroupValues) return std::nullopt;
  }
  const Regrouping::Digits group_bits{2, std::bit_width(group_values - 1)};

  std::string order = "Identity";
  if (const int64_t axis = int_attribute(node, "axis"); axis != -1) {
    Ints permutation(input.shape ? input.shape->size() : 0);
    const int64_t rank = std::ssize(permutation);
    if (axis < -rank || axis >= rank) return std::nullopt;
    std::ranges::iota(permutation, 0);
    std::swap(permutation[(axis + rank) % rank], permutation.back());
    order = fmt::format("Transpose <perm = {}>", permutation);
  }
  Regrouping row(std::move(order));
  if (node.is(Op::Unpack)) {
    if (input.element != ElementType::UInt8 && input.element != ElementType::UInt32) return std::nullopt;
    row.cut({2, bit_width(input.element)});
    row.join(group_bits);
    row.cut(codes, "count");
    return row.finish(std::to_underlying(ElementType::UInt8));
  }
  const auto word = element_type_from(int_attribute(node, "output_type"));
  if (word != ElementType::UInt8 && word != ElementType::UInt32) return std::nullopt;
  if (codes.count > 1) row.join(codes);
  row.cut(group_bits);
  row.join({2, bit_width(*word)});
  return row.finish(std::to_underlying(*word));
}

}  // namespace

std::optional<std::string> recent_body(const Node& node, std::span<const Type> types) {
  const ElementType type = types.empty() ? ElementType::Undefined : types[0].element;
  switch (node.op()) {
    case Op::CausalConvWithState: return dilated_causal_conv(node, types[1]);
    case Op::Expm1: return in_wide_floats("input", "output", type, kExpm1);
    case Op::GeGLU:
      return in_wide_floats(
          "A", "Y", type, "gate = Gelu <approximate: string = @approximate> (x)  b = CastLike(B, x)  y = Mul(gate, b)");
    case Op::GroupedMatMul: return grouped_mat_mul(node);
    case Op::HammingWindow: return node.opset() >= 29 ? Body(hamming_window(node)) : std::nullopt;
    case Op::LinearAttention: return linear_attention_by_value_heads(node);
    case Op::Log1p: return in_wide_floats("input", "output", type, kLog1p);
    case Op::LogCumSumExp:
      return in_wide_floats("X", "Y", type, fmt::format(kLogCumSumExp, int_attribute(node, "axis")));
    case Op::Pack:
    case Op::Unpack: return pack_or_unpack(node, types[0]);
    case Op::SwiGLU: return kSwiGLU;
    default: return std::nullopt;
  }
}

}  // namespace onnxmill::schema
