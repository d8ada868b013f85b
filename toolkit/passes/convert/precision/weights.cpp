#include "passes/convert/precision/weights.h"

#include <algorithm>
#include <bit>

#include "ir/conversion.h"

namespace onnxmill::precision {
namespace {

constexpr uint32_t kMagnitude = 0x7FFFFFFF;
constexpr uint32_t kInfinity = 0x7F800000;

// The least float, as bits, that rounds to infinity.
uint32_t first_overflow(ElementType type) {
  return type == ElementType::Float16 ? std::bit_cast<uint32_t>(65520.0F) : 0x7F7F8000;
}

bool is_overflow(uint32_t bits, uint32_t first) { return (bits & kMagnitude) - first < kInfinity - first; }

// The magnitudes of a floating-point format are in the order of their bits, so 1 is a step to the neighbour.
void keep_in_range(const Elements<uint32_t>& source, ElementType type, uint16_t* target, bool clamp) {
  const uint32_t first = first_overflow(type);
  for (size_t i = 0; clamp && i < source.size(); ++i) target[i] -= is_overflow(source[i], first) ? 1 : 0;
  if (source.size() == 1 && (source[0] & kMagnitude) != 0 && (*target & 0x7FFFU) == 0) ++*target;
}

}  // namespace

bool overflows(const Tensor& tensor, ElementType type) {
  if (tensor.type() != ElementType::Float32) return false;
  const uint32_t first = first_overflow(type);
  const auto elements = tensor.elements<uint32_t>();
  // Blocks of a fixed length without an early exit are what the compiler vectorizes.
  constexpr size_t kBlock = 64;
  uint32_t found = 0;
  const uint32_t* next = elements.begin();
  for (size_t blocks = elements.size() / kBlock; blocks > 0; --blocks, next += kBlock) {
    for (size_t i = 0; i < kBlock; ++i) found |= is_overflow(next[i], first) ? 1 : 0;
  }
  return found != 0 || std::any_of(next, elements.end(), [&](uint32_t bits) { return is_overflow(bits, first); });
}

Tensor converted(const Tensor& tensor, ElementType type, bool clamp) {
  const Tensor result = Tensor::recipe(type, tensor.dims(), {&tensor, 1}, [=](std::span<std::byte> target) {
    const auto source = tensor.bytes();
    convert_elements(tensor.type(), source.data(), type, target.data(), static_cast<size_t>(tensor.count()));
    if (tensor.type() != ElementType::Float32) return;
    keep_in_range(source.reinterpreted<uint32_t>(), type, reinterpret_cast<uint16_t*>(target.data()), clamp);
  });
  TensorNotes notes = tensor.notes();
  notes.in_typed_field = false;
  return result.with_notes(std::move(notes));
}

}  // namespace onnxmill::precision
