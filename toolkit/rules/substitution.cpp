#include "rules/substitution.h"

#include <algorithm>
#include <ranges>

#include "eval/evaluate.h"
#include "rewrite/identity.h"
#include "rules/emitter.h"
#include "rules/soundness.h"
#include "rules/surroundings.h"
#include "schema/signature.h"

namespace onnxmill::rules {
namespace {

class ChangedResult : public Unsupported {
 public:
  ChangedResult(const Fact& before, const Fact& after)
      : Unsupported("it would give {} in place of {}", to_string(to_type(after)), to_string(to_type(before))),
        change(before.element == after.element && before.rank() == after.rank() ? Change::Sizes : Change::TypeOrRank) {}

  Change change;
};

bool contradict(const Fact& a, const Fact& b) {
  if (a.element != b.element && a.element != ElementType::Undefined && b.element != ElementType::Undefined) return true;
  if (!a.shape || !b.shape) return false;
  return a.rank() != b.rank() || !std::ranges::equal(*a.shape, *b.shape, std::not_fn(proven_different));
}

class Substitution {
 public:
  Substitution(const Match& match, Rewriter& rewriter, bool is_lowering)
      : match_(match), rule_(*match.rule), root_(*match.nodes.front()), rewriter_(rewriter), is_lowering_(is_lowering) {
    for (const Port& port : rule_.match.graph().outputs()) outputs_.push_back(match[port.value].value);
  }

  /// Throws Unsupported.
  void write(OpsetViews& views) {
    require_stated_versions();
    require_no_recursion();
    rewriter_.insert_before(root_);
    results_ = emit_replacement(match_, rewriter_, views);
    find_new_nodes();
    for (const Node* node : new_nodes_) require_runnable(*node);
    for (const auto& [output, result] : std::views::zip(outputs_, results_)) require_alike(*output, *result);
    require_gain();
  }

  void commit() {
    restore_order(match_, new_nodes_);
    for (const auto& [output, result] : std::views::zip(outputs_, results_)) {
      if (!output->is_used()) continue;
      if (is_new(result->producer()) && result->producer()->is(Op::Unknown)) describe_like(*result, *output);
      rewriter_.replace(output, result);
    }
    for (Node* node : new_nodes_) fold(*node);
  }

  void take_back() {
    rewriter_.sweep();
    root_.graph().imports().resize(own_imports_);
    rewriter_.model().opset_imports.resize(model_imports_);
  }

 private:
  bool is_new(const Node* node) const { return node && node->id() >= first_new_id_; }

  /// Those that the results depend on. The others go by themselves.
  void find_new_nodes() {
    const auto is_needed = [&](const Value* value) {
      const auto is_live = [&](const Use& use) { return std::ranges::contains(new_nodes_, use.node); };
      return value && (std::ranges::contains(results_, value) || std::ranges::any_of(value->uses(), is_live));
    };
    for (Node* node = root_.previous(); is_new(node); node = node->previous()) {
      if (std::ranges::any_of(node->outputs(), is_needed)) new_nodes_.push_back(node);
    }
    std::ranges::reverse(new_nodes_);
  }

  void require_stated_versions() const {
    for (const Side* side : {&rule_.match, &rule_.replacement}) {
      for (const OpsetImport& stated : side->text.stated_imports) {
        const auto version = imported_version(root_.graph().imports(), stated.domain);
        if (!is_default_domain(stated.domain) && version && version != stated.version)
          throw Unsupported("it is for version {} of {}, and the model has {}", stated.version, stated.domain,
                            *version);
      }
    }
  }

  void require_no_recursion() const {
    if (!root_.graph().function()) return;
    for (const Node* node : rule_.replacement.nodes) {
      if (rewriter_.model().find_function(node->operator_name()))
        throw Unsupported("in a function, a call of {} might make that recursive", node->op_type());
    }
  }

  /// All that a value of unknown type can be, going by the matched nodes that read it.
  uint64_t possible_types(const Value& value) const {
    uint64_t types = UINT64_MAX;
    for (const Node* node : match_.nodes) {
      const schema::Signature* signature = schema::signature(*node);
      for (size_t slot = 0; signature && slot < node->inputs().size(); ++slot) {
        if (node->input(slot) == &value) types &= signature->input(slot)->tensor_types;
      }
    }
    return types;
  }

