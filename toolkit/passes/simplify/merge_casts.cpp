// Before:  wide = Cast<to = double>(x)   y = Cast<to = int32>(wide)      where x is float
// After:   y = Cast<to = int32>(x)
//
// Declines unless the first Cast keeps every value, and for strings and for types narrower than a byte or of 8-bit
// floats, whose casts saturate.

#include <algorithm>
#include <array>

#include "passes/pass.h"
#include "rewrite/match.h"
#include "schema/attributes.h"
#include "schema/signature.h"

namespace onnxmill::passes {
namespace {

/// The values that a type holds.
struct Capacity {
  ElementType type;
  int digits;        ///< Binary, the sign not counted.
  int max_exponent;  ///< Every finite magnitude is below 2 to this power.
  bool has_negatives;
};

using enum ElementType;
constexpr std::array<Capacity, 13> kCapacities{{
    {Bool, 1, 1, false},
    {UInt8, 8, 8, false},
    {UInt16, 16, 16, false},
    {UInt32, 32, 32, false},
    {UInt64, 64, 64, false},
    {Int8, 7, 7, true},
    {Int16, 15, 15, true},
    {Int32, 31, 31, true},
    {Int64, 63, 63, true},
    {Float16, 11, 16, true},
    {BFloat16, 8, 128, true},
    {Float32, 24, 128, true},
    {Float64, 53, 1024, true},
}};

const Capacity* capacity_of(ElementType type) {
  const auto* found = std::ranges::find(kCapacities, type, &Capacity::type);
  return found == kCapacities.end() ? nullptr : found;
}

bool is_lossless(ElementType from, ElementType to) {
  const Capacity* source = capacity_of(from);
  const Capacity* target = capacity_of(to);
  if (!source || !target || (is_floating(from) && !is_floating(to))) return false;
  return source->digits <= target->digits && source->max_exponent <= target->max_exponent &&
         (target->has_negatives || !source->has_negatives);
}

ElementType target_of(const Node& cast) {
  return element_type_from(schema::int_attribute(cast, "to")).value_or(Undefined);
}

bool skip_lossless_cast(Node& second, Rewriter& rewriter) {
  const Node* first = producer(second.input(0), Op::Cast);
  if (!first) return false;
  Value* input = first->input(0);
  const ElementType from = rewriter.fact(input).element;
  const ElementType via = target_of(*first);
  const ElementType to = target_of(second);
  if (!is_lossless(from, via) || !capacity_of(to))
    return rewriter.decline("the first Cast may change a value, or the second saturates");
  if (from == to) {
    rewriter.replace(second.output(), input);
    return true;
  }
  // An integer that does not fit wraps around, which a float does not.
  if (!is_floating(from) && is_floating(via) && is_integer(to) && !is_lossless(from, to))
    return rewriter.decline("an integer would wrap around where the float does not");
  if (!first->output()->only_user()) return rewriter.decline("the first Cast has other readers");
  rewriter.set_input(second, 0, input);
  return true;
}

/// Frees the second operand, and lets every rule about Cast apply.
bool name_target_type(Node& cast_like, Rewriter& rewriter) {
  const ElementType to = rewriter.fact(cast_like.input(1)).element;
  const schema::Signature* cast = schema::signature(Op::Cast, rewriter.opset());
  if (!cast->output(0)->allows(to)) return rewriter.decline("the type is unknown");
  std::vector<Attribute> attributes(cast_like.attributes().begin(), cast_like.attributes().end());
  attributes.emplace_back("to", static_cast<int64_t>(to));
  rewriter.replace(cast_like.output(), rewriter.emit(Op::Cast, {cast_like.input(0)}, std::move(attributes)));
  return true;
}

}  // namespace

PassRecord merge_casts() {
  return {
      .name = "merge_casts",
      .summary = "Skips a Cast that loses nothing when another Cast follows it.",
      .details =
          "A round trip through a wider type goes altogether. A Cast that rounds, truncates or wraps stays, even if "
          "the next one goes back. CastLike becomes Cast when the type is known.",
      .example = R"(g (float16[N] x) => (double[N] y) {
        single = Cast<to = 1>(x)
        y = Cast<to = 11>(single)
      })",
      .create = from_patterns({
          {"lossless_cast", {Op::Cast}, skip_lossless_cast},
          {"cast_like", {Op::CastLike}, name_target_type},
      }),
  };
}

}  // namespace onnxmill::passes
