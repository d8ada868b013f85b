#include "target/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "target/target_file.h"

namespace onnxmill {
namespace {

uint64_t bits_of(std::span<const ElementType> types) {
  uint64_t bits = 0;
  for (const ElementType type : types) bits |= uint64_t{1} << static_cast<uint32_t>(type);
  return bits;
}

}  // namespace

void TypeSet::keep_only(std::span<const ElementType> types) { missing_ = ~bits_of(types); }

void TypeSet::remove(std::span<const ElementType> types) { missing_ |= bits_of(types); }

bool TypeSet::contains(ElementType type) const {
  return !element_type_from(std::to_underlying(type)) || (missing_ & bits_of({&type, 1})) == 0;
}

std::span<const OperatorForm> Target::forms_of(std::string_view type, std::string_view domain) const {
  static const OperatorForm kWhole;
  const auto found =
      is_default_domain(domain) ? operators.find(type) : operators.find(fmt::format("{}::{}", domain, type));
  if (found != operators.end()) return found->second;
  const bool is_implied =
      has_unlisted_standard_operators && is_default_domain(domain) && onnxmill::has(op_named(type), Trait::Standard);
  return {&kWhole, is_implied ? 1U : 0U};
}

bool Target::runs(Op op, int opset, ElementType type) const {
  return types.contains(type) &&
         std::ranges::any_of(forms_of(name_of(op), domain_of(op)),
                             [&](const OperatorForm& form) { return form.covers(opset) && form.types.contains(type); });
}

const Target& portable_target() {
  static const Target target = read_target("portable");
  return target;
}

}  // namespace onnxmill
