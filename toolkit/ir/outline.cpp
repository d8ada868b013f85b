#include "ir/outline.h"

namespace onnxmill {
namespace {

template <class T>
void prefetch_whole(const T* object) {
  constexpr size_t kCacheLine = 64;
  for (size_t offset = 0; object && offset < sizeof(T); offset += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(object) + offset);
  }
}

}  // namespace

void Outline::Lookahead::prefetch(const Node& node) {
  prefetch_whole(&node);
  if (const Node* arrived = std::exchange(nodes[count++ % nodes.size()], &node)) {
    for (const Value* value : {arrived->output(), arrived->input(0), arrived->input(1)}) prefetch_whole(value);
  }
  ++lead;
}

}  // namespace onnxmill
