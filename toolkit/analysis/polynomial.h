// What a symbolic Dim is made of. For analysis/ only.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/dim.h"

namespace onnxmill {

/// Inclusive bounds. The extremes of int64 stand for infinity.
struct DimRange {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();
};

/// No tensor is longer than this along any axis.
inline constexpr int64_t kMaxDimension = int64_t{1} << 55;

/// A quantity that arithmetic cannot take apart.
struct Atom {
  enum class Kind : uint8_t {
    InputDimension,  ///< Of an input of the model.
    InnerDimension,  ///< Of a value whose shape could not be worked out.
    Element,         ///< Of an integer tensor whose contents could not be worked out.
    Floor,           ///< floor(left / right)
    Minimum,
    Maximum,
    Broadcast,
  };

  Kind kind;
  Dim left;
  Dim right;
  std::string name;  ///< The model's name for an input dimension, if it has one.
  uint32_t id = 0;
  int depth = 0;  ///< How deep atoms are nested in it.
  bool of_inputs = false;
  DimRange range;                   ///< Narrows as the analysis learns which inputs the model accepts.
  std::optional<Dim> proven_equal;  ///< What to use in its place.
  Dims absorbed;                    ///< Each is proven to be 1 or the same as this atom.
  Dim alone;                        ///< The polynomial that is this atom and nothing else.

  bool has_operands() const { return kind >= Kind::Floor; }
};

struct Term {
  int64_t coefficient;
  std::vector<Atom*> atoms;  ///< Factors, ordered by id. None in the constant term.

  bool operator==(const Term&) const = default;
};

using Terms = std::vector<Term>;

class DimPool;

/// A sum of terms in a fixed order. Equal polynomials are one object, so that comparing them is comparing pointers.
struct Polynomial {
  DimPool* pool;
  Terms terms;
  uint64_t hash;
  mutable bool assumed_positive = false;
  mutable uint32_t range_revision = 0;  ///< `range` holds while this is the revision of the pool.
  mutable DimRange range;
};

/// Owns the atoms and polynomials of one model.
class DimPool {
 public:
  /// A new unknown, equal to no other.
  Dim unknown(Atom::Kind kind, std::string name = {});
  /// The one atom with these operands; nothing if they are nested too deeply.
  std::optional<Dim> compound(Atom::Kind kind, Dim left, Dim right);
  /// Sorts and collects the terms; nothing on overflow, or if there are too many.
  std::optional<Dim> sum(Terms terms);

  /// Its result must not depend on the ranges of atoms, which change.
  using Operation = std::optional<Dim> (*)(Dim, Dim);
  /// `operation(a, b)`, which the layers of a model ask for again and again.
  std::optional<Dim> remembered(Operation operation, Dim a, Dim b);

  /// Rises whenever the range of an atom or a polynomial narrows.
  uint32_t revision = 1;

 private:
  /// A polynomial's terms, with their hash at hand so that a growing table need not visit them.
  struct Key {
    const Terms* terms;
    uint64_t hash;

    bool operator==(const Key& other) const { return hash == other.hash && *terms == *other.terms; }
    friend size_t hash_value(const Key& key) { return key.hash; }
  };

  struct Computation {
    Operation operation = nullptr;
    Dim a;
    Dim b;
    std::optional<Dim> result;
  };

  Dim add_atom(Atom atom);

  std::array<Computation, 256> recent_;  ///< By a hash of the operands.
  std::deque<Atom> atoms_;
  std::deque<Polynomial> polynomials_;
  boost::unordered_flat_map<Key, const Polynomial*> by_terms_;  ///< All but lone atoms, which are most.
  boost::unordered_flat_map<std::tuple<Atom::Kind, Dim, Dim>, Dim> compounds_;
};

/// A number is one constant term, and zero is none.
Terms terms_of(Dim dim);
/// The atom that `dim` is, or null if it is anything else.
Atom* atom_of(Dim dim);

/// Whether broadcasting `whole` with `part` can only give `whole`.
bool absorbs(Dim whole, Dim part);

/// Records that the model accepts no input for which `dim`, which is never negative, is zero.
/// Gives true if that was not known.
bool assume_positive(Dim dim);
/// Records that the model accepts no input for which the two differ. Gives true if that tells the size of an input's
/// axis, a broadcast or a quotient, which `resolved` then gives.
bool assume_equal(Dim a, Dim b);
Dim resolved(Dim dim);
/// Whether it is determined by the shapes of the model's inputs alone.
bool depends_only_on_inputs(Dim dim);

}  // namespace onnxmill
