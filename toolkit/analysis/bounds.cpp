// Proofs of inequalities between dimensions.
#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/dim.h"
#include "analysis/polynomial.h"

namespace onnxmill {
namespace {

constexpr int64_t kInfinity = INT64_MAX;
constexpr int64_t kMinusInfinity = INT64_MIN;
/// How many compound atoms one proof may take apart, and how deep one look at ranges may go.
constexpr int kProofDepth = 3;
constexpr int kRangeDepth = 4;

bool is_infinite(int64_t bound) { return bound == kInfinity || bound == kMinusInfinity; }

/// Gives `infinity`, the safe side, wherever the sum is not a plain number.
int64_t add_bounds(int64_t a, int64_t b, int64_t infinity) {
  int64_t total = 0;
  return a == infinity || b == infinity || __builtin_add_overflow(a, b, &total) ? infinity : total;
}

int64_t multiply_bounds(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t total = 0;
  if (!is_infinite(a) && !is_infinite(b) && !__builtin_mul_overflow(a, b, &total)) return total;
  return (a < 0) == (b < 0) ? kInfinity : kMinusInfinity;
}

DimRange multiply_ranges(DimRange a, DimRange b) {
  const auto [low, high] = std::ranges::minmax({multiply_bounds(a.low, b.low), multiply_bounds(a.low, b.high),
                                                multiply_bounds(a.high, b.low), multiply_bounds(a.high, b.high)});
  return {low, high};
}

DimRange range_of(Dim dim, int depth);

DimRange compound_range(const Atom& atom, int depth) {
  const DimRange left = range_of(atom.left, depth);
  const DimRange right = range_of(atom.right, depth);
  switch (atom.kind) {
    case Atom::Kind::Minimum: return {std::min(left.low, right.low), std::min(left.high, right.high)};
    case Atom::Kind::Maximum: return {std::max(left.low, right.low), std::max(left.high, right.high)};
    case Atom::Kind::Broadcast: return {std::max<int64_t>(std::min(left.low, right.low), 0), kMaxDimension};
    default: break;
  }
  // A floor, whose divisor is positive.
  const int64_t smallest_divisor = std::max<int64_t>(right.low, 1);
  const int64_t largest_divisor = std::max<int64_t>(right.high, 1);
  return {left.low < 0 ? left.low : left.low / largest_divisor,
          left.high == kInfinity ? kInfinity : std::max<int64_t>(left.high, 0) / smallest_divisor};
}

DimRange range_of(const Atom& atom, int depth) {
  if (!atom.has_operands() || depth == 0) return atom.range;
  const DimRange derived = compound_range(atom, depth - 1);
  return {std::max(derived.low, atom.range.low), std::min(derived.high, atom.range.high)};
}

DimRange range_of(Dim dim, int depth) {
  if (const auto number = dim.number()) return {*number, *number};
  DimRange total{0, 0};
  for (const Term& term : dim.expression()->terms) {
    DimRange range{term.coefficient, term.coefficient};
    for (const Atom* atom : term.atoms) range = multiply_ranges(range, range_of(*atom, depth));
    total = {add_bounds(total.low, range.low, kMinusInfinity), add_bounds(total.high, range.high, kInfinity)};
  }
  if (dim.expression()->assumed_positive) total.low = std::max<int64_t>(total.low, 1);
  return total;
}

DimRange range_of(Dim dim) {
  const Polynomial* polynomial = dim.expression();
  if (!polynomial) return {*dim.number(), *dim.number()};
  if (std::exchange(polynomial->range_revision, polynomial->pool->revision) != polynomial->pool->revision) {
    polynomial->range = range_of(dim, kRangeDepth);
  }
  return polynomial->range;
}

bool proven_nonnegative(std::optional<Dim> dim, int depth);

/// Proves `rest + coefficient * atom >= 0` from what the atom is made of.
bool proven_by_cases(Dim rest, int64_t coefficient, const Atom& atom, int depth) {
  const auto holds_with = [&](std::optional<Dim> others, std::optional<Dim> stand_in) {
    const auto scaled = stand_in ? multiply(*stand_in, coefficient) : std::nullopt;
    return others && scaled && proven_nonnegative(add(*others, *scaled), depth - 1);
  };
  if (atom.kind == Atom::Kind::Floor) {
    // x - n + 1 <= n * floor(x / n) <= x
    const auto lowest = subtract(atom.left, atom.right).and_then([](Dim dim) { return add(dim, 1); });
    return holds_with(multiply(rest, atom.right), coefficient > 0 ? lowest : atom.left);
  }
  // The atom equals one of its operands, and a minimum or maximum is also bounded by both.
  const bool either_suffices = atom.kind == (coefficient > 0 ? Atom::Kind::Maximum : Atom::Kind::Minimum);
  return either_suffices ? holds_with(rest, atom.left) || holds_with(rest, atom.right)
                         : holds_with(rest, atom.left) && holds_with(rest, atom.right);
}

bool proven_nonnegative(std::optional<Dim> dim, int depth) {
  if (!dim) return false;
  const DimRange range = range_of(*dim);
  if (range.low >= 0) return true;
  if (range.high < 0 || depth == 0 || dim->is_number()) return false;
  const Polynomial& polynomial = *dim->expression();
  // The newest atom first, since it may be made of the others.
  for (size_t index = polynomial.terms.size(); index-- > 0;) {
    const Term& term = polynomial.terms[index];
    if (term.atoms.size() != 1 || !term.atoms.front()->has_operands()) continue;
    Terms others = polynomial.terms;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(index));
    const auto rest = polynomial.pool->sum(std::move(others));
    return rest && proven_by_cases(*rest, term.coefficient, *term.atoms.front(), depth);
  }
  return false;
}

}  // namespace

