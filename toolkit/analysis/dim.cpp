#include "analysis/dim.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "analysis/polynomial.h"

namespace onnxmill {
namespace {

/// One of the two must be an expression.
DimPool& pool_of(Dim a, Dim b) { return *(a.is_number() ? b : a).expression()->pool; }

int64_t floor_of(int64_t a, int64_t positive) { return (a / positive) - (a % positive < 0 ? 1 : 0); }

std::optional<Term> divide_term(const Term& a, const Term& b) {
  if (a.coefficient == INT64_MIN || a.coefficient % b.coefficient != 0) return std::nullopt;
  if (!std::ranges::includes(a.atoms, b.atoms, {}, &Atom::id, &Atom::id)) return std::nullopt;
  Term quotient{a.coefficient / b.coefficient};
  std::ranges::set_difference(a.atoms, b.atoms, std::back_inserter(quotient.atoms), {}, &Atom::id, &Atom::id);
  return quotient;
}

std::optional<Dim> add_terms(Dim a, Dim b) {
  Terms terms = terms_of(a);
  terms.append_range(terms_of(b));
  return pool_of(a, b).sum(std::move(terms));
}

std::optional<Dim> multiply_terms(Dim a, Dim b) {
  Terms terms;
  const Terms right_terms = terms_of(b);
  for (const Term& left : terms_of(a)) {
    for (const Term& right : right_terms) {
      Term& term = terms.emplace_back();
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient)) return std::nullopt;
      std::ranges::merge(left.atoms, right.atoms, std::back_inserter(term.atoms), {}, &Atom::id, &Atom::id);
    }
  }
  return pool_of(a, b).sum(std::move(terms));
}

std::optional<Dim> long_division(Dim a, Dim b) {
  const Term leading = terms_of(b).front();
  std::optional<Dim> quotient = 0;
  std::optional<Dim> rest = a;
  // Each step cancels the leading term, and a quotient with more terms would be unwieldy anyway.
  for (int step = 0; step < 16 && rest && quotient && *rest != 0; ++step) {
    const auto term = divide_term(terms_of(*rest).front(), leading);
    if (!term) return std::nullopt;
    const auto part = term->atoms.empty() ? Dim(term->coefficient) : pool_of(*rest, b).sum({*term});
    if (!part) return std::nullopt;
    quotient = add(*quotient, *part);
    rest = multiply(*part, b).and_then([&](Dim taken) { return subtract(*rest, taken); });
  }
  return rest == Dim(0) ? quotient : std::nullopt;
}

/// floor(a / divisor) in a canonical form: whole multiples outside, the rest in lowest terms, nested floors merged.
std::optional<Dim> floor_by_number(Dim a, int64_t divisor) {
  Terms whole;
  Terms rest;
  int64_t constant = 0;
  int64_t common = divisor;
  for (const Term& term : a.expression()->terms) {
    if (term.coefficient == INT64_MIN) return std::nullopt;
    if (term.atoms.empty()) {
      whole.push_back({floor_of(term.coefficient, divisor)});
      constant = term.coefficient % divisor;
      if (constant < 0) constant += divisor;
    } else if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.atoms});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  DimPool& pool = *a.expression()->pool;
  const auto outside = pool.sum(std::move(whole));
  if (!outside || rest.empty()) return outside;
  for (Term& term : rest) term.coefficient /= common;
  constant /= common;
  divisor /= common;
  const auto variable = pool.sum(std::move(rest));
  if (!variable) return std::nullopt;

  std::optional<Dim> inside;
  if (const Atom* inner = atom_of(*variable); inner && inner->kind == Atom::Kind::Floor && inner->right.is_number()) {
    // floor((floor(x / m) + c) / n) is floor((x + c*m) / (m*n)).
    const auto numerator = multiply(inner->right, constant).and_then([&](Dim cm) { return add(inner->left, cm); });
    const auto denominator = multiply(inner->right, divisor);
    if (numerator && denominator) inside = divide_floor(*numerator, *denominator);
  } else if (const auto numerator = add(*variable, constant)) {
    inside = pool.compound(Atom::Kind::Floor, *numerator, divisor);
  }
  return inside ? add(*outside, *inside) : std::nullopt;
}

std::optional<Dim> commutative(Atom::Kind kind, Dim a, Dim b) {
  if (hash_of(a) > hash_of(b)) std::swap(a, b);
  return pool_of(a, b).compound(kind, a, b);
}

std::string to_string(const Atom& atom) {
  if (!atom.has_operands()) return atom.name.empty() ? fmt::format("?{}", atom.id) : atom.name;
  const std::string left = to_string(atom.left);
  const std::string right = to_string(atom.right);
  switch (atom.kind) {
    case Atom::Kind::Floor: return fmt::format("floor(({}) / ({}))", left, right);
    case Atom::Kind::Minimum: return fmt::format("min({}, {})", left, right);
    case Atom::Kind::Maximum: return fmt::format("max({}, {})", left, right);
    default: return fmt::format("broadcast({}, {})", left, right);
  }
}

}  // namespace

