#pragma once

#include <optional>

#include "rules/match.h"

namespace onnxmill::rules {

Answer evaluate(const Expression& expression, const Match& match, Rewriter& rewriter);

/// An attribute's value as expressions see it.
Answer answer_of(const AttributeValue& value);
/// The reverse. With `Undefined`, the type follows from the answer. Empty if it is unknown, or does not fit the type.
std::optional<AttributeValue> attribute_from(const Answer& answer, AttributeType type);

/// For messages.
std::string to_string(const Answer& answer);

}  // namespace onnxmill::rules
