#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/tensor.h"

namespace onnxmill::eval {

using Sequence = std::vector<Tensor>;

/// What a value holds: a tensor or a sequence, either of them in an optional, or nothing. Cheap to copy.
struct Datum {
  Datum();
  Datum(Tensor contents);  // NOLINT(google-explicit-constructor): kernels return `{tensor}`.
  explicit Datum(Sequence contents);
  Datum(const Datum&);
  Datum(Datum&&) noexcept;
  Datum& operator=(const Datum&);
  Datum& operator=(Datum&&) noexcept;
  ~Datum();

  bool has_contents() const { return tensor || sequence; }
  /// False for an omitted operand, and for a result that was not computed.
  bool is_present() const { return has_contents() || is_optional; }
  bool is_tensor() const { return tensor && !is_optional; }

  std::optional<Tensor> tensor;
  std::shared_ptr<const Sequence> sequence;
  bool is_optional = false;
};

using Data = std::vector<Datum>;

}  // namespace onnxmill::eval
