#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace onnxmill {

/// Before it, broadcasting and several operators meant something else. Rules and conversions begin here.
inline constexpr int kOldestOpset = 7;
/// The newest opset of the default domain whose meaning is known.
inline constexpr int kNewestOpset = 29;
/// The newest version of the file format that is known.
inline constexpr int kNewestIrVersion = 14;

/// Where ONNX Runtime has most of its own operators.
inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";
/// The version of a domain other than the default one at which its operators in ir/ops.def are known.
inline constexpr int kForeignDomainVersion = 1;

/// An operator of ir/ops.def, which is either standard or *foreign*. `Unknown` stands for all others: custom operators,
/// local functions, and newer opsets.
enum class Op : uint16_t {
  Unknown,
#define ONNXMILL_OP(name, ...) name,
#define ONNXMILL_FOREIGN_OP(prefix, domain, name, ...) prefix##name,
#include "ir/ops.def"
#undef ONNXMILL_OP
#undef ONNXMILL_FOREIGN_OP
  End,  ///< Not an operator.
};

inline constexpr size_t kOpCount = std::to_underlying(Op::End);

/// What holds for every node of an operator, from opset 7 on. `Op::Unknown` has no trait.
enum class Trait : uint32_t {
  None = 0,
  Standard = 1U << 0,  ///< The standard defines it.
  Random = 1U << 1,
  Pure = 1U << 2,  ///< Every operator that is not Random. For a node, `is_pure` also looks at Dropout and subgraphs.

  KeepsShape = 1U << 3,  ///< The first output has the shape of the first input.
  /// Each element of its one output depends only on the operands' elements at that place. Implies KeepsShape, unless it
  /// Broadcasts.
  Elementwise = 1U << 4,
  Broadcasts = 1U << 5,  ///< All operands broadcast against each other. Implies Elementwise.
  Compares = 1U << 6,
  Rounds = 1U << 7,      ///< To a whole number.
  Commutes = 1U << 8,    ///< Swapping its two operands changes no bit, which is not so for Max, Min and NaN.
  Idempotent = 1U << 9,  ///< It has one operand and no attribute, and f(f(x)) is f(x).

  // Each of these four implies those above it.
  MovesData = 1U << 10,   ///< Each element that it gives is a copy of an operand's element, or zero.
  Selects = 1U << 11,     ///< Each is a copy of an element of the first input.
  Rearranges = 1U << 12,  ///< It reorders or regroups the first input's axes, and does nothing else.
  Reshapes = 1U << 13,    ///< It keeps the order of the elements, too.

  Reduces = 1U << 14,       ///< Combines the elements along its `axes`.
  FindsIndex = 1U << 15,    ///< Gives the position of one element along its `axis`.
  Normalizes = 1U << 16,    ///< Divides by a statistic of its input. Implies KeepsShape.
  SumsProducts = 1U << 17,  ///< A matrix product or a convolution, usually with weights.
  Quantizes = 1U << 18,     ///< Takes, gives or computes with quantized numbers.

  Generates = 1U << 19,         ///< The elements of any of its inputs may decide the shape of its output.
  ShapedByOperands = 1U << 20,  ///< Those of its inputs after the first do.
  CarriesSizes = 1U << 21,  ///< The standard's shape inference follows sizes through it, or a runtime removes it first.
  Jumps =
      1U << 22,  ///< It neither Compares nor Rounds, yet the last bit of an operand can change its result by a step.
};

/// `has(op, Trait::Reduces | Trait::FindsIndex)` asks for either.
constexpr Trait operator|(Trait a, Trait b) { return Trait{std::to_underlying(a) | std::to_underlying(b)}; }

struct OpInfo {
  std::string_view domain;  ///< Empty for the default one.
  std::string_view name;
  Trait traits = Trait::None;
};

/// Indexed by `Op`.
extern const OpInfo* const kOpInfos;

inline std::string_view name_of(Op op) { return kOpInfos[std::to_underlying(op)].name; }
inline std::string_view domain_of(Op op) { return kOpInfos[std::to_underlying(op)].domain; }
inline bool has(Op op, Trait trait) {
  return (std::to_underlying(kOpInfos[std::to_underlying(op)].traits) & std::to_underlying(trait)) != 0;
}

/// For the roots of a pattern: the operators that have the trait, and `others`.
std::vector<Op> operators_with(Trait trait, std::vector<Op> others = {});

/// `Op::Unknown` if there is none. Of a standard and a foreign operator with one name, gives the standard one.
Op op_named(std::string_view name, std::string_view domain = {});

/// The default domain has two spellings.
inline bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

}  // namespace onnxmill
