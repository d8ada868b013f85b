#pragma once

#include <vector>

#include "ir/model.h"

namespace onnxmill {

/// The values in which the last bit can matter. `n / 44100 * 16000` may be a whole number where `n * 0.3628` is just
/// above one, so ahead of a Ceil a change in rounding is a change in the result.
///
/// They are the operands of a rounding, a Cast to integers, a comparison, a quantization or a size, and what reaches
/// those through elementwise steps, copies and reductions, also across subgraphs and calls. It describes the model as
/// it was at construction.
class RoundingSensitivity {
 public:
  explicit RoundingSensitivity(const Model& model);

  bool contains(const Value& value) const { return value.id() < marked_.size() && marked_[value.id()]; }

 private:
  std::vector<bool> marked_;
};

}  // namespace onnxmill
