// Broadcast elementwise results. Operands are broadcast and converted a cache-sized chunk at a time, so that an
// operator is one loop over contiguous arrays of one type, whatever the shapes and types of its operands.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "eval/call.h"
#include "ir/small_float.h"

namespace onnxmill::eval {

struct ChunkLoop {
  ElementType operand_type;
  ElementType result_type;
  /// Gets `count` elements of each operand. The result overlaps none of them.
  std::function<void(std::span<const void* const> operands, void* result, size_t count)> run;
};

/// Runs `loop` over the broadcast operands, and converts what it gives to `type`.
Tensor map_chunks(const Call& call, ElementType type, std::vector<Tensor> operands, ChunkLoop loop,
                  Narrowing narrowing = {});

/// `map_as<float>(call, type, [](float a, float b) { return a * b; }, x, y)`: the function sees elements as `T`.
template <class T, class Function, class... Operands>
Tensor map_as(const Call& call, ElementType type, Function function, const Operands&... operands) {
  using Result = decltype(function((static_cast<void>(operands), T{})...));
  const auto run = [function](std::span<const void* const> in, void* out, size_t count) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      [&](Result* __restrict result, const auto* __restrict... arrays) {
        for (size_t i = 0; i < count; ++i) result[i] = function(arrays[i]...);
      }(static_cast<Result*>(out), static_cast<const T*>(in[kIndex])...);
    }(std::index_sequence_for<Operands...>());
  };
  return map_chunks(call, type, {operands...}, {element_type_of<T>(), element_type_of<Result>(), run});
}

/// The two operands of a binary operator, the second reshaped so that it broadcasts as it did before opset 7.
std::pair<Tensor, Tensor> binary_operands(const Call& call);

/// `values` with trailing ones, so that it lines up with `axis` of a tensor of rank `rank`.
Tensor aligned_to_axis(const Tensor& values, int64_t axis, int64_t rank);

}  // namespace onnxmill::eval
