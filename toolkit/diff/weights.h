// Which weight of one model is which of the other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/model.h"

namespace onnxmill::diff {

/// Something for each of the two models; indexed by `kA` and `kB`.
template <class T>
using Both = std::array<T, 2>;
inline constexpr size_t kA = 0;
inline constexpr size_t kB = 1;

/// An initializer, or what a Constant node gives. A sparse initializer makes two: its values and its indices.
struct Weight {
  const Value* value;
  std::string name;
  Tensor tensor;
  /// Equal for a weight of A and one of B if their tensors are identical, and otherwise only if hashes collide.
  uint64_t contents = 0;
  Weight* partner = nullptr;
};

class WeightMatching {
 public:
  /// Pairs the weights whose contents leave no doubt.
  explicit WeightMatching(Both<const Model*> models);

  const std::vector<Weight>& of(size_t side) const { return weights_[side]; }
  /// Null unless the value is a weight.
  const Weight* find(size_t side, const Value* value) const { return value ? by_value_[side][value->id()] : nullptr; }

  /// Does nothing unless both values are weights without a partner.
  void pair(const Value* a, const Value* b);
  /// Pairs what is left: by contents, by name, and by names such as "w" and "w_quantized".
  void pair_the_rest();

 private:
  void identify_contents();
  template <class Key>
  void pair_by(const Key& key_of);

  Both<std::vector<Weight>> weights_;
  Both<std::vector<Weight*>> by_value_;
};

}  // namespace onnxmill::diff
