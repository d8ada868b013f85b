#include "runtime/tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "ir/conversion.h"
#include "ir/numbers.h"

namespace onnxmill::runtime {

Datum to_datum(const Tensor& tensor) {
  const Elements<std::byte> bytes = tensor.bytes();
  return {.kind = Datum::Kind::Tensor,
          .element = tensor.type(),
          .dims = tensor.dims(),
          .bytes = {bytes.begin(), bytes.end()},
          .strings = {tensor.strings().begin(), tensor.strings().end()}};
}

Tensor to_tensor(const Datum& datum) {
  if (datum.element == ElementType::String) return Tensor::from_strings(datum.dims, datum.strings);
  return Tensor::from_bytes(datum.element, datum.dims, datum.bytes);
}

Datum converted(Datum datum, ElementType type) {
  if (datum.kind != Datum::Kind::Tensor || datum.element == type || !is_real_number(type)) return datum;
  auto numbers = to_doubles(to_tensor(datum));
  if (!numbers) return datum;
  const auto from = number_format(datum.element);
  const auto to = number_format(type);
  if (is_floating(datum.element) && is_floating(type) && from && to && to->largest < from->largest) {
    for (double& number : *numbers) {
      if (std::abs(number) == from->largest) number = std::copysign(to->largest, number);
    }
  }
  return to_datum(tensor_of_doubles(type, datum.dims, *numbers));
}

std::string describe(const Datum& datum) {
  switch (datum.kind) {
    case Datum::Kind::Tensor: return fmt::format("{}[{}]", name_of(datum.element), fmt::join(datum.dims, ","));
    case Datum::Kind::Sequence: return fmt::format("a sequence of {}", datum.items.size());
    case Datum::Kind::Map: return "a map";
    case Datum::Kind::Absent: break;
  }
  return "absent";
}

std::string describe(const Data& inputs) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> parts;
  for (const auto& [name, datum] : inputs) {
    if (parts.size() < kMostShown) parts.push_back(fmt::format("{} {}", name, describe(datum)));
  }
  if (inputs.size() > kMostShown) parts.push_back(fmt::format("{} more", inputs.size() - kMostShown));
  return parts.empty() ? "no inputs" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace onnxmill::runtime
