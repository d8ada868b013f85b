#include "passes/convert/opset/step.h"

#include <algorithm>
#include <ranges>

#include "ir/walk.h"
#include "passes/convert/opset/adapters.h"
#include "rewrite/identity.h"
#include "schema/signature.h"

namespace onnxmill::opset {
namespace {

void drop_or_refuse_attributes(Site& site, const schema::Signature& source, const schema::Signature& target) {
  for (const Attribute& attribute : Attributes(site.plan().attributes)) {
    if (target.attribute(attribute.name)) continue;
    const schema::AttributeSpec* spec = source.attribute(attribute.name);
    if (!spec || !same_value(*site.attribute(attribute.name), spec->default_value)) {
      throw site.not_in_target("it has no attribute {}", attribute.name);
    }
    site.remove_attribute(attribute.name);
  }
}

void check_arity(Site& site, const schema::Signature& target) {
  const PlannedEdit& plan = site.plan();
  if (plan.inputs.size() < target.min_inputs || plan.inputs.size() > target.max_inputs) {
    throw site.not_in_target("it cannot have {} inputs", plan.inputs.size());
  }
  if (plan.output_count > target.max_outputs) throw site.not_in_target("it cannot have {} outputs", plan.output_count);
}

// Adapters take an operand that they see to be present.
void refuse_omissible_operands(Site& site) {
  for (const Value* input : site.node().inputs()) {
    if (site.calls().may_be_omitted(input))
      throw Unsupported("a call of the function that holds it omits its operand \"{}\"", input->name);
  }
}

void adapt(Site& site) {
  const Op op = site.node().op();
  const int version = std::max(site.from(), site.to());
  if (!changes_only_types(op, version)) refuse_omissible_operands(site);
  if (const Change* change = find_change(op, version)) {
    (site.to() > site.from() ? change->up : change->down)(site);
  } else if (!schema::signature(op, site.to())) {
    by_lowering(site);
  } else if (!changes_only_types(op, version)) {
    throw Unsupported("onnxmill does not know what opset {} changes about it", version);
  }
  if (site.plan().replacement || site.plan().finisher) return;
  const schema::Signature& target = *schema::signature(site.plan().op, site.to());
  drop_or_refuse_attributes(site, *schema::signature(site.node()), target);
  // Omitted inputs at the end of the list would count against a shorter signature.
  if (site.plan().inputs.size() > target.max_inputs) site.set_inputs(site.plan().inputs);
  check_arity(site, target);
  fit_types(site);
  if (site.plan().edited) refuse_omissible_operands(site);
}

// The last resort for a node that has no other spelling.
bool replace_by_constants(Site& site) {
  Values constants;
  for (const Value* output : site.node().outputs()) {
    const auto tensor = site.computed(output);
    if (output && (!tensor || !schema::signature(Op::Identity, site.to())->inputs[0].allows(tensor->type()))) {
      return false;
    }
    constants.push_back(tensor ? site.constant(*tensor) : nullptr);
  }
  site.replace(std::move(constants));
  return true;
}

}  // namespace

Step::Step(Conversion& conversion, Origins& origins, int from, int to)
    : conversion_(conversion),
      origins_(origins),
      rewriter_(conversion.context.rewriter()),
      site_(conversion, from, to),
      from_(from),
      to_(to),
      first_new_node_(rewriter_.model().node_id_limit()) {}

// Each round takes the nodes that the adapters of the round before have written.
void Step::plan(Graph& scope) {
  scopes_.push_back(&scope);
  constexpr size_t kMaxRounds = 16;
  for (size_t done = 0, round = 0; done < rewriter_.model().node_id_limit(); ++round) {
    throw_if_stopped(conversion_.context.stop());
    if (round == kMaxRounds)
      throw ModelError("converting from opset {} to {} keeps making new nodes; this is a bug in onnxmill", from_, to_);
    const size_t limit = rewriter_.model().node_id_limit();
    for_each_node(scope, [&](Node& node) {
      if (node.id() >= done && node.id() < limit) plan(node);
    });
    done = limit;
  }
}

void Step::plan(Node& node) {
  if (node.is(Op::Unknown) || schema::signature(node.op(), from_) == schema::signature(node.op(), to_)) return;
  const size_t first_id = rewriter_.model().node_id_limit();
  rewriter_.insert_before(node);
  PlannedEdit planned(node);
  planned.is_new = node.id() >= first_new_node_;
  site_.visit(planned);
  try {
    adapt(site_);
  } catch (const Unsupported& refusal) {
    if (node.is(Op::Constant) || !replace_by_constants(site_)) {
      const auto origin = origins_.find(&node);
      if (origin == origins_.end()) {
        throw Unsupported("{} cannot be converted from opset {} to {}: {}", describe(node), from_, to_, refusal.what());
      }
      throw Unsupported("{} needs a {} node, which cannot be converted from opset {} to {}: {}", *origin->second,
                        node.op_type(), from_, to_, refusal.what());
    }
  }
  note_new_nodes(node, first_id);
  if (planned.edited || planned.replacement || planned.finisher) plans_.push_back(std::move(planned));
}

void Step::note_new_nodes(const Node& origin, size_t first_id) {
  std::shared_ptr<const std::string> description;
  for (const Node* node = origin.previous(); node && node->id() >= first_id; node = node->previous()) {
    if (!description) {
      const auto found = origins_.find(&origin);
      description = found == origins_.end() ? std::make_shared<const std::string>(describe(origin)) : found->second;
    }
    origins_.emplace(node, description);
  }
}

void Step::commit() {
  for (const Graph* scope : scopes_) {
    set_default_import(scope->imports(), to_);
  }
  for (const PlannedEdit& planned : plans_) {
    if (!planned.replacement && planned.edited) edit(planned);
  }
  for (const PlannedEdit& planned : plans_) {
    if (planned.replacement) replace(*planned.node, *planned.replacement);
  }
  bool finished_any = false;
  for (const PlannedEdit& planned : plans_ | std::views::reverse) {
    if (planned.replacement || !planned.finisher) continue;
    rewriter_.insert_before(*planned.node);
    const size_t first_id = rewriter_.model().node_id_limit();
    Values outputs = planned.finisher(site_, *planned.node);
    note_new_nodes(*planned.node, first_id);
    replace(*planned.node, std::move(outputs));
    finished_any = true;
  }
  rewriter_.sweep();
  // The nodes that finishers replace were not valid in the new opset, and may have been looked at.
  if (finished_any) rewriter_.forget_facts();
  conversion_.context.count_changes(plans_.size());
}

void Step::edit(const PlannedEdit& planned) {
  Node& node = *planned.node;
  if (planned.op != node.op()) rewriter_.set_op(node, planned.op);
  rewriter_.set_inputs(node, planned.inputs);
  for (const Attribute& old : Attributes(node.attributes().begin(), node.attributes().end())) {
    if (!std::ranges::contains(planned.attributes, old.name, &Attribute::name))
      rewriter_.remove_attribute(node, old.name);
  }
  for (const Attribute& attribute : planned.attributes) {
    if (attribute.graphs().empty()) rewriter_.set_attribute(node, attribute);
  }
  for (size_t i = node.outputs().size(); i-- > planned.output_count;) rewriter_.omit_output(node, i);
}

void Step::replace(Node& node, Values values) {
  values.resize(node.outputs().size());
  for (size_t i = 0; i < values.size(); ++i) {
    Value*& value = values[i];
    if (!node.output(i) || (!value && !node.output(i)->is_used())) continue;
    if (!value) throw ModelError("the adapter for the {} left its output {} behind", describe(node), i);
    while (replaced_.contains(value)) value = replaced_.at(value);
    replaced_.emplace(node.output(i), value);
    // Its plan did not see that another Identity would make an output of the same value.
    if (node.is(Op::Identity) && Rewriter::needs_identity(*node.output(i), *value) &&
        !identity_can_give(*node.output(i))) {
      throw ModelError("{0} cannot be converted from opset {1} to {2}: it does not take that type in opset {2}",
                       describe(node), from_, to_);
    }
    if (node.kept && value->producer() && value->producer()->id() >= first_new_node_) value->producer()->kept = true;
  }
  node.kept = false;
  rewriter_.insert_before(node);
  rewriter_.replace_outputs(node, values);
  rewriter_.erase_if_unused(node);
}

void Step::abandon() { rewriter_.sweep(); }

void set_default_import(std::vector<OpsetImport>& imports, int version) {
  const auto is_default = [](const OpsetImport& import) { return is_default_domain(import.domain); };
  auto first = std::ranges::find_if(imports, is_default);
  if (first == imports.end()) first = imports.insert(imports.begin(), OpsetImport{});
  first->domain.clear();
  first->version = version;
  imports.erase(std::remove_if(first + 1, imports.end(), is_default), imports.end());
}

}  // namespace onnxmill::opset