  void require_runnable(const Node& node) {
    require_sound(node, rewriter_);
    if (!has(node, Trait::Standard)) return;
    const schema::Signature& signature = *schema::signature(node);
    for (const auto& [slot, input] : std::views::enumerate(node.inputs())) {
      if (!input || is_new(input->producer()) || rewriter_.fact(input).element != ElementType::Undefined) continue;
      // What only custom operators read is the rule's own affair.
      const uint64_t possible = possible_types(*input);
      if (possible != UINT64_MAX && (possible & ~signature.input(slot)->tensor_types) != 0)
        throw Unsupported("the type of an input is unknown, and {} does not take every one", node.op_type());
    }
    const Target& target = rewriter_.target();
    const ElementType type = rewriter_.fact(node.input(node.is(Op::Where) ? 1 : 0)).element;
    if (!is_lowering_ && !target.runs(node.op(), node.opset(), type))
      throw Unsupported("the target {} does not run {} for {} at this opset", target.name, node.op_type(),
                        name_of(type));
  }

  void require_alike(const Value& output, const Value& result) {
    const Fact& before = rewriter_.fact(&output);
    const Fact& after = rewriter_.fact(&result);
    if (contradict(before, after)) throw ChangedResult(before, after);
    // Standard operators lose a known rank when their operands do not fit them.
    const auto is_standard = [](const Node* node) { return has(*node, Trait::Standard); };
    if (before.shape && !after.shape && is_new(result.producer()) && std::ranges::all_of(new_nodes_, is_standard))
      throw Unsupported("it is not proven to give {}", to_string(to_type(before)));
    if (Rewriter::needs_identity(output, result) && !identity_can_give(output)) throw Unsupported("{}", kLacksIdentity);
  }

  /// Fusing into an operator that the opset lacks would only spell it out again.
  void require_gain() const {
    const auto is_standard = [](const Node* node) { return has(*node, Trait::Standard); };
    if (is_lowering_ || rule_.is_approximate || new_nodes_.size() < match_.nodes.size() || match_.nodes.size() == 1 ||
        !std::ranges::all_of(match_.nodes, is_standard)) {
      return;
    }
    for (const Node* node : rule_.replacement.nodes) {
      if (is_standard(node) && !schema::signature(node->op(), root_.opset()))
        throw Unsupported("opset {} has no {}", root_.opset(), node->op_type());
    }
  }

  /// For later passes and for runtimes, which can infer nothing of a custom operator.
  void describe_like(Value& result, const Value& output) {
    rewriter_.assume_like(result, output);
    Type type = to_type(rewriter_.fact(&output));
    if (type.kind == Type::Kind::Unknown || result.graph().function()) return;
    // Runtimes share buffers between axes of one name, whether or not those are proven equal.
    for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
      if ((*type.shape)[axis].name()) (*type.shape)[axis] = {};
    }
    result.name = output.name;  // Without a name, it would also take over the hint of `output`.
    result.hint = std::make_shared<const Declaration>(std::move(type));
  }

  /// Computes a new weight, unless storing it would make the model larger. `fold_constants` weighs those cases.
  void fold(Node& node) {
    const auto is_known = [](const Value* input) { return !input || is_constant(input); };
    if (node.is(Op::Unknown) || node.is(Op::DequantizeLinear) || node.is(Op::Constant) ||
        !std::ranges::all_of(node.inputs(), is_known)) {
      return;
    }
    const auto results = eval::evaluate(node, [](const Value& value) { return constant_of(&value); });
    if (!results) return;
    const auto goes = [&](const Use& use) { return is_new(use.node) || match_.contains(use.node); };
    uint64_t room = Tensor::kSmallBytes;
    for (const Value* input : node.inputs()) {
      if (input && std::ranges::all_of(input->uses(), goes)) room += constant_of(input)->byte_size();
    }
    rewriter_.insert_before(node);
    for (const auto& [output, tensor] : std::views::zip(node.outputs(), *results)) {
      if (!output || !tensor || tensor->byte_size() > room) continue;
      room -= tensor->byte_size();
      rewriter_.replace(output, rewriter_.constant(*tensor));
    }
  }

  const Match& match_;
  const Rule& rule_;
  Node& root_;
  Rewriter& rewriter_;
  bool is_lowering_;
  size_t first_new_id_ = rewriter_.model().node_id_limit();
  size_t own_imports_ = root_.graph().imports().size();
  size_t model_imports_ = rewriter_.model().opset_imports.size();
  Values outputs_;
  Values results_;
  std::vector<Node*> new_nodes_;
};

}  // namespace

std::expected<void, Refusal> substitute(const Match& match, Rewriter& rewriter, OpsetViews& views, bool is_lowering) {
  Substitution substitution(match, rewriter, is_lowering);
  try {
    substitution.write(views);
  } catch (const Unsupported& error) {
    substitution.take_back();
    const auto* changed = dynamic_cast<const ChangedResult*>(&error);
    return std::unexpected(Refusal{fmt::format("the replacement does not fit: {}", error.what()),
                                   changed ? changed->change : Change::None});
  }
  substitution.commit();
  return {};
}

}  // namespace onnxmill::rules
