#include "support/hash.h"

#include <xxhash.h>

namespace onnxmill {

Hasher& Hasher::add(std::span<const std::byte> bytes) {
  state_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), state_);
  return *this;
}

}  // namespace onnxmill
