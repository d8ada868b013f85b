#include "support/hash.h"

#define XXH_INLINE_ALL  // Most inputs are a few bytes, for which the call into a library costs the most.
#include <xxhash.h>

namespace onnxmill {

Hasher& Hasher::add(std::span<const std::byte> bytes) {
  state_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), state_);
  return *this;
}

size_t TextHash::operator()(std::string_view text) const {
  static constexpr char kPlacedAtRandom = 0;
  return XXH3_64bits_withSeed(text.data(), text.size(), reinterpret_cast<uintptr_t>(&kPlacedAtRandom));
}

}  // namespace onnxmill
