#include <algorithm>

#include "analysis/inference.h"
#include "analysis/polynomial.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

using Element = std::optional<Dim>;

Element decided(bool proven_true, bool proven_false) {
  return proven_true || proven_false ? Element(proven_true ? 1 : 0) : std::nullopt;
}

/// Integer Div rounds towards zero, which for these signs is down.
Element quotient(Dim a, Dim b) {
  if (auto exact = divide_exactly(a, b)) return exact;  // A divisor of zero would be an error.
  return proven_at_most(0, a) ? divide_floor(a, b) : std::nullopt;
}

Element remainder(Dim a, Dim b, bool follows_dividend) {
  const Element whole = follows_dividend ? quotient(a, b) : divide_floor(a, b);
  const Element taken = whole ? multiply(*whole, b) : std::nullopt;
  return taken ? subtract(a, *taken) : std::nullopt;
}

/// Hashes and random number generators wrap around on purpose. Arithmetic on sizes has no factor as large as theirs.
Element unless_hashing(Element product) {
  constexpr int64_t kMaxFactor = int64_t{1} << 24;
  const auto is_huge = [](const Term& term) { return term.coefficient > kMaxFactor || term.coefficient < -kMaxFactor; };
  return product && !product->is_number() && std::ranges::any_of(product->expression()->terms, is_huge) ? std::nullopt
                                                                                                        : product;
}

/// Whether it is computed from integers that are data and not sizes, and so may be anywhere in their range.
bool may_have_wrapped(Dim dim) {
  if (dim.is_number() || atom_of(dim)) return false;
  return std::ranges::any_of(dim.expression()->terms, [](const Term& term) {
    return std::ranges::contains(term.atoms, Atom::Kind::Element, &Atom::kind);
  });
}

Element combine(const Node& node, Dim a, Dim b) {
  // Identities of sums and products also hold after wrapping. Those of quotients and of order do not.
  const bool survives_wrapping = node.is(Op::Add) || node.is(Op::Sub) || node.is(Op::Mul) || node.is(Op::Equal);
  if (!survives_wrapping && (may_have_wrapped(a) || may_have_wrapped(b))) return std::nullopt;
  switch (node.op()) {
    case Op::Add: return add(a, b);
    case Op::Sub: return subtract(a, b);
    case Op::Mul: return unless_hashing(multiply(a, b));
    case Op::Div: return quotient(a, b);
    case Op::Mod: return remainder(a, b, schema::int_attribute(node, "fmod") != 0);
    case Op::Min: return minimum(a, b);
    case Op::Max: return maximum(a, b);
    case Op::Equal: return decided(a == b, proven_different(a, b));
    case Op::Less: return decided(proven_less(a, b), proven_at_most(b, a));
    case Op::LessOrEqual: return decided(proven_at_most(a, b), proven_less(b, a));
    case Op::Greater: return decided(proven_less(b, a), proven_at_most(a, b));
    case Op::GreaterOrEqual: return decided(proven_at_most(b, a), proven_less(a, b));
    case Op::And: return decided(a == 1 && b == 1, a == 0 || b == 0);
    case Op::Or: return decided(a == 1 || b == 1, a == 0 && b == 0);
    case Op::Xor: return decided(proven_different(a, b), a == b);
    default: return std::nullopt;
  }
}

Element cast(Dim dim, ElementType to) {
  if (to == ElementType::Bool) return decided(proven_different(dim, 0), dim == 0);
  if (to == ElementType::Int64 || dim.is_number()) return dim;
  // A model that casts its own dimensions to int32 is taken to accept only inputs whose dimensions fit.
  return depends_only_on_inputs(dim) ? Element(dim) : std::nullopt;
}

Element transform(const Inference& inference, Dim dim) {
  switch (inference.node.op()) {
    case Op::Neg: return multiply(dim, -1);
    case Op::Not: return decided(dim == 0, dim == 1);
    case Op::Abs: return proven_at_most(0, dim) ? Element(dim) : std::nullopt;
    case Op::Relu: return maximum(dim, 0);
    case Op::Cast:
    case Op::CastLike: return cast(dim, inference.outputs.front().element);
    default: return std::nullopt;
  }
}

void infer_unary(Inference& inference) {
  const Fact& input = inference.input();
  inference.output().shape = input.shape.transform(partial);
  if (!input.contents) return;
  PartialDims& contents = inference.output().contents.emplace();
  for (const Dim dim : *input.contents) contents.push_back(transform(inference, dim));
}

Element select(Dim condition, Dim if_true, Dim if_false) {
  if (if_true == if_false || condition == 1) return if_true;
  return condition == 0 ? Element(if_false) : std::nullopt;
}

void combine_contents(Inference& inference) {
  // Followed where each operand has one element or the result's shape, as in shape arithmetic.
  size_t count = 1;
  for (const Fact* input : inference.inputs) {
    if (!input->contents) return;
    if (input->contents->size() == 1) continue;
    if (input->shape.transform(partial) != inference.output().shape) return;
    count = input->contents->size();
  }
  PartialDims& contents = inference.output().contents.emplace();
  for (size_t position = 0; position < count; ++position) {
    const auto element = [&](size_t index) {
      const Dims& all = *inference.input(index).contents;
      return all[all.size() == 1 ? 0 : position];
    };
    Element result = element(0);
    if (inference.node.is(Op::Where)) {
      result = select(element(0), element(1), element(2));
    } else {
      for (size_t index = 1; result && index < inference.inputs.size(); ++index) {
        result = combine(inference.node, *result, element(index));
      }
    }
    contents.push_back(result);
  }
}

void infer_broadcasting(Inference& inference) {
  PartialDims shape;
  for (const Fact* input : inference.inputs) {
    if (!input->shape) return;
    shape = broadcast_shapes(std::move(shape), partial(*input->shape));
  }
  inference.output().shape = std::move(shape);
  combine_contents(inference);
}

}  // namespace

bool infer_elementwise(Inference& inference) {
  using enum Op;
  PartialFact& output = inference.output();
  switch (inference.node.op()) {
    case Identity: output = PartialFact::of(inference.input()); return true;
    case Cast:
      output.element = element_type_from(schema::int_attribute(inference.node, "to")).value_or(ElementType::Undefined);
      infer_unary(inference);
      return true;
    case CastLike:
      output.element = inference.input(1).element;
      infer_unary(inference);
      return true;
    case Dropout:
      for (PartialFact& each : inference.outputs) each.shape = inference.input().shape.transform(partial);
      return true;
    default: break;
  }
  if (has(inference.node, Trait::Broadcasts)) {
    infer_broadcasting(inference);
    return true;
  }
  if (!has(inference.node, Trait::KeepsShape) || inference.outputs.size() > 1) return false;
  infer_unary(inference);
  return true;
}

}  // namespace onnxmill
