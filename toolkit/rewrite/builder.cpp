#include "rewrite/builder.h"

#include <algorithm>
#include <numeric>

#include "analysis/constants.h"
#include "analysis/fact.h"
#include "eval/evaluate.h"
#include "ir/conversion.h"
#include "ir/numbers.h"
#include "schema/signature.h"

namespace onnxmill {
namespace {

std::string label(const Value* value) {
  return value && !value->name.empty() ? fmt::format("\"{}\"", value->name) : "an operand";
}

}  // namespace

bool Builder::can_emit(Op op, ElementType type) const {
  return schema::supports(op, rewriter_.opset(), type) && rewriter_.target().runs(op, rewriter_.opset(), type);
}

ElementType Builder::element(const Value* value) const {
  const ElementType type = fact(value).element;
  if (type == ElementType::Undefined) throw Unsupported("the element type of {} is unknown", label(value));
  return type;
}

int64_t Builder::rank(const Value* value) const {
  const auto known = fact(value).rank();
  if (!known) throw Unsupported("the rank of {} is unknown", label(value));
  return *known;
}

int64_t Builder::positive_axis(const Value* value, int64_t axis) const {
  if (axis >= 0 && !fact(value).shape) return axis;
  const auto positive = normalize_axis(axis, rank(value));
  if (!positive) throw Unsupported("{} has no axis {}", label(value), axis);
  return *positive;
}

std::optional<Tensor> Builder::computed(const Value* value) {
  if (!value) return std::nullopt;
  for (std::vector pending{value}; !pending.empty();) {
    if (const Value* needed = computed_.contains(pending.back()) ? nullptr : compute_or_ask(*pending.back())) {
      pending.push_back(needed);
    } else {
      pending.pop_back();
    }
  }
  return computed_.at(value);
}

// Either records what `value` holds, if only that this is unknown, or gives an operand that has to be settled first.
const Value* Builder::compute_or_ask(const Value& value) {
  constexpr uint64_t kMaxBytes = uint64_t{1} << 20;  // Enough for axes, bounds and scales.
  std::optional<Tensor> result = known_tensor(&value, fact(&value));
  const Node* node = value.producer();
  bool computable = !result && node && !node->has_references() && !node->has_subgraphs();
  for (size_t i = 0; computable && i < node->inputs().size(); ++i) {
    if (!node->input(i)) continue;
    const auto found = computed_.find(node->input(i));
    if (found == computed_.end()) return node->input(i);
    computable = found->second.has_value();
  }
  if (computable) {
    const auto lookup = [&](const Value& operand) {
      const auto found = computed_.find(&operand);
      return found == computed_.end() ? std::nullopt : found->second;
    };
    const auto results = eval::evaluate(*node, lookup, {.max_work = kMaxBytes, .max_bytes = kMaxBytes});
    if (results) result = (*results)[value.output_index()];
    if (result && result->byte_size() > kMaxBytes) result.reset();
  }
  computed_.emplace(&value, std::move(result));
  return nullptr;
}

std::optional<Ints> Builder::known_ints(const Value* value) {
  const auto tensor = computed(value);
  return tensor ? to_ints(*tensor) : std::nullopt;
}

std::optional<std::vector<double>> Builder::known_numbers(const Value* value) {
  const auto tensor = computed(value);
  return tensor ? to_doubles(*tensor) : std::nullopt;
}

std::optional<double> Builder::known_number(const Value* value) {
  const auto numbers = known_numbers(value);
  return numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt;
}

bool Builder::may_be_negative(const Value* indices) {
  if (const auto known = known_numbers(indices)) return std::ranges::any_of(*known, [](double i) { return i < 0; });
  const auto& contents = fact(indices).contents;
  return !contents || !std::ranges::all_of(*contents, [](Dim index) { return proven_at_most(0, index); });
}

Value* Builder::result_of(Node& node) {
  const bool reads_constants = !node.inputs().empty() && std::ranges::all_of(node.inputs(), is_constant);
  const auto known = reads_constants ? computed(node.output()) : std::nullopt;
  if (!known || known->byte_size() > Tensor::kSmallBytes) return node.output();
  rewriter_.erase(node);
  return constant(*known);
}

Value* Builder::folded(Value* value) {
  const auto known = computed(value);
  return known ? constant(*known) : value;
}

Value* Builder::number(ElementType type, double value) {
  if (!is_real_number(type)) throw Unsupported("it works on {}, which is not a real number", name_of(type));
  return constant(scalar_of(type, value));
}

Value* Builder::emit(Op op, const Values& inputs, Attributes attributes) {
  return result_of(rewriter_.emit_node(op, inputs, std::move(attributes), 1));
}

Value* Builder::emit_with(Op op, Value* input, const Rewriter::IntsOperands& operands) {
  return result_of(rewriter_.emit_with(op, input, operands));
}

Value* Builder::cast(Value* value, ElementType type) {
  if (fact(value).element == type) return value;
  return emit(Op::Cast, {value}, {{"to", static_cast<int64_t>(type)}});
}

Value* Builder::unsqueeze(Value* value, const Ints& axes) {
  return axes.empty() ? value : emit_with(Op::Unsqueeze, value, {{"axes", axes}});
}

Value* Builder::append_axes(Value* list, int64_t count) { return unsqueeze(list, counting(count, 1)); }

Value* Builder::reduce(Op op, Value* value, const Ints& axes, bool keep_dims) {
  return rewriter_.emit_with(op, value, {{"axes", axes}}, {{"keepdims", int64_t{keep_dims}}}).output();
}

Value* Builder::shape(Value* value) {
  const auto dims = fact(value).static_shape();
  return dims ? list(*dims) : emit(Op::Shape, {value});
}

Value* Builder::size(Value* value, int64_t axis) {
  if (const auto known = known_size(value, axis)) return integer(*known);
  return gather(shape(value), integer(fact(value).shape ? positive_axis(value, axis) : axis));
}

Value* Builder::iota(Value* count) {
  constexpr int64_t kMaxStored = 128;
  const auto known = known_ints(count);
  if (known && known->size() == 1 && known->front() <= kMaxStored) return list(counting(known->front()));
  if (rewriter_.opset() >= 11) return emit(Op::Range, {integer(0), count, integer(1)});
  Value* ones = emit(Op::Expand, {number(ElementType::Float32, 1), unsqueeze(count, {0})});
  return squeeze(emit(Op::NonZero, {ones}), {0});
}

Value* Builder::positions(Value* value, int64_t axis) {
  const int64_t inner_axes = (axis < 0 ? -axis : rank(value) - axis) - 1;
  return append_axes(iota(size(value, axis)), inner_axes);
}

// A comparison of floats works at every opset, and rounding never changes a sign.
Value* Builder::from_front(Value* indices, Value* size) {
  Value* negative = emit(Op::Less, {cast(indices, ElementType::Float32), number(ElementType::Float32, 0)});
  return add(cast(indices, ElementType::Int64), mul(indicator(negative), size));
}

Value* Builder::positive_indices(Value* indices, Value* data, int64_t axis) {
  return may_be_negative(indices) ? folded(from_front(indices, size(data, axis))) : indices;
}

// Below opset 14 a 0 in the target copies the size of the input's axis. But a true 0 means that there are no elements,
// so a -1 in its place comes out as 0. Further zeros are reshaped to 1 and then broadcast to 0.
Value* Builder::reshape_exactly(Value* value, Value* target) {
  if (zeros_copy_zeros(fact(value), fact(target))) return emit(Op::Reshape, {value, target});

  const auto& sizes = fact(target).contents;
  if (const auto fixed = sizes ? constant_reshape_target(fact(value), *sizes) : std::nullopt) {
    return reshape(value, *fixed);
  }

  const bool one_may_be_zero = sizes && std::ranges::count_if(*sizes, std::not_fn(proven_positive)) == 1;
  Value* zero = indicator(emit(Op::Equal, {target, integer(0)}));
  if (one_may_be_zero) return emit(Op::Reshape, {value, sub(target, zero)});
  Value* first = mul(zero, indicator(emit(Op::Equal, {emit(Op::CumSum, {zero, integer(0)}), integer(1)})));
  Value* reshaped = emit(Op::Reshape, {value, add(target, sub(zero, add(first, first)))});
  return emit(Op::Expand, {reshaped, sub(integer(1), zero)});
}

bool zeros_copy_zeros(const Fact& input, const Fact& target) {
  if (!target.contents) return false;
  // A target may not hold both -1 and 0.
  if (std::ranges::contains(*target.contents, Dim(-1))) return true;
  return std::ranges::all_of(counting(std::ssize(*target.contents)), [&](int64_t axis) {
    const Dim size = (*target.contents)[static_cast<size_t>(axis)];
    const auto copied = input.dim(axis);
    const auto factor = copied ? divide_exactly(size, *copied) : std::nullopt;
    return proven_positive(size) || copied == size || (factor && proven_positive(*factor));
  });
}

size_t listable(int64_t count) {
  constexpr int64_t kMaxListed = int64_t{1} << 20;
  if (count > kMaxListed) throw Unsupported("it would need a list of {} numbers", count);
  return static_cast<size_t>(std::max<int64_t>(count, 0));
}

Ints counting(int64_t count, int64_t first) {
  Ints values(listable(count));
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace onnxmill
