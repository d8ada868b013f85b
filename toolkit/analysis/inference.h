// What a shape rule works with. For analysis/ only.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/fact.h"
#include "ir/graph.h"

namespace onnxmill {

/// Dimensions or elements, of which some may be unknown.
using PartialDims = std::vector<std::optional<Dim>>;

inline PartialDims partial(std::span<const Dim> dims) { return {dims.begin(), dims.end()}; }

/// A Fact before each gap in it has been given an unknown of its own.
struct PartialFact {
  ElementType element = ElementType::Undefined;
  std::optional<PartialDims> shape;
  std::optional<PartialDims> contents;
  std::shared_ptr<const Type> container;

  static PartialFact of(const Fact& fact);
};

/// The inference of one node. A rule may assume that the node runs without error, and finds nothing where it cannot.
struct Inference {
  const Node& node;
  absl::InlinedVector<const Fact*, 6> inputs;  ///< Never null; an omitted input has a fact that says nothing.
  std::vector<PartialFact> outputs;
  /// Dimensions that are not zero if the node runs without error.
  Dims positive;
  /// Dimensions that are equal if it does.
  std::vector<std::pair<Dim, Dim>> equal;
  /// Set if the rule would have found more had some dimension been known to be positive.
  bool wants_positive = false;

  /// Says nothing past the end.
  const Fact& input(size_t index = 0) const;
  PartialFact& output() { return outputs.front(); }
  void require_equal(std::optional<Dim> a, std::optional<Dim> b) {
    if (a && b && a != b) equal.emplace_back(*a, *b);
  }

  /// A list of integers that is an attribute or an input; empty if omitted, nothing if unknown.
  std::optional<Dims> operand(std::string_view name) const;
  /// The same, if all are numbers.
  std::optional<Ints> numbers(std::string_view name) const;
};

/// Each covers a family of operators and gives false for all others. They find shapes and contents.
bool infer_elementwise(Inference& inference);
bool infer_reshaping(Inference& inference);
bool infer_indexing(Inference& inference);
bool infer_network_layer(Inference& inference);
bool infer_recent(Inference& inference);
bool infer_foreign(Inference& inference);
/// Tries the families of standard operators.
bool infer_standard(Inference& inference);

/// Infers all of a subgraph from what is found for its inputs, and gives the facts of its outputs.
using InferSubgraph = std::function<std::vector<const Fact*>(const Graph&, const std::vector<PartialFact>& inputs)>;

/// For any node that has subgraphs. Each of them is inferred, last under assumptions that are proven.
void infer_control_flow(Inference& inference, const InferSubgraph& infer_subgraph);

/// Element types, from the operator's signature.
void infer_element_types(Inference& inference);
/// Everything, by libonnx's rule for the operator.
void infer_by_schema(Inference& inference);
/// Contents, for an operator that only moves the elements of its first `data_inputs` inputs around.
void move_contents(Inference& inference, size_t data_inputs);

/// The type with every shape in it unknown.
Type without_shapes(const Type& type);

/// How many steps of a positive size begin within `distance`: max(0, ceil(distance / step)).
std::optional<Dim> count_steps(std::optional<Dim> distance, int64_t step);
/// The shape that two shapes broadcast to.
PartialDims broadcast_shapes(PartialDims a, PartialDims b);

}  // namespace onnxmill
