#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "schema/attributes.h"
#include "schema/bodies.h"

namespace onnxmill::schema {
namespace {

/// Attention as onnx 1.24 defines it. libonnx 1.22 gives NaN for a query that sees no key, and misplaces the causal
/// mask in a static cache. Each step below leaves its results under the names that its comment gives.
class AttentionBody {
 public:
  AttentionBody(const Node& node, std::span<const Type> types)
      : node_(node), types_(types), type_(std::to_underlying(types[kQuery].element)) {}

  std::string text() && {
    add(R"(zero = Constant <value_int = 0> ()  one = Constant <value_int = 1> ()  two = Constant <value_int = 2> ()
           first = Constant <value_ints = [0]> ()  last = Constant <value_ints = [-1]> ()
           same_two = Constant <value_ints = [0, 0]> ())");
    number("nothing", "value_float = 0.0");
    number("hidden", "value = float {-inf}");
    cut_into_heads("q", "Q", "q_num_heads");
    cut_into_heads("k", "K", "kv_num_heads");
    cut_into_heads("v", "V", "kv_num_heads");
    extend_cache();
    score();
    const std::string bias = hide_by_position(mask());
    weigh(bias);
    combine();
    return std::move(text_);
  }

 private:
  enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kUnpaddedLengths };

  template <class... Args>
  void add(fmt::format_string<Args...> nodes, Args&&... args) {
    text_ += fmt::format(nodes, std::forward<Args>(args)...) + '\n';
  }

  void number(std::string_view name, std::string_view attribute) {
    add("{0}_float = Constant <{1}> ()  {0} = Cast <to = {2}> ({0}_float)", name, attribute, type_);
  }

  bool has_packed_heads() const {
    const auto operands = types_.first(kMask);
    const auto ranked = std::ranges::find_if(operands, [](const Type& type) { return type.shape.has_value(); });
    return ranked == operands.end() ? node_.attribute("q_num_heads") != nullptr : ranked->shape->size() == 3;
  }

  /// Empty if it is not known.
  std::optional<int64_t> head_count(Input input, std::string_view attribute_name) const {
    if (has_packed_heads()) return int_attribute(node_, attribute_name);
    const auto& shape = types_[input].shape;
    const int64_t* count = shape && shape->size() == 4 ? (*shape)[1].number() : nullptr;
    return count ? std::optional(*count) : std::nullopt;
  }

  // `name`, of [batch, heads, sequence, size]. A -1 in the Reshape would fail beside an empty axis.
  void cut_into_heads(std::string_view name, std::string_view input, std::string_view heads) {
    if (!has_packed_heads()) return add("{} = Identity({})", name, input);
    add(R"({0}_heads = Constant <value_ints = [{2}]> ()
           {0}_width = Shape <start = -1> ({1})
           {0}_size = Div({0}_width, {0}_heads)
           {0}_cut_shape = Concat <axis = 0> (same_two, {0}_heads, {0}_size)
           {0}_cut = Reshape({1}, {0}_cut_shape)
           {0} = Transpose <perm = [0, 2, 1, 3]> ({0}_cut))",
        name, input, int_attribute(node_, heads));
  }

  // `keys` and `values`, with the past and with a head for each of the query's; `query_count` and `key_count`.
  void extend_cache() {
    add("present_key = {}", node_.input(kPastKey) ? "Concat <axis = 2> (past_key, k)" : "Identity(k)");
    add("present_value = {}", node_.input(kPastValue) ? "Concat <axis = 2> (past_value, v)" : "Identity(v)");
    add(R"(q_shape = Shape(q)  query_count = Gather(q_shape, two)
           k_shape = Shape(present_key)  key_count = Gather(k_shape, two))");
    const auto heads = head_count(kQuery, "q_num_heads");
    if (heads && heads == head_count(kKey, "kv_num_heads")) {
      return add("keys = Identity(present_key)  values = Identity(present_value)");
    }
    add(R"(head_count = Gather(q_shape, one)  group_count = Gather(k_shape, one)
           group_size = Div(head_count, group_count)
           heads = Range(zero, head_count, one)
           groups = Div(heads, group_size)
           keys = Gather <axis = 1> (present_key, groups)
           values = Gather <axis = 1> (present_value, groups))");
  }

