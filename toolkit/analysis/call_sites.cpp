#include "analysis/call_sites.h"

#include <algorithm>
#include <unordered_set>

namespace onnxmill {

bool CallSites::is_always_given(const Function& function, const std::string& name) {
  if (std::ranges::contains(function.attribute_defaults, name, &Attribute::name)) return true;
  return std::ranges::all_of(of(function), [&](const Node* call) {
    const Attribute* given = call->attribute(name);
    return given && !given->is_reference();
  });
}

bool CallSites::may_be_omitted(const Value* value) {
  if (!value || !value->is_graph_input()) return false;
  std::unordered_set<const Value*> seen;
  for (std::vector pending{value}; !pending.empty();) {
    const Value& input = *pending.back();
    pending.pop_back();
    const Graph& graph = input.graph();
    if (!input.is_graph_input() || !graph.function() || graph.owner() || !seen.insert(&input).second) continue;
    for (const Node* call : of(*graph.function())) {
      if (!pending.emplace_back(call->input(input.input_position()))) return true;
    }
  }
  return false;
}

}  // namespace onnxmill
