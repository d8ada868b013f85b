#pragma once

#include <optional>

#include "analysis/constants.h"
#include "rewrite/rewriter.h"

namespace onnxmill::rules {

/// A constant input that a node has at the rule's opset, for what is an attribute at the model's.
struct ImpliedConstant {
  Tensor tensor;
  Fact fact;
};

/// What a node of the model reads or gives, as a rule sees it. With neither member, it is omitted.
struct Operand {
  Value* value = nullptr;
  const ImpliedConstant* implied = nullptr;

  bool operator==(const Operand&) const = default;
  bool is_present() const { return value || implied; }
  const Fact& fact(Rewriter& rewriter) const { return implied ? implied->fact : rewriter.fact(value); }
  std::optional<Tensor> constant() const { return implied ? implied->tensor : constant_of(value); }
};

}  // namespace onnxmill::rules
