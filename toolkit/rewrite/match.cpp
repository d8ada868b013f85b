#include "rewrite/match.h"

#include <algorithm>

namespace onnxmill {

bool is_protected(const Node& node) {
  return node.kept || (node.graph().function() && node.has_references()) ||
         std::ranges::any_of(node.outputs(), [](const Value* output) { return output && output->kept; });
}

Node* producer(const Value* value, Op op) {
  Node* node = value ? value->producer() : nullptr;
  return node && node->is(op) && value->output_index() == 0 && !is_protected(*node) ? node : nullptr;
}

Node* sole_producer(const Value* value, Op op) {
  const Node* user = value ? value->only_user() : nullptr;
  return user && &user->graph() == &value->graph() ? producer(value, op) : nullptr;
}

}  // namespace onnxmill
