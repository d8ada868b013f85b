// The language of `where` and `compute`.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/dim.h"
#include "ir/value.h"

namespace onnxmill::rules {

/// What an expression comes to. Whatever is not proven is `Unknown`, and so is what is computed from that.
struct Answer {
  struct Unknown {};
  /// One that comes from the model has a type, in which others are compared with it.
  struct Real {
    double number;
    ElementType type = ElementType::Float64;
  };
  using List = std::vector<Answer>;

  std::variant<Unknown, bool, Dim, Real, std::string, ElementType, List> value;

  template <class T>
  const T* get() const {
    return std::get_if<T>(&value);
  }
  bool is_true() const { return get<bool>() && *get<bool>(); }
  bool is_false() const { return get<bool>() && !*get<bool>(); }
  /// Of a Real, or of a Dim that is a number.
  std::optional<double> number() const;
};

struct Expression {
  // clang-format off
  enum class Kind : uint8_t {
    Constant, Size, Attribute, List,
    // Questions about `subject`.
    Type, Rank, Shape, SizeOfAxis, IsConstant, Value, Values, IsPresent,
    Length, Abs, Sqrt, Min, Max, Index,
    Add, Subtract, Multiply, Divide, Remainder,
    Equal, Less, In, Not, And, Or,
  };
  // clang-format on

  Kind kind = Kind::Constant;
  std::vector<Expression> operands;
  Answer constant;
  std::string name;                ///< Of a Size or an Attribute.
  const Value* subject = nullptr;  ///< A value of the match.
};

/// What an expression may name.
struct Vocabulary {
  std::vector<const Value*> values;
  std::vector<std::string> sizes;
  std::vector<std::string> attributes;
};

/// Throws TextError.
Expression parse_expression(std::string_view text, const Vocabulary& vocabulary);

/// Visits the expression and all that is in it.
void for_each_part(const Expression& expression, const std::function<void(const Expression&)>& visit);

}  // namespace onnxmill::rules
