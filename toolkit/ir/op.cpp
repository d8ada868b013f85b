#include "ir/op.h"

#include <algorithm>
#include <array>

namespace onnxmill {
namespace {

constexpr std::array<std::string_view, kOpCount> kNames = {
    "",
#define ONNXMILL_OP(name) #name,
#include "ir/ops.def"
#undef ONNXMILL_OP
};
static_assert(std::ranges::is_sorted(kNames));

constexpr size_t kBuckets = 1024;

constexpr size_t bucket_of(std::string_view name) {
  if (name.empty()) return 0;
  const auto letter = [&](size_t index) { return static_cast<uint8_t>(name[index]); };
  return ((((letter(0) * 31 + letter(name.size() / 2)) * 31 + letter(name.size() - 1)) * 31) + name.size()) % kBuckets;
}

/// A hash table with linear probing, in which `Op::Unknown` marks a free place.
constexpr auto kOpsByName = [] {
  std::array<Op, kBuckets> table{};
  for (size_t op = 1; op < kOpCount; ++op) {
    size_t bucket = bucket_of(kNames[op]);
    while (table[bucket] != Op::Unknown) bucket = (bucket + 1) % kBuckets;
    table[bucket] = static_cast<Op>(op);
  }
  return table;
}();

}  // namespace

std::string_view name_of(Op op) { return kNames[static_cast<size_t>(op)]; }

Op op_named(std::string_view name) {
  size_t bucket = bucket_of(name);
  while (kOpsByName[bucket] != Op::Unknown && name_of(kOpsByName[bucket]) != name) bucket = (bucket + 1) % kBuckets;
  return kOpsByName[bucket];
}

}  // namespace onnxmill
