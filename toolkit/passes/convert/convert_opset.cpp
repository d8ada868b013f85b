// Takes a model to another version of the default domain, one opset at a time; the adapters are in opset/.
//
//   before, opset 11: y = Unsqueeze <axes = [0]> (x)
//   after, opset 13:  y = Unsqueeze (x, axes)
//
// It never declines: a node that the target cannot express fails the model. A local function is converted in place,
// or inlined if that needs something that only its callers know.
#include "passes/convert/convert_opset.h"

#include <algorithm>
#include <unordered_set>

#include "ir/walk.h"
#include "passes/convert/opset/ir_version.h"
#include "passes/convert/opset/step.h"
#include "passes/pass.h"
#include "rewrite/inline_call.h"
#include "schema/signature.h"
#include "target/acceptance.h"

namespace onnxmill::passes {
namespace {

/// Functions that each call the next one twice double the model with every level.
constexpr size_t kMaxInlinedNodes = size_t{1} << 20;

void check_imports(const std::vector<OpsetImport>& imports, std::string_view owner) {
  std::optional<int64_t> version;
  for (const OpsetImport& import : imports) {
    if (!is_default_domain(import.domain)) continue;
    if (version && import.version != version) {
      throw ModelError("{} imports the default domain twice, at versions {} and {}; remove the wrong import", owner,
                       *version, import.version);
    }
    version = import.version;
  }
  if (version && (*version < kOldestOpset || *version > kNewestOpset)) {
    throw ModelError("{} has opset {}; only opsets {} to {} can be converted", owner, *version, kOldestOpset,
                     kNewestOpset);
  }
}

class Converter {
 public:
  explicit Converter(PassContext& context) : context_(context), model_(context.model()), conversion_{context} {}

  void convert(int target) {
    normalize();
    const int source = model_.opset();
    for (int from = source; from != 0 && from != target; from = toward(from, target)) step(from, toward(from, target));
    if (source != 0 && source != target) context_.count_changes();
    if (source == target) context_.rewriter().decline("the model has that opset already");
    const int64_t ir_version = opset::lowest_ir_version(model_);
    if (std::exchange(model_.ir_version, ir_version) != ir_version) context_.count_changes();
  }

 private:
  static int toward(int from, int target) { return from < target ? from + 1 : from - 1; }

  // Afterwards the default domain has one spelling and one version everywhere.
  void normalize() {
    check_imports(model_.opset_imports, "the model");
    int version = model_.opset();
    for (const Function* function : model_.functions()) {
      check_imports(function->opset_imports, fmt::format("function \"{}\"", function->id.type));
      if (version == 0) version = function->body->opset();
    }
    if (version == 0) return;
    opset::set_default_import(model_.opset_imports, version);
    for_each_node(model_, [&](Node& node) { normalize(node); });
    for (Function* function : model_.functions()) {
      if (function->body->opset() == 0) continue;
      opset::set_default_import(function->opset_imports, function->body->opset());
      for (int from = function->body->opset(); from != version; from = toward(from, version)) {
        opset::Step step(conversion_, origins_, from, toward(from, version));
        step.plan(*function->body);
        step.commit();
      }
    }
  }

  void normalize(Node& node) {
    if (!is_default_domain(node.domain()) || model_.callee(node)) return;
    if (node.is(Op::Unknown)) {
      const Op named = op_named(node.op_type());
      if (named != Op::Unknown && !has(named, Trait::Standard)) return;  // No opset changes a foreign operator.
      throw ModelError("{} cannot be converted: opset {} does not define this operator with these attributes",
                       describe(node), node.opset());
    }
    if (!node.domain().empty()) context_.rewriter().set_op(node, node.op());
  }

  void step(int from, int to) {
    while (true) {
      opset::Step step(conversion_, origins_, from, to);
      std::unordered_set<const Function*> refused;
      for (Function* function : model_.functions()) {
        try {
          if (function->body->opset() != 0) step.plan(*function->body);
        } catch (const Unsupported& refusal) {
          context_.warn(
              fmt::format("function \"{}\" was inlined, because in its body {}", function->id.type, refusal.what()));
          refused.insert(function);
        }
      }
      if (refused.empty()) {
        step.plan(model_.graph());
        step.commit();
        return;
      }
      step.abandon();
      inline_functions(std::move(refused));
    }
  }

