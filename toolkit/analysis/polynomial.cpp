#include "analysis/polynomial.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <ranges>

#include "support/hash.h"

namespace onnxmill {
namespace {

// Real shape arithmetic stays far below these; they keep every operation cheap on any graph.
constexpr size_t kMaxTerms = 16;
constexpr size_t kMaxDegree = 8;
constexpr int kMaxAtomDepth = 12;

int depth_of(Dim dim) {
  int depth = 0;
  if (dim.is_number()) return depth;
  for (const Term& term : dim.expression()->terms) {
    for (const Atom* atom : term.atoms) depth = std::max(depth, atom->depth);
  }
  return depth;
}

/// Higher degrees first, so that the constant term is last and the first term leads in a division.
bool comes_first(const Term& a, const Term& b) {
  if (a.atoms.size() != b.atoms.size()) return a.atoms.size() > b.atoms.size();
  return std::ranges::lexicographical_compare(a.atoms, b.atoms, {}, &Atom::id, &Atom::id);
}

/// Gives false on overflow.
bool collect_like_terms(Terms& terms) {
  std::ranges::sort(terms, comes_first);
  for (size_t index = 1; index < terms.size(); ++index) {
    if (terms[index - 1].atoms != terms[index].atoms) continue;
    int64_t& total = terms[index].coefficient;
    if (__builtin_add_overflow(std::exchange(terms[index - 1].coefficient, 0), total, &total)) return false;
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  return true;
}

uint64_t hash_of_terms(const Terms& terms) {
  Hasher hasher;
  for (const Term& term : terms) {
    hasher.add(term.coefficient);
    for (const Atom* atom : term.atoms) hasher.add(atom->id);
  }
  return hasher.digest();
}

Atom* lone_atom(const Terms& terms) {
  const bool is_atom = terms.size() == 1 && terms.front().coefficient == 1 && terms.front().atoms.size() == 1;
  return is_atom ? terms.front().atoms.front() : nullptr;
}

}  // namespace

Dim DimPool::add_atom(Atom atom) {
  atom.id = static_cast<uint32_t>(atoms_.size());
  Atom& added = atoms_.emplace_back(std::move(atom));
  Terms terms(1, {1, {&added}});
  const uint64_t hash = hash_of_terms(terms);
  return added.alone = Dim(polynomials_.emplace_back(this, std::move(terms), hash));
}

Dim DimPool::unknown(Atom::Kind kind, std::string name) {
  return add_atom({.kind = kind,
                   .name = std::move(name),
                   .of_inputs = kind == Atom::Kind::InputDimension,
                   .range = kind == Atom::Kind::Element ? DimRange() : DimRange{0, kMaxDimension}});
}

std::optional<Dim> DimPool::compound(Atom::Kind kind, Dim left, Dim right) {
  if (const auto known = compounds_.find({kind, left, right}); known != compounds_.end())
    return resolved(known->second);
  const int depth = 1 + std::max(depth_of(left), depth_of(right));
  if (depth > kMaxAtomDepth) return std::nullopt;
  const bool of_inputs = depends_only_on_inputs(left) && depends_only_on_inputs(right);
  const Dim dim = add_atom({.kind = kind, .left = left, .right = right, .depth = depth, .of_inputs = of_inputs});
  compounds_.try_emplace({kind, left, right}, dim);
  return dim;
}

std::optional<Dim> DimPool::sum(Terms terms) {
  if (!collect_like_terms(terms) || terms.size() > kMaxTerms) return std::nullopt;
  if (terms.empty()) return 0;
  if (terms.front().atoms.empty()) return terms.front().coefficient;
  if (terms.front().atoms.size() > kMaxDegree) return std::nullopt;
  if (const Atom* atom = lone_atom(terms)) return atom->alone;

  const uint64_t hash = hash_of_terms(terms);
  if (const auto known = by_terms_.find({&terms, hash}); known != by_terms_.end()) return Dim(*known->second);
  const Polynomial& added = polynomials_.emplace_back(this, std::move(terms), hash);
  by_terms_.try_emplace({&added.terms, added.hash}, &added);
  return Dim(added);
}

std::optional<Dim> DimPool::remembered(Operation operation, Dim a, Dim b) {
  Computation& slot = recent_[boost::hash_value(std::tuple(a, b, operation)) % recent_.size()];
  if (slot.operation != operation || slot.a != a || slot.b != b) slot = {operation, a, b, operation(a, b)};
  return slot.result;
}

Terms terms_of(Dim dim) {
  if (const auto number = dim.number()) return *number == 0 ? Terms() : Terms{{*number, {}}};
  return dim.expression()->terms;
}

Atom* atom_of(Dim dim) { return dim.is_number() ? nullptr : lone_atom(dim.expression()->terms); }

Dim resolved(Dim dim) {
  while (atom_of(dim) && atom_of(dim)->proven_equal) dim = *atom_of(dim)->proven_equal;
  return dim;
}

bool depends_only_on_inputs(Dim dim) {
  return dim.is_number() || std::ranges::all_of(dim.expression()->terms, [](const Term& term) {
           return std::ranges::all_of(term.atoms, &Atom::of_inputs);
         });
}

}  // namespace onnxmill