  // `product` and `scores`. Each factor takes the root of the scale, so that float16 does not overflow in between.
  void score() {
    if (node_.attribute("scale")) {
      add("scale = Constant <value_float: float = @scale> ()");
    } else {
      add(R"(head_size = Gather(q_shape, last)  head_size_float = Cast <to = 1> (head_size)
             head_size_root = Sqrt(head_size_float)  scale = Reciprocal(head_size_root))");
    }
    add(R"(scale_size = Abs(scale)  root_float = Sqrt(scale_size)  root = Cast <to = {0}> (root_float)
           sign = Sign(scale)  signed_root_float = Mul(root_float, sign)
           signed_root = Cast <to = {0}> (signed_root_float)
           columns = Transpose <perm = [0, 1, 3, 2]> (keys)
           q_scaled = Mul(q, signed_root)
           columns_scaled = Mul(columns, root)
           product = MatMul(q_scaled, columns_scaled))",
        type_);
    if (float_attribute(node_, "softcap") <= 0) return add("scores = Identity(product)");
    number("softcap", "value_float: float = @softcap");
    add("uncapped = Div(product, softcap)  capped = Tanh(uncapped)  scores = Mul(capped, softcap)");
  }

  // Gives the name of what is to be added to the scores.
  std::string mask() {
    if (!node_.input(kMask)) return "nothing";
    if (types_[kMask].element == ElementType::Bool) {
      add("mask = Where(attn_mask, nothing, hidden)");
    } else {
      add("mask = Cast <to = {}> (attn_mask)", type_);
    }
    if (node_.opset() < 24) return "mask";
    add(R"(mask_length = Shape <start = -1> (attn_mask)
           missing = Sub(key_count, mask_length)
           pads = Concat <axis = 0> (first, missing)
           padded_mask = Pad(mask, pads, hidden, last))");
    return "padded_mask";
  }

  // Likewise. The queries follow the past, or are the last of a static cache's entries, or else begin with the keys.
  std::string hide_by_position(std::string bias) {
    add(R"(key_positions = Range(zero, key_count, one)
           query_indices = Range(zero, query_count, one)
           query_rows = Unsqueeze(query_indices, last))");
    const auto hide = [&](std::string_view name, std::string_view condition) {
      add("is_{0} = {1}  without_{0} = Where(is_{0}, hidden, {2})", name, condition, bias);
      bias = fmt::format("without_{}", name);
    };
    if (node_.input(kUnpaddedLengths)) {
      add(R"(later_axes = Constant <value_ints = [1, 2, 3]> ()
             lengths = Unsqueeze(nonpad_kv_seqlen, later_axes)
             last_key = Sub(lengths, one))");
      hide("padding", "Greater(key_positions, last_key)");
    }
    if (node_.input(kPastKey)) {
      add("past_shape = Shape(past_key)  offset = Gather(past_shape, two)  query_positions = Add(query_rows, offset)");
    } else if (node_.input(kUnpaddedLengths)) {
      add("offset = Sub(lengths, query_count)  query_positions = Add(query_rows, offset)");
    } else {
      add("query_positions = Identity(query_rows)");
    }
    if (int_attribute(node_, "is_causal") != 0) hide("future", "Greater(key_positions, query_positions)");
    add("distance = Sub(key_positions, query_positions)");
    if (const int64_t left = int_attribute(node_, "left_window_size", -1); left >= 0) {
      add("window_start = Constant <value_int = {}> ()", -left);
      hide("left", "Less(distance, window_start)");
    }
    if (const int64_t right = int_attribute(node_, "right_window_size", -1); right >= 0) {
      add("window_end = Constant <value_int = {}> ()", right);
      hide("right", "Greater(distance, window_end)");
    }
    return bias;
  }

  // `biased` and `weights`. The row of a query that sees no key goes through Softmax unmasked, and is then zeroed.
  void weigh(const std::string& bias) {
    add("biased = {}", bias == "nothing" ? "Identity(scores)" : fmt::format("Add(scores, {})", bias));
    const bool may_see_no_key =
        node_.input(kMask) || node_.input(kUnpaddedLengths) || int_attribute(node_, "left_window_size", -1) >= 0;
    if (may_see_no_key) {
      add(R"(highest_bias = ReduceMax({0}, last)
             sees_no_key = Equal(highest_bias, hidden)
             finite_bias = Where(sees_no_key, nothing, {0})
             logits = Add(scores, finite_bias))",
          bias);
    }
    add(R"(wide_logits = Cast <to = {}> ({})
           wide_shares = Softmax(wide_logits)
           shares = Cast <to = {}> (wide_shares)
           weights = {})",
        int_attribute(node_, "softmax_precision", type_), may_see_no_key ? "logits" : "biased", type_,
        may_see_no_key ? "Where(sees_no_key, nothing, shares)" : "Identity(shares)");
  }

  void combine() {
    const int64_t mode = int_attribute(node_, "qk_matmul_output_mode");
    add("qk_matmul_output = Identity({})", mode == 1   ? "scores"
                                           : mode == 2 ? "biased"
                                           : mode == 3 ? "weights"
                                                       : "product");
    add("values_cast = Cast <to = {}> (values)  attended = MatMul(weights, values_cast)", type_);
    if (!has_packed_heads()) return add("Y = Identity(attended)");
    add(R"(side_by_side = Transpose <perm = [0, 2, 1, 3]> (attended)
           width = Mul(q_heads, v_size)
           merged_shape = Concat <axis = 0> (same_two, width)
           Y = Reshape(side_by_side, merged_shape))");
  }

  const Node& node_;
  std::span<const Type> types_;
  int64_t type_;
  std::string text_;
};

}  // namespace

std::string attention_body(const Node& node, std::span<const Type> types) { return AttentionBody(node, types).text(); }

}  // namespace onnxmill::schema