bool proven_at_most(Dim a, Dim b) {
  if (a == b) return true;
  if (a.is_number() && b.is_number()) return a.number() <= b.number();
  const int64_t highest = range_of(a).high;
  if (highest != kInfinity && highest <= range_of(b).low) return true;
  return proven_nonnegative(subtract(b, a), kProofDepth);
}

bool proven_less(Dim a, Dim b) {
  const auto next = add(a, 1);
  return next && proven_at_most(*next, b);
}

bool proven_different(Dim a, Dim b) {
  if (a == b) return false;
  // Every broadcast asks this, and the general proof leaves five polynomials behind.
  const auto is_simple = [](Dim dim) { return dim.is_number() || (atom_of(dim) && !atom_of(dim)->has_operands()); };
  if (is_simple(a) && is_simple(b)) {
    const auto is_below = [](Dim x, Dim y) { return range_of(x).high < range_of(y).low; };
    return is_below(a, b) || is_below(b, a);
  }
  if (proven_less(a, b) || proven_less(b, a)) return true;
  // A multiple of n is no other number: 4*x is never 1.
  const auto difference = subtract(a, b);
  if (!difference || difference->is_number()) return difference.has_value();
  uint64_t common = 0;
  uint64_t constant = 0;
  for (const Term& term : difference->expression()->terms) {
    const uint64_t size = term.coefficient < 0 ? -static_cast<uint64_t>(term.coefficient) : term.coefficient;
    if (term.atoms.empty()) {
      constant = size;
    } else {
      common = std::gcd(common, size);
    }
  }
  return common > 1 && constant % common != 0;
}

bool assume_positive(Dim dim) {
  if (dim.is_number() || proven_positive(dim)) return false;
  const Polynomial& polynomial = *dim.expression();
  polynomial.assumed_positive = true;
  ++polynomial.pool->revision;
  if (polynomial.terms.size() > 1) return true;
  // No factor of a product is zero.
  for (Atom* atom : polynomial.terms.front().atoms) {
    if (range_of(*atom, kRangeDepth).low < 0) continue;
    atom->range.low = std::max<int64_t>(atom->range.low, 1);
    ++polynomial.pool->revision;
    if (atom->kind == Atom::Kind::Minimum || atom->kind == Atom::Kind::Broadcast) {
      assume_positive(atom->left);
      assume_positive(atom->right);
    }
  }
  return true;
}

}  // namespace onnxmill
