#include "support/hash.h"

#define XXH_INLINE_ALL  // Most inputs are a few bytes, for which the call into a library costs the most.
#include <xxhash.h>

namespace onnxmill {

Hasher& Hasher::add(std::span<const std::byte> bytes) {
  state_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), state_);
  return *this;
}

}  // namespace onnxmill
