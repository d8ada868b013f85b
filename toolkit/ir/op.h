#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace onnxmill {

/// The newest opset of the default domain whose meaning is known.
inline constexpr int kNewestOpset = 27;

/// A standard operator. `Unknown` stands for all others: other domains, local functions, and newer opsets.
enum class Op : uint8_t {
  Unknown,
#define ONNXMILL_OP(name) name,
#include "ir/ops.def"
#undef ONNXMILL_OP
};

inline constexpr size_t kOpCount = static_cast<size_t>(Op::Xor) + 1;

std::string_view name_of(Op op);
Op op_named(std::string_view name);

/// The default domain has two spellings.
inline bool is_default_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

}  // namespace onnxmill
