#include "passes/convert/axis_formula.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace onnxmill::passes {
namespace {

/// Bounds the depth of the parser.
constexpr size_t kMaxFormulaLength = 1024;

bool is_word_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }

std::string_view leading_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_word_character)};
}

/// Computes in doubles, as `floor(n/2)` needs fractions. NaN stands for whatever it cannot read.
class FormulaReader {
 public:
  explicit FormulaReader(std::string_view text) : rest_(text) {}

  double whole() {
    const double value = sum();
    return absl::StripAsciiWhitespace(rest_).empty() ? value : NAN;
  }

 private:
  bool take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  double sum() {
    for (double value = product();;) {
      if (take("+")) {
        value += product();
      } else if (take("-")) {
        value -= product();
      } else {
        return value;
      }
    }
  }

  double product() {
    for (double value = power();;) {
      if (take("*")) {
        value *= power();
      } else if (take("//")) {
        value = std::floor(value / power());
      } else if (take("/")) {
        value /= power();
      } else if (take("%")) {
        value = call("mod", value, power());
      } else {
        return value;
      }
    }
  }

  double power() {
    if (take("-")) return -power();
    const double base = operand();
    return take("**") ? call("pow", base, power()) : base;
  }

  double operand() {
    take("");
    const std::string_view word = leading_word(rest_);
    rest_.remove_prefix(word.size());
    if (!take("(")) {
      int64_t number = 0;
      const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
      return error == std::errc() && end == word.end() ? static_cast<double>(number) : NAN;
    }
    const std::string function = absl::AsciiStrToLower(word);
    double value = sum();
    if (!take(",")) return take(")") ? call(function, value) : NAN;
    do {
      value = call(function, value, sum());
    } while (take(","));
    return take(")") ? value : NAN;
  }

  static double call(std::string_view function, double a) {
    if (function == "floor") return std::floor(a);
    if (function == "ceil" || function == "ceiling") return std::ceil(a);
    return function.empty() ? a : NAN;
  }

  static double call(std::string_view function, double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return NAN;
    if (function == "min") return std::min(a, b);
    if (function == "max") return std::max(a, b);
    if (function == "mod") return a - (b * std::floor(a / b));
    return function == "pow" ? std::pow(a, b) : NAN;
  }

  std::string_view rest_;
};

}  // namespace

std::vector<std::string_view> names_in_formula(std::string_view formula) {
  std::vector<std::string_view> names;
  while (!formula.empty()) {
    const std::string_view word = leading_word(formula);
    formula.remove_prefix(std::max<size_t>(word.size(), 1));
    if (!word.empty() && !absl::ascii_isdigit(word.front()) && !formula.starts_with('(')) names.push_back(word);
  }
  return names;
}

std::string rename_in_formula(std::string_view formula, const std::function<std::string(std::string_view)>& rename) {
  std::string result;
  const char* copied = formula.begin();
  for (const std::string_view name : names_in_formula(formula)) {
    result.append(copied, name.begin()).append(rename(name));
    copied = name.end();
  }
  return result.append(copied, formula.end());
}

std::optional<int64_t> evaluate_formula(std::string_view formula) {
  const double value = formula.size() <= kMaxFormulaLength ? FormulaReader(formula).whole() : NAN;
  const bool is_size = value >= 0 && value < 0x1p53 && value == std::floor(value);
  return is_size ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

}  // namespace onnxmill::passes
