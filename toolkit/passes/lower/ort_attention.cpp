// ONNX Runtime's attentions and its rotary embedding, as its CPU provider computes them.
#include <cmath>

#include "passes/lower/lowerings.h"
#include "schema/attributes.h"

namespace onnxmill::lower {
namespace {

void refuse_inputs(const Node& node, std::initializer_list<size_t> indices) {
  for (const size_t index : indices) {
    if (node.input(index)) throw Unsupported("it cannot be spelled out with its input {}", index);
  }
}

void refuse_attributes(const Node& node, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (schema::int_attribute(node, name) > 0) throw Unsupported("it cannot be spelled out with {}", name);
  }
}

int64_t fixed_size(Builder& build, const Value* value, int64_t axis) {
  const auto size = build.known_size(value, axis);
  if (!size || *size < 1) throw Unsupported("the size of its heads is not fixed");
  return *size;
}

int64_t head_count(const Node& node, std::string_view name = "num_heads") {
  const int64_t heads = schema::int_attribute(node, name);
  if (heads < 1) throw Unsupported("it has {} heads", heads);
  return heads;
}

/// [batch, length, hidden] to [batch, heads, length, size].
Value* split_heads(Builder& build, Value* x, int64_t heads) {
  return build.transpose(build.reshape(x, {0, 0, heads, fixed_size(build, x, 2) / heads}), {0, 2, 1, 3});
}

Value* join_heads(Builder& build, Value* x, int64_t hidden) {
  return build.reshape(build.transpose(x, {0, 2, 1, 3}), {0, 0, hidden});
}

Value* behind(Builder& build, Value* past, Value* x) {
  return past ? build.emit(Op::Concat, {past, x}, {{"axis", int64_t{2}}}) : x;
}

/// As floats, which every runtime compares at every opset.
Value* float_positions(Builder& build, Value* x, int64_t axis) {
  return build.cast(build.iota(build.size(x, axis)), ElementType::Float32);
}

Value* is_less(Builder& build, Value* a, Value* b) { return build.emit(Op::Less, {a, b}); }

/// `x` is [batch, heads, length, size], and `positions` is [batch or 1, length].
Value* rotated(Builder& build, Value* x, Value* positions, Value* cosines, Value* sines, bool interleaved) {
  const int64_t size = fixed_size(build, x, 3);
  const int64_t half = fixed_size(build, cosines, 1);
  Ints partners = counting(2 * half);
  Ints columns = partners;
  std::vector<float> signs;
  for (int64_t i = 0; i < 2 * half; ++i) {
    const bool is_first = interleaved ? i % 2 == 0 : i < half;
    partners[static_cast<size_t>(i)] += (is_first ? 1 : -1) * (interleaved ? 1 : half);
    columns[static_cast<size_t>(i)] = interleaved ? i / 2 : i % half;
    signs.push_back(is_first ? -1 : 1);
  }
  const auto spread = [&](Value* table) {
    return build.unsqueeze(build.gather(build.gather(table, positions), build.list(columns), 2), {1});
  };
  Value* sign = build.cast(build.constant(Tensor::of<float>({2 * half}, signs)), build.element(x));
  Value* turned = build.add(build.mul(2 * half < size ? part_of(build, x, 3, 0, 2 * half) : x, spread(cosines)),
                            build.mul(build.gather(x, build.list(partners), 3), build.mul(spread(sines), sign)));
  if (2 * half == size) return turned;
  return build.emit(Op::Concat, {turned, part_of(build, x, 3, 2 * half, size)}, {{"axis", int64_t{3}}});
}

Value* scores_of(Builder& build, const Node& node, Value* query, Value* key) {
  const float given = schema::float_attribute(node, "scale");
  const double scale = given != 0 ? given : 1 / std::sqrt(static_cast<double>(fixed_size(build, query, 3)));
  Value* product = build.emit(Op::MatMul, {query, build.transpose(key, {0, 1, 3, 2})});
  return build.mul(product, build.number(build.element(query), scale));
}

Value* lowest_like(Builder& build, const Value* x) {
  return build.number(build.element(x), -number_format(build.element(x))->largest);
}

Value* weighted(Builder& build, Value* scores, Value* value) {
  return build.emit(Op::MatMul, {build.emit(Op::Softmax, {scores}, {{"axis", int64_t{3}}}), value});
}

/// Which keys count, as floats that broadcast against the scores. `mask` holds lengths, or a flag for each key.
Value* attended_keys(Builder& build, Value* mask, Value* query, Value* key) {
  Value* numbers = build.cast(mask, ElementType::Float32);
  const int64_t rank = build.rank(mask);
  if (rank > 3) throw Unsupported("its mask has {} axes", rank);
  if (rank > 1) {
    Value* flags = build.unsqueeze(numbers, rank == 2 ? Ints{1, 2} : Ints{1});
    return build.cast(is_less(build, build.number(ElementType::Float32, 0), flags), ElementType::Float32);
  }
  // A list twice as long as the batch has the starts behind the ends.
  const auto length = build.fact(mask).dim(0);
  const auto batch = build.fact(query).dim(0);
  const Node* source = mask->producer();
  while (source && source->is(Op::Cast)) source = source->input(0)->producer();
  const bool counts_rows = source && (source->is(Op::ReduceSum) || source->is(Op::OrtEmbedLayerNormalization));
  if (length != batch && !counts_rows) throw Unsupported("its mask may hold starts as well as lengths");
  Value* is_within = is_less(build, float_positions(build, key, 2), build.append_axes(numbers, 3));
  return build.cast(is_within, ElementType::Float32);
}

/// What Attention and MultiHeadAttention share. All three operands are split into heads.
Value* attend(Builder& build, const Node& node, const Values& operands, Value* mask, Value* bias) {
  Value* query = operands[0];
  Value* key = operands[1];
  Value* scores = scores_of(build, node, query, key);
  if (bias) scores = build.add(scores, bias);
  if (mask) {
    Value* hidden = build.sub(build.number(ElementType::Float32, 1), attended_keys(build, mask, query, key));
    const double filter = std::max<double>(schema::float_attribute(node, "mask_filter_value", -10000),
                                           -number_format(build.element(query))->largest);
    scores = build.add(scores,
                       build.mul(build.cast(hidden, build.element(query)), build.number(build.element(query), filter)));
  }
  if (schema::int_attribute(node, "unidirectional") != 0) {
    Value* past = build.cast(build.sub(build.size(key, 2), build.size(query, 2)), ElementType::Float32);
    Value* own = build.append_axes(build.add(float_positions(build, query, 2), past), 1);
    scores = build.where(is_less(build, own, float_positions(build, key, 2)), lowest_like(build, query), scores);
  }
  return join_heads(build, weighted(build, scores, operands[2]), head_count(node) * fixed_size(build, operands[2], 3));
}

}  // namespace

