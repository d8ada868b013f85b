// Exporters name a derived axis by its formula, in Python's or SymPy's spelling: "past + sequence", "(s0 - 1)//2 + 1".
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxmill::passes {

/// The names of axes in the formula, without those of functions. They point into `formula`.
std::vector<std::string_view> names_in_formula(std::string_view formula);

/// The formula with each name replaced by what `rename` gives for it.
std::string rename_in_formula(std::string_view formula, const std::function<std::string(std::string_view)>& rename);

/// The size that a formula of numbers alone comes to; nothing if it is no such formula, or its value is no size.
std::optional<int64_t> evaluate_formula(std::string_view formula);

}  // namespace onnxmill::passes
