#include "schema/hazards.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <set>

#include "schema/attributes.h"
#include "schema/signature.h"

namespace onnxmill::schema {
namespace {

/// The product of two such numbers does not overflow, and one fits the `int` that libonnx often narrows it to.
constexpr int64_t kLargestSafeAttribute = int64_t{1} << 24;
constexpr int64_t kLongestSafeList = 1024;

bool is_in_safe_range(const Attribute& attribute) {
  constexpr auto kDivisors = std::to_array<std::string_view>({"blocksize", "kv_num_heads", "q_num_heads", "strides"});
  constexpr auto kUnbounded = std::to_array<std::string_view>({"ends", "ignore_index", "seed", "starts"});
  if (std::ranges::contains(kUnbounded, attribute.name) || attribute.name.contains("int64")) return true;
  int64_t least = std::ranges::contains(kDivisors, attribute.name) ? 1 : -kLargestSafeAttribute;
  if (attribute.name == "batch_dims") least = 0;
  const auto is_safe = [&](int64_t number) { return number >= least && number <= kLargestSafeAttribute; };
  if (const auto* number = attribute.get<int64_t>()) return is_safe(*number);
  const auto* numbers = attribute.get<Ints>();
  return !numbers || std::ranges::all_of(*numbers, is_safe);
}

bool has_safe_sizes(const Type& type, const Parameter* parameter) {
  if (!type.shape) return true;
  Ints sizes;
  for (const Extent& extent : *type.shape) sizes.push_back(extent.number() ? *extent.number() : 1);
  const auto count = element_count(sizes);
  const bool may_be_a_shape = sizes.size() == 1 && parameter &&
                              parameter->tensor_types == uint64_t{1} << std::to_underlying(ElementType::Int64);
  return count && (!may_be_a_shape || *count <= kLongestSafeList);
}

bool ellipses_are_equally_long(std::string_view equation, std::span<const Operand> operands) {
  std::set<int64_t> lengths;
  auto terms = std::views::split(equation.substr(0, equation.find("->")), ',');
  for (const auto& [term, operand] : std::views::zip(terms, operands)) {
    if (!std::ranges::contains(term, '.') || !operand.type.shape) continue;
    const auto letters = std::ranges::count_if(term, [](unsigned char each) { return std::isalpha(each) != 0; });
    lengths.insert(std::ssize(*operand.type.shape) - letters);
  }
  return lengths.size() <= 1;
}

bool meets_preconditions(const Node& node, std::span<const Operand> operands) {
  const auto is_empty = [](const Operand& operand) { return operand.constant && operand.constant->count() == 0; };
  switch (node.op()) {
    // The rules for these three are those of an earlier version.
    case Op::CausalConvWithState: return int_attribute(node, "dilation", 1) == 1;
    case Op::Gemm: return node.opset() < 29;
    case Op::LinearAttention: return int_attribute(node, "v_num_heads") == 0;
    case Op::Einsum: return ellipses_are_equally_long(string_attribute(node, "equation"), operands);
    case Op::Split: return int_attribute(node, "num_outputs", std::ssize(node.outputs())) == std::ssize(node.outputs());
    case Op::SplitToSequence:
      return false;  // It divides by an operand, for shapes that nothing here has a use for.
    // These read the first element of an operand.
    case Op::BlackmanWindow:
    case Op::DFT:
    case Op::HammingWindow:
    case Op::HannWindow:
    case Op::MelWeightMatrix:
    case Op::OneHot:
    case Op::Range:
    case Op::STFT:
    case Op::TopK: return std::ranges::none_of(operands, is_empty);
    default: return true;
  }
}

}  // namespace

bool is_safe_to_infer_shapes(const Node& node, std::span<const Operand> operands) {
  const Signature* expected = signature(node);
  for (size_t index = 0; index < operands.size(); ++index) {
    if (!has_safe_sizes(operands[index].type, expected ? expected->input(index) : nullptr)) return false;
  }
  return std::ranges::all_of(node.attributes(), is_in_safe_range) && meets_preconditions(node, operands);
}

}  // namespace onnxmill::schema
