#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/op.h"

namespace onnxmill {

/// The nodes that rewrites have erased from a model, in sets, so that a node can say whose work it does. A set never
/// changes, and is made of older ones, so adding to one or joining two takes constant time.
class Ancestry {
 public:
  /// An index into `entries`.
  using Set = uint32_t;
  static constexpr Set kNone = 0;

  /// The union of two sets and, unless `op` is End, one node.
  struct Entry {
    std::string name;
    Op op = Op::End;
    Set first = kNone;
    Set second = kNone;
  };

  Set add(Entry entry) {
    entries_.push_back(std::move(entry));
    return static_cast<Set>(entries_.size() - 1);
  }
  Set join(Set a, Set b) { return a == kNone || b == kNone || a == b ? a | b : add({.first = a, .second = b}); }

  std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> entries_{1};
};

}  // namespace onnxmill
