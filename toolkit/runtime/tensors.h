// Between the tensors of the IR and the data that the worker takes and gives.
#pragma once

#include <string>

#include "ir/tensor.h"
#include "runtime/datum.h"

namespace onnxmill::runtime {

Datum to_datum(const Tensor& tensor);
/// `datum` must be a tensor.
Tensor to_tensor(const Datum& datum);

/// A tensor of numbers as another type of number, in which the largest float of one type becomes that of the other, as
/// a mask needs. Anything else comes back as it is.
Datum converted(Datum datum, ElementType type);

/// "float[2,3]", "a sequence of 4".
std::string describe(const Datum& datum);
/// "ids int64[2,5], mask int64[2,5]", cut short if there are many.
std::string describe(const Data& inputs);

}  // namespace onnxmill::runtime
