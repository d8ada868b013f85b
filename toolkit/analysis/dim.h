#pragma once

#include <boost/container_hash/hash.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace onnxmill {

struct Polynomial;

/// An integer that is a number or a canonical expression over unknowns: a dimension, or an element of a shape tensor.
///
/// `a == b` means proven equal for every input that the model accepts. `a != b` means only that there is no such
/// proof; `proven_different` is the other question. Each unknown dimension is an unknown of its own.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t number) : number_(number) {}  // NOLINT(google-explicit-constructor): numbers are dimensions.
  explicit Dim(const Polynomial& expression) : expression_(&expression) {}

  bool is_number() const { return !expression_; }
  std::optional<int64_t> number() const { return expression_ ? std::nullopt : std::optional(number_); }
  /// Null for a number.
  const Polynomial* expression() const { return expression_; }

  bool operator==(const Dim&) const = default;
  /// For hash tables, whose order then differs from run to run.
  friend size_t hash_value(Dim dim) { return boost::hash_value(std::pair(dim.number_, dim.expression_)); }

 private:
  int64_t number_ = 0;
  const Polynomial* expression_ = nullptr;
};

using Dims = std::vector<Dim>;

/// Arithmetic is exact. It gives nothing if a coefficient overflows or the expression grows unwieldy.
std::optional<Dim> add(Dim a, Dim b);
std::optional<Dim> subtract(Dim a, Dim b);
std::optional<Dim> multiply(Dim a, Dim b);
std::optional<Dim> product(std::span<const Dim> factors);
/// The `q` with `q * b == a` as expressions, if there is one.
std::optional<Dim> divide_exactly(Dim a, Dim b);
/// Rounds down. Gives nothing unless `b` is proven positive.
std::optional<Dim> divide_floor(Dim a, Dim b);
std::optional<Dim> minimum(Dim a, Dim b);
std::optional<Dim> maximum(Dim a, Dim b);
/// The size that two dimensions broadcast to; nothing if they cannot.
std::optional<Dim> broadcast(Dim a, Dim b);

/// Whether `a <= b` for every accepted input.
bool proven_at_most(Dim a, Dim b);
bool proven_less(Dim a, Dim b);
bool proven_different(Dim a, Dim b);
inline bool proven_positive(Dim a) { return proven_less(0, a); }

/// The numbers, if all are.
std::optional<std::vector<int64_t>> numbers_of(std::span<const Dim> dims);
/// The same on every run.
uint64_t hash_of(Dim dim);
/// Such as "4*batch + 1".
std::string to_string(Dim dim);

}  // namespace onnxmill
