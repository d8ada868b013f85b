// Learns sizes from the equations that hold whenever a model runs.
#include <algorithm>
#include <ranges>

#include "analysis/dim.h"
#include "analysis/polynomial.h"

namespace onnxmill {
namespace {

/// Keeps each broadcast cheap, however many inputs a model has.
constexpr size_t kMaxAbsorbed = 16;

Dim dim_of(Atom* atom, DimPool& pool) { return pool.sum({{1, {atom}}}).value(); }

/// Divides one side of `difference = 0` by the positive factors that all its terms have.
Dim without_common_factors(Dim difference) {
  const Polynomial& polynomial = *difference.expression();
  for (Atom* atom : polynomial.terms.back().atoms) {
    const Dim factor = dim_of(atom, *polynomial.pool);
    if (proven_positive(factor)) difference = divide_exactly(difference, factor).value_or(difference);
  }
  return difference;
}

/// Tells `heir`, which is about to stand in for `atom`, which sizes that one absorbs.
void pass_on_absorbed(const Atom& atom, Atom& heir) {
  const auto note = [&](Dim part) {
    if (heir.absorbed.size() < kMaxAbsorbed && !std::ranges::contains(heir.absorbed, part))
      heir.absorbed.push_back(part);
  };
  std::ranges::for_each(atom.absorbed, note);
  if (atom.kind != Atom::Kind::Broadcast) return;
  for (const Dim part : {atom.left, atom.right}) {
    const Atom* inner = atom_of(part);
    if (inner == &heir) continue;
    note(part);
    if (inner) pass_on_absorbed(*inner, heir);
  }
}

bool may_stand_for(Dim size, const Atom& atom) {
  if (atom.kind == Atom::Kind::Floor) return size.is_number() && !atom.right.is_number();
  return atom.kind == Atom::Kind::InputDimension || atom.kind == Atom::Kind::Broadcast;
}

/// Solves `polynomial = 0` for the newest atom that it gives as a size.
bool solve_linear(const Polynomial& polynomial) {
  for (const Term& term : std::views::reverse(polynomial.terms)) {
    if (term.atoms.size() != 1 || term.atoms.front()->proven_equal || term.coefficient == INT64_MIN) continue;
    Atom& atom = *term.atoms.front();
    Terms others = polynomial.terms;
    std::erase(others, term);
    const auto size =
        polynomial.pool->sum(others).and_then([&](Dim sum) { return divide_exactly(sum, -term.coefficient); });
    if (!size || !may_stand_for(*size, atom) || !proven_at_most(0, *size)) continue;
    Atom* heir = atom_of(resolved(*size));
    if (heir == &atom) continue;
    if (heir) pass_on_absorbed(atom, *heir);
    atom.proven_equal = size;
    return true;
  }
  return false;
}

/// Broadcasting only enlarges positive sizes. So if the product of the enlarged ones equals that of the plain ones, as
/// when a Reshape restores the first shape, then none was enlarged.
bool solve_products(const Term& enlarged, const Term& plain, DimPool& pool) {
  if (add(enlarged.coefficient, plain.coefficient) != Dim(0) || enlarged.atoms.size() != plain.atoms.size())
    return false;
  const auto as_dim = [&](Atom* atom) { return dim_of(atom, pool); };
  Dims wholes(std::from_range, enlarged.atoms | std::views::transform(as_dim));
  std::vector<std::pair<Dim, Dim>> pairs;
  for (const Dim part : plain.atoms | std::views::transform(as_dim)) {
    const auto whole = std::ranges::find_if(wholes, [&](Dim candidate) { return absorbs(candidate, part); });
    if (whole == wholes.end() || !proven_positive(part)) return false;
    pairs.emplace_back(*whole, part);
    wholes.erase(whole);
  }
  bool learned = false;
  for (const auto& [whole, part] : pairs) learned |= assume_equal(whole, part);
  return learned;
}

}  // namespace

bool assume_equal(Dim a, Dim b) {
  const auto difference = subtract(a, b);
  if (!difference || difference->is_number() || !depends_only_on_inputs(*difference)) return false;
  const Polynomial* polynomial = without_common_factors(*difference).expression();
  if (!polynomial) return false;
  const Terms& terms = polynomial->terms;
  if (terms.size() != 2 || terms.back().atoms.size() < 2) return solve_linear(*polynomial);
  return solve_products(terms[0], terms[1], *polynomial->pool) || solve_products(terms[1], terms[0], *polynomial->pool);
}

}  // namespace onnxmill