  // A caller that passes its own attributes on does not know them either.
  void add_forwarding_callers(std::unordered_set<const Function*>& functions) const {
    for (size_t known = 0; std::exchange(known, functions.size()) != functions.size();) {
      for_each_node(model_, [&](const Node& node) {
        const Function* caller = node.graph().function();
        if (caller && node.has_references() && functions.contains(model_.callee(node))) functions.insert(caller);
      });
    }
  }

  void inline_functions(std::unordered_set<const Function*> functions) {
    add_forwarding_callers(functions);
    // Each round inlines one level of calls.
    while (true) {
      std::vector<Node*> calls;
      for_each_node(model_, [&](Node& node) {
        if (functions.contains(model_.callee(node)) && !functions.contains(node.graph().function()))
          calls.push_back(&node);
      });
      if (calls.empty()) {
        context_.rewriter().erase_functions([&](const Function& function) { return functions.contains(&function); });
        // A call may have left out an operand or an attribute that the body needs.
        schema::check_signatures(model_);
        context_.rewriter().forget_facts();  // Shapes now pass where the calls stood.
        return;
      }
      for (Node* call : calls) {
        const Function& callee = *model_.callee(*call);
        if (!call_fits(*call, callee))
          throw ModelError("{} has to be inlined to be converted, but cannot be", describe(*call));
        call->kept = false;
        const size_t nodes_before = model_.node_id_limit();
        inline_call(*call, callee, context_.rewriter());
        inlined_nodes_ += model_.node_id_limit() - nodes_before;
        if (inlined_nodes_ > kMaxInlinedNodes) {
          throw ModelError("its functions have to be inlined to be converted, which takes more than {} nodes",
                           kMaxInlinedNodes);
        }
      }
      context_.rewriter().sweep();
    }
  }

  PassContext& context_;
  Model& model_;
  opset::Conversion conversion_;
  opset::Origins origins_;
  size_t inlined_nodes_ = 0;
};

/// The highest opset up to `wanted` at which the target runs all that it runs now.
int highest_running_opset(PassContext& context, int wanted) {
  const Target& target = context.target();
  const Acceptance acceptance(target, context.rewriter().facts());
  const int source = context.model().opset();
  int opset = std::min(wanted, std::max(target.last_opset, kOldestOpset));
  std::string obstacle = "any model";
  for_each_node(context.model(), [&](const Node& node) {
    if (!acceptance.runs_at(node, node.opset())) return;
    // Where the operator does not exist, it is spelled out.
    for (; opset > source && schema::signature(node.op(), opset) && !acceptance.runs_at(node, opset); --opset)
      obstacle = "the " + describe(node);
  });
  if (opset != wanted) {
    context.warn(fmt::format("stopped at opset {} and not {}, since above it the target {} does not run {}", opset,
                             wanted, target.name, obstacle));
  }
  return opset;
}

}  // namespace

void convert_to_opset(int opset, PassContext& context) { Converter(context).convert(opset); }

PassRecord convert_opset() {
  return {
      .summary = "Converts the model to another opset, up or down.",
      .details =
          "Subgraphs and local functions are converted too, and the lowest IR version that suffices is written. "
          "Operators that the new opset lacks are replaced by ones that it has. A node that cannot be expressed "
          "exactly fails the model, with its name and the reason. Other domains stay as they are.",
      .effects = {.opset = true},
      .options = {{.name = "target",
                   .type = OptionType::Integer,
                   .summary = "The version of the default domain to convert to.",
                   .required = true,
                   .minimum = kOldestOpset,
                   .maximum = kNewestOpset},
                  {.name = "or_lower",
                   .type = OptionType::Flag,
                   .summary =
                       "Stop, with a warning, at the highest opset at which the target runtime still runs the model.",
                   .default_value = false},
                  {.name = "or_higher",
                   .type = OptionType::Flag,
                   .summary = "Leave a model that has a higher opset as it is.",
                   .default_value = false}},
      .example = R"(<ir_version: 9, opset_import: ["" : 20]>
g (float[N,8] x) => (float[N,1] y) <int64[1] axes = {1}> {
  h = HardSwish(x)
  y = ReduceMean(h, axes)
})",
      .example_options = "{target: 13}",
      .create = [](const Options& options) -> Pass {
        const auto target = static_cast<int>(options.get<int64_t>("target"));
        const bool may_stop = options.get<bool>("or_lower");
        const bool only_up = options.get<bool>("or_higher");
        return [target, may_stop, only_up](PassContext& context) {
          if (only_up && context.model().opset() > target) return;
          convert_to_opset(may_stop ? highest_running_opset(context, target) : target, context);
        };
      },
  };
}

}  // namespace onnxmill::passes
