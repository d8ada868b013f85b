#include "passes/structure/functions.h"

#include <unordered_set>
#include <vector>

#include "ir/walk.h"

namespace onnxmill::passes {

void for_each_node_of(const Function& function, const std::function<void(Node&)>& visit) {
  for_each_node(*function.body, visit);
  for (const Attribute& attribute : function.attribute_defaults) {
    for (Graph* graph : attribute.graphs()) for_each_node(*graph, visit);
  }
}

size_t erase_unused_functions(Rewriter& rewriter) {
  const Model& model = rewriter.model();
  if (model.functions().empty()) return 0;
  std::unordered_set<const Function*> called;
  std::vector<const Function*> pending;
  const auto note_call = [&](const Node& node) {
    const Function* callee = model.callee(node);
    if (callee && called.insert(callee).second) pending.push_back(callee);
  };
  for_each_node(model.graph(), note_call);
  while (!pending.empty()) {
    const Function* function = pending.back();
    pending.pop_back();
    for_each_node_of(*function, note_call);
  }
  const size_t unused = model.functions().size() - called.size();
  rewriter.erase_functions([&](const Function& function) { return !called.contains(&function); });
  return unused;
}

}  // namespace onnxmill::passes
