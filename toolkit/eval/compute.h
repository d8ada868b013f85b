// Results that are computed only when they are read. That must not fail, so a kernel checks its operands first.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "eval/call.h"
#include "eval/dims.h"
#include "ir/small_float.h"

namespace onnxmill::eval {

/// `Tensor::recipe` with the checks that all kernels need. `fill` is not run for an empty result.
Tensor defer(const Call& call, ElementType type, Ints dims, std::span<const Tensor> operands, Tensor::Fill fill);
/// Likewise `Tensor::piecewise`.
Tensor defer_pieces(const Call& call, ElementType type, Ints dims, std::span<const Tensor> operands, Tensor::Open open,
                    uint64_t piece_size = Tensor::kPieceBytes);

/// Real numbers in another type, with no check that they fit.
Tensor converted(const Call& call, const Tensor& tensor, ElementType type, Narrowing narrowing = {});

template <class T>
using Arrays = std::vector<std::vector<T>>;
/// Gets the operands' elements, and a result that is all zeros and not empty.
template <class T>
using Formula = std::function<void(const Arrays<T>&, std::span<T>)>;

/// A result that is worked out in `T` and then rounded or wrapped to `type`. `T` is double, or uint64_t for integers
/// of either sign. `steps` is the work for each element of the result.
template <class T = double>
Tensor compute(const Call& call, ElementType type, Ints dims, std::vector<Tensor> operands, double steps,
               Formula<std::type_identity_t<T>> formula);

/// Reads the tensor now, perhaps on several threads. `T` is double, int64_t or uint64_t.
template <class T>
bool any_element(const Call& call, const Tensor& tensor, const std::function<bool(T)>& test);
bool has_nan(const Call& call, const Tensor& tensor);
bool all_finite(const Call& call, const Tensor& tensor);
/// Whether a double holds each element exactly.
bool fits_double(const Call& call, const Tensor& tensor);

/// An integer for each element, which compares as the element does. Takes real numbers other than NaN, and strings.
Ints order_keys(const Call& call, const Tensor& tensor);

/// The ends of an integer or bool type, as far as an int64 reaches.
int64_t lowest_of(ElementType type);
int64_t highest_of(ElementType type);

/// Calls `function<T>()` with the one of double, int64_t and uint64_t that holds every element of `type` exactly.
template <class Function>
auto with_widest(ElementType type, const Function& function) {
  if (is_floating(type)) return function.template operator()<double>();
  if (type == ElementType::UInt64) return function.template operator()<uint64_t>();
  return function.template operator()<int64_t>();
}

}  // namespace onnxmill::eval