Values ort_attention(Builder& build, const Node& node) {
  refuse_inputs(node, {6});
  refuse_attributes(node, {"do_rotary", "past_present_share_buffer"});
  const int64_t third = fixed_size(build, node.input(1), 1) / 3;
  const Ints sizes = schema::attribute<Ints>(node, "qkv_hidden_sizes").value_or(Ints(3, third));
  if (sizes.size() != 3) throw Unsupported("it has {} hidden sizes", sizes.size());
  Value* packed = build.emit(Op::MatMul, {node.input(0), node.input(1)});
  if (node.input(2)) packed = build.add(packed, node.input(2));
  Values operands;
  for (int64_t start = 0; const int64_t size : sizes) {
    Value* heads = split_heads(build, part_of(build, packed, 2, start, start + size), head_count(node));
    const bool has_past = node.input(4) && !operands.empty();
    Value* past = has_past ? build.gather(node.input(4), build.integer(std::ssize(operands) - 1)) : nullptr;
    operands.push_back(behind(build, past, heads));
    start += size;
  }
  Value* result = attend(build, node, operands, node.input(3), node.input(5));
  if (!node.output(1)) return {result};
  return {result, build.concat({build.unsqueeze(operands[1], {0}), build.unsqueeze(operands[2], {0})})};
}

Values ort_multi_head_attention(Builder& build, const Node& node) {
  refuse_inputs(node, {8, 9});
  if (!node.input(1) || !node.input(2)) throw Unsupported("its queries, keys or values are packed into one input");
  Values operands;
  int64_t start = 0;
  for (size_t index = 0; index < 3; ++index) {
    Value* x = node.input(index);
    // Keys and values that come in heads have had their bias.
    if (build.rank(x) == 3) {
      const int64_t size = fixed_size(build, x, 2);
      if (node.input(3)) x = build.add(x, part_of(build, node.input(3), 0, start, start + size));
      x = split_heads(build, x, head_count(node));
      start += size;
    }
    operands.push_back(behind(build, index > 0 ? node.input(5 + index) : nullptr, x));
  }
  if (schema::int_attribute(node, "unidirectional") != 0 &&
      build.fact(node.input(0)).dim(1) != build.fact(node.input(1)).dim(1))
    throw Unsupported("it is causal, and its queries and keys may differ in number");
  return {attend(build, node, operands, node.input(4), node.input(5)), operands[1], operands[2]};
}

