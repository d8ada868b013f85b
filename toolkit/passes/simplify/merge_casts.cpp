// Before:  wide = Cast<to = double>(x)   y = Cast<to = int32>(wide)      where x is float
// After:   y = Cast<to = int32>(x)
//
// Declines unless the first Cast keeps every value, and for strings and for types narrower than a byte or of 8-bit
// floats, whose casts saturate.

#include "passes/pass.h"
#include "rewrite/match.h"
#include "schema/attributes.h"
#include "schema/signature.h"

namespace onnxmill::passes {
namespace {

using enum ElementType;

/// Empty for the types whose casts saturate or have options.
std::optional<NumberFormat> plain_format(ElementType type) {
  return bit_width(type) >= (is_floating(type) ? 16 : 8) ? number_format(type) : std::nullopt;
}

bool is_lossless(ElementType from, ElementType to) {
  const auto source = plain_format(from);
  const auto target = plain_format(to);
  if (!source || !target || (is_floating(from) && !is_floating(to))) return false;
  return source->digits <= target->digits && source->largest <= target->largest &&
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
  if (!is_lossless(from, via) || !plain_format(to))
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
Value* name_target_type(Node& cast_like, Rewriter& rewriter) {
  const ElementType to = rewriter.fact(cast_like.input(1)).element;
  const schema::Signature* cast = schema::signature(Op::Cast, rewriter.opset());
  if (!cast->output(0)->allows(to)) return rewriter.decline("the type is unknown");
  std::vector<Attribute> attributes(cast_like.attributes().begin(), cast_like.attributes().end());
  attributes.emplace_back("to", static_cast<int64_t>(to));
  return rewriter.emit(Op::Cast, {cast_like.input(0)}, std::move(attributes));
}

}  // namespace

PassRecord merge_casts() {
  return {
      .summary = "Skips a Cast that loses nothing when another Cast follows it.",
      .details =
          "A round trip through a wider type is removed entirely. A Cast that rounds, truncates or wraps stays, even "
          "if the next one goes back. CastLike becomes Cast when the type is known.",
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
