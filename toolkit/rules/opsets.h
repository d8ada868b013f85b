// A rule is written for one opset, and a model may have another. The opset converter bridges the two: a node of the
// model is converted to the rule's opset to be matched, and the replacement is converted to the model's.
#pragma once

#include <cstdint>
#include <deque>
#include <expected>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "rules/node_view.h"

namespace onnxmill::rules {

struct OpsetConverter {
  /// Whether a node of the operator needs no change between two opsets, if its types exist in both.
  bool (*means_same)(Op op, int from, int to);
  /// Throws ModelError.
  void (*convert)(Model& model, int opset);
};

/// A little model in which to convert some nodes apart from their graph, with all that is known of their operands.
class Excerpt {
 public:
  explicit Excerpt(int opset);

  Model& model() { return model_; }
  /// An input that stands for the operand, or a copy of it if it is a small constant; null if it is omitted.
  Value* stand_in(Operand operand, Rewriter& source);
  /// What the inputs stand for.
  const std::vector<Operand>& operands() const { return operands_; }

 private:
  Model model_;
  std::vector<Operand> operands_;
  Dims unknown_sizes_;
};

/// Shows the nodes of one model at other opsets.
class OpsetViews {
 public:
  OpsetViews(Rewriter& rewriter, OpsetConverter converter) : rewriter_(rewriter), converter_(converter) {}

  const OpsetConverter& converter() const { return converter_; }
  bool means_same(Op op, int from, int to);
  /// The error says why it is no single node there.
  std::expected<NodeView, std::string> view(const Node& node, int opset);

 private:
  struct Converted {
    std::vector<Attribute> attributes;
    /// Each is an input of the node, by its slot, since rules may yet change what that reads; or else an operand.
    std::vector<std::variant<size_t, Operand>> inputs;
  };

  std::expected<Converted, std::string> convert(const Node& node, int opset);

  Rewriter& rewriter_;
  OpsetConverter converter_;
  std::map<std::tuple<Op, int, int>, bool> sameness_;
  std::map<std::pair<uint32_t, int>, std::expected<Converted, std::string>> converted_;  ///< By node and opset.
  std::deque<ImpliedConstant> constants_;
};

}  // namespace onnxmill::rules