// The kernel writes each row's new keys behind that row's own past, which may end before the cache does.
Values ort_group_query_attention(Builder& build, const Node& node) {
  using enum ElementType;
  refuse_inputs(node, {11, 12, 13, 14, 15, 16});
  refuse_attributes(node, {"smooth_softmax", "sliding_window_cache", "qk_output"});
  if (schema::int_attribute(node, "causal") == 0) throw Unsupported("it is not causal");
  if (node.opset() < 11) throw Unsupported("it needs GatherElements, which opsets below 11 lack");
  const int64_t heads = head_count(node);
  const int64_t shared = head_count(node, "kv_num_heads");
  const int64_t size = fixed_size(build, node.input(0), 2) / (node.input(1) ? heads : heads + (2 * shared));
  const auto operand = [&](size_t index, int64_t first, int64_t count) {
    Value* x =
        node.input(1) ? node.input(index) : part_of(build, node.input(0), 2, first * size, (first + count) * size);
    return split_heads(build, x, count);
  };
  Value* query = operand(0, 0, heads);
  Value* key = operand(1, heads, shared);
  Value* value = operand(2, heads + shared, shared);
  const ElementType type = build.element(query);
  const auto scalar = [&](Value* x) { return build.cast(build.reshape(x, {}), Float32); };
  Value* zero = build.number(Float32, 0);

  // Each is [batch, 1]. The rows of a first prompt that are padded on the right have no past.
  Value* count = scalar(build.size(query, 2));
  Value* ends = build.add(build.cast(build.reshape(node.input(5), {-1, 1}), Float32), build.number(Float32, 1));
  Value* starts = build.emit(Op::Max, {build.sub(ends, count), zero});
  Value* own = build.add(starts, float_positions(build, query, 2));
  if (schema::int_attribute(node, "do_rotary") != 0) {
    refuse_inputs(node, {9});
    if (!node.input(7) || !node.input(8))
      throw Unsupported("it applies a rotary embedding, but has no sine and cosine caches");
    const bool interleaved = schema::int_attribute(node, "rotary_interleaved") != 0;
    for (Value** x : {&query, &key})
      *x = rotated(build, *x, build.cast(own, Int64), node.input(7), node.input(8), interleaved);
  }

  Value* room = node.input(3) ? scalar(build.size(node.input(3), 2)) : zero;
  Value* length = build.cast(build.emit(Op::Max, {room, scalar(node.input(6))}), Int64);
  Value* slots = build.cast(build.iota(length), Float32);
  Value* offsets = build.sub(slots, starts);
  Value* sources =
      build.where(is_less(build, offsets, zero), slots,
                  build.add(room, build.emit(Op::Min, {offsets, build.sub(count, build.number(Float32, 1))})));
  Value* is_filled = build.unsqueeze(is_less(build, offsets, count), {1, 3});
  Value* places =
      build.emit(Op::Expand, {build.unsqueeze(build.cast(sources, Int64), {1, 3}), build.list({1, shared, 1, size})});
  const auto cached = [&](Value* past, Value* x) {
    Value* gathered = build.emit(Op::GatherElements, {behind(build, past, x), places}, {{"axis", int64_t{2}}});
    return build.where(is_filled, gathered, build.number(type, 0));
  };
  key = cached(node.input(3), key);
  value = cached(node.input(4), value);

  Ints groups = counting(heads);
  for (int64_t& group : groups) group = group * shared / heads;
  const auto repeated = [&](Value* x) { return heads == shared ? x : build.gather(x, build.list(groups), 1); };
  Value* scores = scores_of(build, node, query, repeated(key));
  if (const float cap = schema::float_attribute(node, "softcap"); cap > 0)
    scores = build.mul(build.emit(Op::Tanh, {build.div(scores, build.number(type, cap))}), build.number(type, cap));
  if (node.input(10)) scores = build.add(scores, node.input(10));
  Value* distance = build.sub(build.unsqueeze(own, {1, 3}), slots);
  Value* is_hidden =
      build.emit(Op::Or, {is_less(build, distance, zero),
                          is_less(build, build.unsqueeze(ends, {1, 3}), build.add(slots, build.number(Float32, 1)))});
  if (const int64_t window = schema::int_attribute(node, "local_window_size"); window > 0)
    is_hidden = build.emit(
        Op::Or, {is_hidden, is_less(build, build.number(Float32, static_cast<double>(window - 1)), distance)});
  scores = build.where(is_hidden, lowest_like(build, query), scores);
  return {join_heads(build, weighted(build, scores, repeated(value)), heads * size), key, value};
}

Values ort_rotary_embedding(Builder& build, const Node& node) {
  refuse_attributes(node, {"is_packed_batching"});
  Value* x = node.input(0);
  const bool is_flat = build.rank(x) == 3;
  const int64_t hidden = is_flat ? fixed_size(build, x, 2) : 0;
  if (is_flat) {
    const bool is_partial = schema::int_attribute(node, "rotary_embedding_dim") > 0;
    x = split_heads(
        build, x,
        is_partial ? head_count(node) : std::max<int64_t>(1, hidden / (2 * fixed_size(build, node.input(2), 1))));
  }
  const auto table = [&](size_t index) {
    const int64_t half = schema::int_attribute(node, "rotary_embedding_dim") / 2;
    return half > 0 ? part_of(build, node.input(index), 1, 0, half) : node.input(index);
  };
  // One number is the position of the first token.
  Value* positions = node.input(1);
  if (build.rank(positions) < 2) positions = build.add(build.reshape(positions, {1, 1}), build.iota(build.size(x, 2)));
  Value* result = rotated(build, x, positions, table(2), table(3), schema::int_attribute(node, "interleaved") != 0);
  return {is_flat ? join_heads(build, result, hidden) : result};
}

}  // namespace onnxmill::lower