std::optional<Dim> add(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) {
    int64_t total = 0;
    return __builtin_add_overflow(*a.number(), *b.number(), &total) ? std::nullopt : std::optional<Dim>(total);
  }
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return pool_of(a, b).remembered(add_terms, a, b);
}

std::optional<Dim> subtract(Dim a, Dim b) {
  if (a == b) return 0;
  return multiply(b, -1).and_then([&](Dim negated) { return add(a, negated); });
}

std::optional<Dim> multiply(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) {
    int64_t total = 0;
    return __builtin_mul_overflow(*a.number(), *b.number(), &total) ? std::nullopt : std::optional<Dim>(total);
  }
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return pool_of(a, b).remembered(multiply_terms, a, b);
}

std::optional<Dim> product(std::span<const Dim> factors) {
  std::optional<Dim> result = 1;
  for (const Dim factor : factors) result = result ? multiply(*result, factor) : std::nullopt;
  return result;
}

std::optional<Dim> divide_exactly(Dim a, Dim b) {
  if (b == 0) return std::nullopt;
  if (a == b) return 1;
  if (a == 0) return 0;
  if (a.is_number()) {
    const auto quotient = b.is_number() ? divide_term({*a.number()}, {*b.number()}) : std::nullopt;
    return quotient ? std::optional<Dim>(quotient->coefficient) : std::nullopt;
  }
  return pool_of(a, b).remembered(long_division, a, b);
}

std::optional<Dim> divide_floor(Dim a, Dim b) {
  if (!proven_positive(b)) return std::nullopt;
  if (const auto divisor = b.number()) {
    return a.is_number() ? floor_of(*a.number(), *divisor) : floor_by_number(a, *divisor);
  }
  return divide_exactly(a, b).or_else([&] { return pool_of(a, b).compound(Atom::Kind::Floor, a, b); });
}

std::optional<Dim> minimum(Dim a, Dim b) {
  if (proven_at_most(a, b)) return a;
  return proven_at_most(b, a) ? b : commutative(Atom::Kind::Minimum, a, b);
}

std::optional<Dim> maximum(Dim a, Dim b) {
  if (proven_at_most(b, a)) return a;
  return proven_at_most(a, b) ? b : commutative(Atom::Kind::Maximum, a, b);
}

bool absorbs(Dim whole, Dim part) {
  if (whole == part || part == 1) return true;
  if (const Atom* atom = atom_of(whole)) {
    if (std::ranges::contains(atom->absorbed, part, resolved)) return true;
    if (atom->kind == Atom::Kind::Broadcast && (absorbs(atom->left, part) || absorbs(atom->right, part))) return true;
  }
  // As in `x + table[:len(x)]`: a table that is too short is stretched, or does not broadcast at all.
  if (const Atom* atom = atom_of(part); atom && atom->kind == Atom::Kind::Minimum) {
    return (atom->left == whole && proven_positive(atom->right)) ||
           (atom->right == whole && proven_positive(atom->left));
  }
  return false;
}

std::optional<Dim> broadcast(Dim a, Dim b) {
  if (absorbs(a, b)) return a;
  if (absorbs(b, a)) return b;
  if (a.is_number() && b.is_number()) return std::nullopt;
  // A size that is never 1 is never stretched.
  if (b.is_number()) return b;
  if (proven_different(a, 1)) return a;
  return proven_different(b, 1) ? b : commutative(Atom::Kind::Broadcast, a, b);
}

std::optional<std::vector<int64_t>> numbers_of(std::span<const Dim> dims) {
  if (!std::ranges::all_of(dims, &Dim::is_number)) return std::nullopt;
  std::vector<int64_t> numbers;
  numbers.reserve(dims.size());
  for (const Dim dim : dims) numbers.push_back(dim.number().value_or(0));
  return numbers;
}

uint64_t hash_of(Dim dim) { return dim.is_number() ? static_cast<uint64_t>(*dim.number()) : dim.expression()->hash; }

std::string to_string(Dim dim) {
  if (dim.is_number()) return std::to_string(*dim.number());
  std::vector<std::string> terms;
  for (const Term& term : dim.expression()->terms) {
    std::vector<std::string> factors;
    if (term.coefficient != 1 || term.atoms.empty()) factors.push_back(std::to_string(term.coefficient));
    for (const Atom* atom : term.atoms) factors.push_back(to_string(*atom));
    terms.push_back(fmt::to_string(fmt::join(factors, "*")));
  }
  return fmt::to_string(fmt::join(terms, " + "));
}

}  // namespace onnxmill
