#include "eval/datum.h"

#include <utility>

namespace onnxmill::eval {

// Out of line, as every kernel would otherwise compile its own copies.
Datum::Datum() = default;
Datum::Datum(Tensor contents) : tensor(std::move(contents)) {}
Datum::Datum(Sequence contents) : sequence(std::make_shared<const Sequence>(std::move(contents))) {}
Datum::Datum(const Datum&) = default;
Datum::Datum(Datum&&) noexcept = default;
Datum& Datum::operator=(const Datum&) = default;
Datum& Datum::operator=(Datum&&) noexcept = default;
Datum::~Datum() = default;

}  // namespace onnxmill::eval
