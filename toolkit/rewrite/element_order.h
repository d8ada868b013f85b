#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/dim.h"
#include "ir/tensor.h"

namespace onnxmill {

/// Follows the elements of a tensor through any mix of reshapes and transposes.
///
/// Axes are cut into factors, finely enough that each reshape merely regroups them. The whole run is then a
/// permutation of the factors, which one Transpose between two reshapes can do.
class ElementOrder {
 public:
  /// Its factors, outermost first, as indices for `factor`. An axis of size 1 has none.
  using Axis = absl::InlinedVector<size_t, 6>;

  /// `size` positions, `step` apart, along an axis of the first shape.
  struct Factor {
    int64_t source_axis;
    Dim size;
    Dim step = 1;
  };

  /// Reshape to `before` and transpose to `after`; a last reshape gives the result.
  struct Route {
    Dims before;
    Ints perm;
    Dims after;
  };

  explicit ElementOrder(const Dims& shape);

  /// Gives false if the new axes cut across the factors, as after a Transpose [2, 3] to [3, 2] does. The object
  /// is then of no more use.
  bool reshape(const Dims& shape);
  /// `perm` must be a permutation of the present axes.
  void transpose(const Ints& perm);
  /// Keeps `size` positions of a present axis, from `offset` on. Gives false unless that axis is one factor of the
  /// first shape's last axis. Afterwards there are no routes.
  bool narrow(int64_t axis, int64_t offset, int64_t size);

  const std::vector<Axis>& axes() const { return result_; }
  const Factor& factor(size_t index) const { return factors_[index]; }
  /// How far `narrow` has moved along the last axis of the first shape.
  int64_t start() const { return start_; }
  /// Whether the elements are back in their first order, so that a reshape is all it takes.
  bool keeps_order() const;
  /// Ways from the first shape to the present one, the more usual first.
  std::vector<Route> routes() const;

 private:
  using Axes = std::vector<Axis>;

  std::optional<size_t> cut(size_t factor, Dim outer, Dim inner);
  Axis joined_factors();
  Axes longest_common_runs() const;
  std::optional<Route> route_over(const Axes& axes) const;

  std::vector<Factor> factors_;
  int64_t start_ = 0;
  Axes source_;
  Axes result_;
};

}  // namespace onnxmill
