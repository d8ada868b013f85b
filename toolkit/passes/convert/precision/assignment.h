#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "analysis/node_selection.h"
#include "passes/convert/precision/needs.h"
#include "rewrite/rewriter.h"

namespace onnxmill::precision {

struct Settings {
  ElementType target = ElementType::Float16;
  bool keep_io_types = true;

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
  Either,   ///< As it comes, as long as all such inputs of the node agree.
  Rounded,  ///< The original type, for a weight that may be stored in the target type.
};

/// Decides which nodes compute in the target type. It describes the model as it was when it was made.
class TypeAssignment {
 public:
  TypeAssignment(const Settings& settings, const NodeSelection& blocked, Rewriter& rewriter);

  /// Undefined if unknown, and for what is not a tensor.
  ElementType original_type(const Value& value) const { return types_[value.id()]; }
  bool is_source(const Value* value) const { return value && settings_.is_source(original_type(*value)); }
  /// Whether the node or the graph input that gives the value will give it in the target type.
  bool is_converted(const Value& value) const { return converted_values_[value.id()]; }
  Want want(const Node& node, size_t slot) const;
  /// Whether the input or output of a graph changes its type.
  bool converts(const Port& port) const { return converted_ports_.contains(&port); }
  /// Whether 16 bits may spoil the value. For warnings about the model's inputs and outputs.
  bool is_at_risk(const Value& value) const { return needs_ && needs_->needs_float32(value); }
  /// For a node whose result is of a source type and is not converted.
  std::string_view reason_to_stay(const Node& node) const;
  /// Whether the graph lies in a function that stays as it is.
  bool leaves(const Graph& graph) const { return left_functions_.contains(graph.function()); }

 private:
  enum class Role : uint8_t {
    Stays,
    Converts,
    Indifferent,  ///< It gives no value of a source type.
    Encloses,     ///< It has bodies, whose ports convert one by one.
    OnDemand,     ///< Converts if its users want that and none wants otherwise.
    Passes,       ///< Only moves unconverted data, and converts if any user wants that.
  };

  bool is_typed(const Value* value) const;
  bool has_typed_ports(const Graph& graph) const;
  bool is_blocked(const Node& node) const;
  void choose_functions();
  bool schema_allows(const Node& node) const;
  bool converts_bodies(const Node& node) const;
  Role choose_role(const Node& node) const;
  Role choose_narrow_role(const Node& node) const;
  bool provokes_a_fault(const Node& node) const;
  bool only_moves_unconverted(const Node& node) const;
  void choose_interface();
  void choose_passages(const std::vector<const Node*>& nodes);
  void assign(const Node& node, Role role);
  void settle(const Node& node);

  const Settings& settings_;
  const NodeSelection& blocked_;
  Rewriter& rewriter_;
  std::vector<ElementType> types_;
  std::unique_ptr<Needs> needs_;  ///< Null unless it narrows.
  std::vector<Role> roles_;
  std::vector<bool> converted_values_;
  std::unordered_set<const Port*> converted_ports_;
  /// The inputs of nodes with bodies that go to converted ports, by the id of the node.
  std::set<std::pair<uint32_t, size_t>> converted_operands_;
  std::unordered_set<const Function*> left_functions_;
};

}  // namespace onnxmill::precision
