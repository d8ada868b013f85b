#include "verify/instrument.h"

#include <array>
#include <map>
#include <vector>

#include "ir/walk.h"
#include "passes/registry.h"
#include "runtime/worker_operators.h"
#include "schema/attributes.h"
#include "support/hash.h"

namespace onnxmill::verify {
namespace {

bool draws_normal(const Node& node) { return node.is(Op::RandomNormal) || node.is(Op::RandomNormalLike); }
bool draws(const Node& node) {
  return (draws_normal(node) || node.is(Op::RandomUniform) || node.is(Op::RandomUniformLike)) && node.output();
}

/// The types inside a function depend on its caller, so calls are replaced by their bodies first.
std::vector<Node*> nodes_after_inlining(PassContext& context) {
  constexpr int64_t kMaxGrowth = int64_t{64} << 20U;
  Options options;
  options.values["max_growth"] = kMaxGrowth;
  builtin_passes().find("inline_functions")->create(options)(context);
  std::vector<Node*> nodes;
  for_each_node(context.model().graph(), [&](Node& node) { nodes.push_back(&node); });
  return nodes;
}

Node& insert_worker_operator(const char* type, Value* input, Graph& graph, Node* before) {
  graph.import_domain(runtime::kWorkerDomain, 1);
  Node& node = graph.insert({.domain = runtime::kWorkerDomain, .type = type}, before);
  node.set_input(0, input);
  node.add_output();
  return node;
}

/// Has the nodes that read `follower`'s first input read its result instead.
void reroute_through(Node& follower) {
  const std::span<const Use> uses = follower.input(0)->uses();
  for (const auto& [node, slot] : std::vector(uses.begin(), uses.end())) {
    if (node != &follower) node->set_input(slot, follower.output());
  }
}

void replace_draw(Node& node, ElementType type, uint64_t seed, Rewriter& rewriter) {
  rewriter.insert_before(node);
  Value* shape = node.input(0)
                     ? rewriter.emit(Op::Shape, {node.input(0)})
                     : rewriter.constant(Tensor::list(schema::attribute<Ints>(node, "shape").value_or(Ints())));
  const bool is_normal = draws_normal(node);
  const float offset = schema::float_attribute(node, is_normal ? "mean" : "low");
  const float scale =
      is_normal ? schema::float_attribute(node, "scale") : schema::float_attribute(node, "high") - offset;
  Node& draw = insert_worker_operator(runtime::kDraw, shape, node.graph(), &node);
  draw.set_attribute({"seed", static_cast<int64_t>(seed)});
  draw.set_attribute({"normal", int64_t{is_normal}});
  draw.set_attribute({"offset", offset});
  draw.set_attribute({"scale", scale});
  const std::string name = node.output()->name;
  Value* result = rewriter.emit(Op::Cast, {draw.output()}, {{"to", int64_t{std::to_underlying(type)}}});
  rewriter.replace(node.output(), result);
  result->name = name;
}

}  // namespace

std::set<std::string> names_of_draws(const Model& model) {
  std::set<std::string> names;
  for_each_node(model, [&](const Node& node) {
    if (draws(node)) names.insert(node.output()->name);
  });
  return names;
}

void fix_draws(Model& model, bool by_name) {
  PassContext context(model);
  for (Node* node : nodes_after_inlining(context)) {
    const ElementType type = draws(*node) ? context.rewriter().fact(node->output()).element : ElementType::Undefined;
    if (type == ElementType::Undefined) continue;
    replace_draw(*node, type, by_name ? Hasher().add(node->output()->name).digest() : 0, context.rewriter());
  }
  context.rewriter().sweep();
}

void round_float16(Model& model) {
  PassContext context(model);
  std::vector<Value*> results;
  for (const Node* node : nodes_after_inlining(context)) {
    if (has(*node, Trait::MovesData) || node->is(Op::Constant)) continue;
    for (Value* output : node->outputs()) {
      const bool is_read = output && !output->uses().empty();
      if (is_read && context.rewriter().fact(output).element == ElementType::Float16) results.push_back(output);
    }
  }
  for (Value* result : results) {
    reroute_through(insert_worker_operator(runtime::kHoldFloat16, result, result->graph(), result->producer()->next()));
  }
}

std::set<ElementType> add_nudges(Model& model) {
  PassContext context(model);
  std::vector<std::pair<Value*, ElementType>> results;
  for (const Node* node : nodes_after_inlining(context)) {
    const bool takes_rows = node->is(Op::Gather) && context.rewriter().fact(node->input(0)).rank() == 2;
    if (!has(*node, Trait::SumsProducts) && !takes_rows) continue;
    const ElementType type = context.rewriter().fact(node->output()).element;
    if (is_floating(type) && bit_width(type) >= 32) results.emplace_back(node->output(), type);
  }
  std::map<ElementType, Value*> factors;
  std::set<ElementType> types;
  bool divides = false;
  for (const auto& [result, type] : results) {
    if (types.insert(type).second)
      factors[type] = model.graph().add_input(nudge_input(type), {Type::tensor(type, Shape())});
    // Multiplying and dividing in turn keeps the factors of a deep network from adding up.
    Node& scaling = result->graph().insert(divides ? Op::Div : Op::Mul, result->producer()->next());
    divides = !divides;
    scaling.set_inputs(std::array{result, factors[type]});
    scaling.add_output();
    reroute_through(scaling);
  }
  return types;
}

std::string nudge_input(ElementType type) { return "onnxmill.nudge." + std::string(name_of(type)); }

}  // namespace onnxmill::verify
