#include "ir/op.h"

#include <array>
#include <initializer_list>

namespace onnxmill {
namespace {

constexpr Trait with_implied(std::initializer_list<Trait> listed) {
  using enum Trait;
  Trait traits = None;
  for (const Trait trait : listed) traits = traits | trait;
  const auto holds = [&](Trait trait) { return (traits | trait) == traits; };
  if (!holds(Random)) traits = traits | Pure;
  if (holds(Normalizes) || (holds(Elementwise) && !holds(Broadcasts))) traits = traits | KeepsShape;
  if (holds(Broadcasts)) traits = traits | Elementwise;
  if (holds(Reshapes)) traits = traits | Rearranges;
  if (holds(Rearranges)) traits = traits | Selects;
  if (holds(Selects)) traits = traits | MovesData;
  return traits;
}

constexpr auto kOpTable = [] {
  using enum Trait;
  return std::array<OpInfo, kOpCount>{{
      {},
#define ONNXMILL_OP(name, ...) {"", #name, with_implied({Standard, __VA_ARGS__})},
#define ONNXMILL_FOREIGN_OP(prefix, domain, name, ...) {domain, #name, with_implied({__VA_ARGS__})},
#include "ir/ops.def"
#undef ONNXMILL_OP
#undef ONNXMILL_FOREIGN_OP
  }};
}();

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
    size_t bucket = bucket_of(kOpTable[op].name);
    while (table[bucket] != Op::Unknown) bucket = (bucket + 1) % kBuckets;
    table[bucket] = static_cast<Op>(op);
  }
  return table;
}();

}  // namespace

const OpInfo* const kOpInfos = kOpTable.data();

std::vector<Op> operators_with(Trait trait, std::vector<Op> others) {
  for (size_t number = 0; number < kOpCount; ++number) {
    if (const auto op = static_cast<Op>(number); has(op, trait)) others.push_back(op);
  }
  return others;
}

Op op_named(std::string_view name, std::string_view domain) {
  if (is_default_domain(domain)) domain = {};
  for (size_t bucket = bucket_of(name);; bucket = (bucket + 1) % kBuckets) {
    const Op op = kOpsByName[bucket];
    if (op == Op::Unknown || (name_of(op) == name && domain_of(op) == domain)) return op;
  }
}

}  // namespace onnxmill
