#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>

#include "analysis/dim.h"
#include "ir/tensor.h"
#include "ir/type.h"

namespace onnxmill {

/// What is proven about a value, for every input that the model accepts.
struct Fact {
  /// Contents are followed for tensors of up to this many elements.
  static constexpr int64_t kMaxContents = 32;

  ElementType element = ElementType::Undefined;  ///< Undefined if unknown, and for what is not a tensor.
  std::optional<Dims> shape;                     ///< Absent if the rank is unknown.
  std::optional<Dims> contents;                  ///< The elements of a short int64, int32 or bool tensor.
  std::shared_ptr<const Type> container;         ///< The type of a sequence, map or optional.

  std::optional<int64_t> rank() const { return shape ? std::optional(std::ssize(*shape)) : std::nullopt; }
  /// A negative axis counts from the end. Empty if the rank is unknown or has no such axis.
  std::optional<Dim> dim(int64_t axis) const;
  /// The same, if it is a number.
  std::optional<int64_t> size(int64_t axis) const { return dim(axis).and_then(&Dim::number); }
  /// The shape, if it is fully known.
  std::optional<Ints> static_shape() const { return shape ? numbers_of(*shape) : std::nullopt; }
  /// Whether the shape is proven to fit, with `kAnyDim` as a wildcard: `matches({kAnyDim, 1, 1})`.
  bool matches(std::initializer_list<std::optional<Dim>> pattern) const;
};

inline constexpr std::nullopt_t kAnyDim = std::nullopt;

/// Whether both shapes are proven to be the same.
bool same_shape(const Fact& a, const Fact& b);
/// Whether broadcasting `operand` against `target` is proven to leave the shape of `target`, rank included.
bool broadcasts_into(const Fact& operand, const Fact& target);

/// The fact as a declared type. Dimensions that are neither numbers nor named by the model's inputs are left unknown.
Type to_type(const Fact& fact);

/// `axis` counted from the front; empty if it is out of range.
std::optional<int64_t> normalize_axis(int64_t axis, int64_t rank);
/// The same for each, in the given order; empty if one is out of range or two are the same.
std::optional<Ints> normalize_axes(Ints axes, int64_t rank);

/// A constant target, with 0 and -1, that makes a Reshape without `allowzero` turn `input` into the shape `result`
/// for every accepted input, empty ones too. Nothing if there is none.
std::optional<Ints> constant_reshape_target(const Fact& input, const Dims& result);

}  // namespace onnxmill
