#include "rewrite/inline_call.h"

#include <algorithm>

#include "ir/walk.h"
#include "rewrite/identity.h"
#include "schema/signature.h"

namespace onnxmill {
namespace {

void carry_imports_over(const Function& callee, std::vector<OpsetImport>& imports) {
  for_each_node(*callee.body, [&](const Node& node) {
    const auto version = imported_version(callee.opset_imports, node.domain());
    if (version && !imported_version(imports, node.domain())) imports.push_back({std::string(node.domain()), *version});
  });
}

/// Whether a copy of this node of the body would lack an operand or an attribute that it needs.
bool is_left_incomplete(const Node& node, const Node& call, const Function& callee) {
  const schema::Signature* signature = schema::signature(node);
  if (!signature) return false;
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    const Value* input = node.input(slot);
    if (!input || !input->is_graph_input() || &input->graph() != callee.body) continue;
    const bool is_given = call.input(input->input_position());
    if (!is_given && signature->input(slot)->arity != schema::Parameter::Arity::Optional) return true;
  }
  return std::ranges::any_of(node.attributes(), [&](const Attribute& attribute) {
    const bool is_needed =
        attribute.is_reference() && (node.is(Op::Constant) || signature->attribute(attribute.name)->required);
    return is_needed && !referenced(attribute, call, callee);
  });
}

/// A body may test for what the call omits, as with OptionalHasElement, and need it only in a branch that is then not
/// taken. The call is valid, but a copy of that branch would not be.
bool omits_what_a_branch_needs(const Node& call, const Function& callee) {
  bool found = false;
  for_each_node(*callee.body, [&](const Node& node) {
    found = found || ((call.graph().owner() || node.graph().owner()) && is_left_incomplete(node, call, callee));
  });
  return found;
}

/// A function's `value_info` names its axes for one call. In a graph, equal names would claim that the axes of
/// different calls are equal, and runtimes share buffers on such claims.
void forget_hints(const Node& copy) {
  const auto forget = [](const Node& node) {
    for (Value* output : node.outputs()) {
      if (output) output->hint.reset();
    }
  };
  forget(copy);
  for (const Graph* subgraph : copy.subgraphs()) for_each_node(*subgraph, forget);
}

}  // namespace

const Attribute* referenced(const Attribute& reference, const Node& call, const Function& callee) {
  if (const Attribute* given = call.attribute(reference.reference)) return given;
  const auto found = std::ranges::find(callee.attribute_defaults, reference.reference, &Attribute::name);
  return found == callee.attribute_defaults.end() ? nullptr : &*found;
}

bool call_fits(const Node& call, const Function& callee) {
  const Graph& body = *callee.body;
  if (call.inputs().size() > body.inputs().size() || call.outputs().size() > body.outputs().size()) return false;
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    if (!call.input(i) && body.inputs()[i].value->is_graph_output()) return false;
  }
  const auto holds_graphs = [](const Attribute& attribute) { return !attribute.graphs().empty(); };
  return !call.has_references() && !call.has_subgraphs() &&
         std::ranges::none_of(callee.attribute_defaults, holds_graphs) && results_can_replace(body, call) &&
         !omits_what_a_branch_needs(call, callee);
}

void inline_call(Node& call, const Function& callee, Rewriter& rewriter) {
  carry_imports_over(callee, call.graph().imports());
  rewriter.insert_before(call);
  const Node* previous = call.previous();
  const auto resolve = [&](const Attribute& reference) {
    const Attribute* source = referenced(reference, call, callee);
    return source ? std::optional(Attribute(reference.name, source->value)) : std::nullopt;
  };
  const std::vector<Value*> results = rewriter.inline_graph(*callee.body, call.inputs(), resolve);
  for (const Node* copy = call.previous(); copy != previous; copy = copy->previous()) forget_hints(*copy);
  rewriter.replace_outputs(call, std::span(results).first(call.outputs().size()));
  rewriter.erase_if_unused(call);
}

}  // namespace onnxmill
