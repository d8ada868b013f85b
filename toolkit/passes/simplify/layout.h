#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/dim.h"
#include "ir/tensor.h"

namespace onnxmill::passes {

/// Follows the elements of a tensor through any mix of reshapes and transposes.
///
/// Axes are cut into factors, finely enough that each reshape merely regroups them. The whole run is then a
/// permutation of the factors, which one Transpose between two reshapes can do.
class Layout {
 public:
  /// Its factors, outermost first, as indices into a table of their sizes. An axis of size 1 has none.
  using Axis = absl::InlinedVector<size_t, 6>;

  /// Reshape to `before` and transpose to `after`; a last reshape gives the result.
  struct Route {
    Dims before;
    Ints perm;
    Dims after;
  };

  explicit Layout(const Dims& shape);

  /// Gives false if the new axes cut across the factors, as [2, 3] to [3, 2] does. The layout is then of no more use.
  bool reshape(const Dims& shape);
  /// `perm` must be a permutation of the present axes.
  void transpose(const Ints& perm);

  /// Whether the elements are back in their first order, so that a reshape is all it takes.
  bool keeps_order() const;
  /// Ways from the first shape to the present one, the more usual first.
  std::vector<Route> routes() const;

 private:
  using Axes = std::vector<Axis>;

  size_t cut(size_t factor, Dim outer, Dim inner);
  Axes longest_common_runs() const;
  std::optional<Route> route_over(const Axes& axes) const;

  Dims sizes_;
  Axes source_;
  Axes result_;
};

}  // namespace onnxmill::passes
