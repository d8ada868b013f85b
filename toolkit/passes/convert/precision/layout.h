#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "passes/convert/knowledge.h"

namespace onnxmill::precision {

struct Settings {
  ElementType target = ElementType::Float16;
  bool keep_io_types = true;
  std::vector<std::string> block_ops;
  std::vector<std::string> block_nodes;  ///< Names, in which `*` and `?` are wildcards.

  bool narrows() const { return target != ElementType::Float32; }
  /// Whether `type` is one that gets converted.
  bool is_source(ElementType type) const {
    return narrows() ? type == ElementType::Float32 : type == ElementType::Float16 || type == ElementType::BFloat16;
  }
};

/// The type in which a node takes one of its inputs.
enum class Want : uint8_t {
  Original,
  Target,
  Either,  ///< As it comes, as long as all such inputs of the node agree.
};

/// Decides which nodes compute in the target type. It describes the model as it was when it was made.
class Layout {
 public:
  Layout(const Settings& settings, Rewriter& rewriter);

  /// Undefined if unknown, and for what is not a tensor.
  ElementType original_type(const Value& value) const { return types_[value.id()]; }
  bool is_source(const Value* value) const { return value && settings_.is_source(original_type(*value)); }
  /// Whether the node or the graph input that gives the value will give it in the target type.
  bool is_converted(const Value& value) const;
  Want want(const Node& node, size_t slot) const;
  /// Whether the graph's inputs and outputs change their type.
  bool converts_ports(const Graph& graph) const { return converted_ports_.contains(&graph); }
  /// Whether the graph lies in a function that stays as it is.
  bool leaves(const Graph& graph) const { return left_functions_.contains(graph.function()); }

 private:
  /// What a float32 value is made of.
  enum class Origin : uint8_t {
    Data,     ///< Inputs and weights.
    Fixed,    ///< Small constants only.
    Precise,  ///< Sizes, positions or sums of squares, which 16 bits would spoil; and small constants.
  };
  enum class Role : uint8_t {
    Stays,
    Converts,
    Indifferent,  ///< It gives no value of a source type.
    OnDemand,     ///< Converts if its users want that and none wants otherwise.
    Passes,       ///< Only moves unconverted data, and converts if any user wants that.
  };

  bool is_typed(const Value* value) const;
  bool has_typed_ports(const Graph& graph) const;
  bool is_blocked(const Node& node) const;
  void choose_functions();
  bool schema_allows(const Node& node) const;
  Role choose_role(const Node& node);
  Role choose_by_origin(const Node& node);
  Origin origin_of(const Value& value) const;
  bool only_moves_unconverted(const Node& node) const;
  void settle(const Node& node);

  const Settings& settings_;
  Rewriter& rewriter_;
  std::vector<ElementType> types_;
  std::vector<Origin> origins_;
  std::vector<Role> roles_;
  std::unordered_set<const Node*> masking_;
  std::unordered_set<const Graph*> converted_ports_;
  std::unordered_set<const Function*> left_functions_;
};

}  // namespace onnxmill::precision
