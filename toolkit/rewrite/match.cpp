#include "rewrite/match.h"

#include "rewrite/rewriter.h"

namespace onnxmill {
namespace {

bool has_one_local_reader(const Value& value) {
  const Node* user = value.only_user();
  return user && &user->graph() == &value.graph();
}

}  // namespace

Node* producer(const Value* value, Op op) {
  Node* node = value ? value->producer() : nullptr;
  return node && node->is(op) && value->output_index() == 0 && !is_protected(*node) ? node : nullptr;
}

Node* sole_producer(const Value* value, Op op) {
  Node* node = producer(value, op);
  if (!node || has_one_local_reader(*value)) return node;
  if (RewriteObserver* observer = node->graph().model().observer) observer->examined(*node, /*is_shared=*/true);
  return nullptr;
}

Node* sole_producer(const Value* value) {
  return value && value->producer() && has_one_local_reader(*value) ? producer(value, value->producer()->op())
                                                                    : nullptr;
}

Node* sole_producer(const Value* value, Op op, Rewriter& rewriter) {
  Node* node = sole_producer(value, op);
  if (node || !value || !value->producer() || !value->producer()->is(op)) return node;
  return rewriter.decline("the {} is kept, has other readers, or lies in another graph", name_of(op));
}

std::vector<Attribute> attributes_except(const Node& node, std::string_view name) {
  std::vector<Attribute> attributes;
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.name != name) attributes.push_back(attribute);
  }
  return attributes;
}

}  // namespace onnxmill
