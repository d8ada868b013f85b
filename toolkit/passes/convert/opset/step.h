#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "passes/convert/opset/site.h"

namespace onnxmill::opset {

/// For messages: the node of the user's model that each new node stands for.
using Origins = std::unordered_map<const Node*, std::shared_ptr<const std::string>>;

/// Moves graphs by one opset, up or down: first every node is planned, then all plans are carried out at once.
class Step {
 public:
  Step(Conversion& conversion, Origins& origins, int from, int to);

  /// Plans the main graph or a function body, with its subgraphs. Throws Unsupported that names the node.
  void plan(Graph& scope);
  /// Carries the plans out, and changes the imports of what was planned.
  void commit();
  /// Leaves the model as it was.
  void abandon();

 private:
  void plan(Node& node);
  void note_new_nodes(const Node& origin, size_t first_id);
  void edit(const PlannedEdit& plan);
  void replace(Node& node, Values values);

  Conversion& conversion_;
  Origins& origins_;
  Rewriter& rewriter_;
  Site site_;
  int from_;
  int to_;
  size_t first_new_node_;
  std::vector<Graph*> scopes_;
  std::vector<PlannedEdit> plans_;
  std::unordered_map<const Value*, Value*> replaced_;
};

/// Sets the version of the default domain, under its usual name and once only.
void set_default_import(std::vector<OpsetImport>& imports, int version);

}  // namespace onnxmill::opset
