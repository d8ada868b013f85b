// Before:  y = local.Scaled<alpha = 3.0>(x)   with   Scaled<alpha>(a) => (b) { b = LeakyRelu<alpha = @alpha>(a) }
// After:   y = LeakyRelu<alpha = 3.0>(x)
//
// Declines for a call that is kept, passes a graph or a reference, or omits what a branch of the body needs; for a
// function that holds a kept value, whose operators would mean something else under the caller's opsets, or that
// stands in for a kernel of the target; and where subgraphs would nest too deeply for protobuf. If the model would
// grow too much, only the functions that are called once are inlined.

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ir/limits.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "passes/structure/inlining_cost.h"
#include "passes/structure/subgraphs.h"
#include "rewrite/inline_call.h"
#include "rewrite/match.h"
#include "schema/signature.h"
#include "support/error.h"

namespace onnxmill::passes {
namespace {

constexpr int64_t kDefaultMaxGrowth = int64_t{128} << 10;
/// Growth by this share of the weights goes unnoticed.
constexpr double kUnnoticedShare = 0.02;
/// Nodes take far more memory than room in a file, so however large the weights are, their share ends here.
constexpr double kMaxUnnoticedBytes = 32 << 20;
/// What all calls may hand down to the nodes of their bodies, as attributes and metadata.
constexpr double kMaxHandedDownBytes = 256 << 20;

size_t depth_of(const Graph& graph) { return graph.parent() ? 1 + depth_of(*graph.parent()) : 0; }

/// Whether a node of a function's body means the same where `imports` are in force.
bool keeps_meaning(const Node& node, std::span<const OpsetImport> imports) {
  const auto here = imported_version(node.graph().imports(), node.domain());
  const auto there = imported_version(imports, node.domain());
  if (!there || here == there || node.graph().model().callee(node)) return true;
  if (!has(node, Trait::Standard) || *there > kNewestOpset) return false;
  return schema::signature(node) == schema::signature(node.op(), static_cast<int>(*there));
}

bool can_inline(const Function& callee, const Node& call, Rewriter& rewriter) {
  if (is_protected(call)) return rewriter.decline("the call is kept, or takes an attribute from its function's caller");
  if (rewriter.target().kernel_domains.contains(callee.id.domain))
    return rewriter.decline("the target has a kernel for the function");
  if (!call_fits(call, callee)) return rewriter.decline("a copy of the body could not stand where the call does");
  if (holds_kept_values(*callee.body)) return rewriter.decline("a value in the function is kept");
  bool portable = true;
  bool shallow = true;
  for_each_node(*callee.body, [&](const Node& node) {
    portable &= keeps_meaning(node, call.graph().imports());
    shallow &= !node.has_subgraphs() || depth_of(call.graph()) + depth_of(node.graph()) < kMaxSubgraphNesting;
  });
  if (!portable) return rewriter.decline("an operator of the function means something else at the caller's opset");
  return shallow || rewriter.decline("subgraphs would nest too deeply");
}

/// Works from the main graph down, so that each node is copied once, with its references resolved.
class Inliner {
 public:
  Inliner(PassContext& context, bool may_duplicate) : context_(context), may_duplicate_(may_duplicate) {}

  /// Gives the functions that are still called.
  std::unordered_set<const Function*> run() {
    pending_.push_back(&context_.model().graph());
    while (!pending_.empty()) {
      const Graph* graph = pending_.back();
      pending_.pop_back();
      for (Node* node = graph->first_node(); node;) node = visit(*node);
    }
    context_.rewriter().sweep();
    return std::move(still_called_);
  }

 private:
  /// Gives the node to visit next.
  Node* visit(Node& node) {
    throw_if_stopped(context_.stop());
    if (inlined_.contains(&node)) return node.next();
    const Function* callee = context_.model().callee(node);
    if (callee && should_inline(*callee, node)) {
      charge(node, *callee);
      const Node* previous = node.previous();
      inline_call(node, *callee, context_.rewriter());
      inlined_.insert(&node);
      context_.count_changes();
      return previous ? previous->next() : node.graph().first_node();
    }
    if (callee && still_called_.insert(callee).second) {
      pending_.push_back(callee->body);
      for (const Attribute& attribute : callee->attribute_defaults) pending_.append_range(attribute.graphs());
    }
    pending_.append_range(node.subgraphs());
    return node.next();
  }

  bool should_inline(const Function& callee, Node& call) {
    Rewriter& rewriter = context_.rewriter();
    rewriter.insert_before(call);
    if (!may_duplicate_ && calls_[&callee].size() != 1) return rewriter.decline("the model would grow past max_growth");
    return can_inline(callee, call, rewriter);
  }

  void charge(const Node& call, const Function& callee) {
    handed_down_ += handed_down_bytes(call, callee);
    if (handed_down_ <= kMaxHandedDownBytes) return;
    throw ModelError("its calls would copy more than {} MiB of attributes and metadata; use --skip inline_functions",
                     kMaxHandedDownBytes / (1 << 20));
  }

  PassContext& context_;
  bool may_duplicate_;
  double handed_down_ = 0;
  Calls calls_ = calls_in(context_.model());
  std::vector<const Graph*> pending_;
  std::unordered_set<const Node*> inlined_;
  std::unordered_set<const Function*> still_called_;
};

/// The imports that only these functions needed go with them.
void erase_functions_except(const std::unordered_set<const Function*>& called, Rewriter& rewriter) {
  Model& model = rewriter.model();
  std::set<std::string, std::less<>> idle_domains;
  rewriter.erase_functions([&](const Function& function) {
    if (called.contains(&function)) return false;
    if (!is_default_domain(function.id.domain)) idle_domains.insert(function.id.domain);
    return true;
  });
  for_each_node(model, [&](const Node& node) {
    if (const auto found = idle_domains.find(node.domain()); found != idle_domains.end()) idle_domains.erase(found);
  });
  const auto is_idle = [&](const OpsetImport& entry) { return idle_domains.contains(entry.domain); };
  if (!std::ranges::all_of(model.opset_imports, is_idle)) std::erase_if(model.opset_imports, is_idle);
}

void inline_all(PassContext& context, int64_t max_growth) {
  Model& model = context.model();
  if (model.functions().empty()) return;
  const double unnoticed = std::min(kUnnoticedShare * static_cast<double>(weight_bytes(model)), kMaxUnnoticedBytes);
  const double allowed = static_cast<double>(max_growth) + unnoticed;
  const size_t changes_before = context.changes();
  const auto still_called = Inliner(context, inlining_growth(model) <= allowed).run();
  if (still_called.size() < model.functions().size() && !model.has_training_info) {
    erase_functions_except(still_called, context.rewriter());
    if (context.changes() == changes_before) context.count_changes();
  }
  // A call may have left out an operand or an attribute that the body needs.
  if (context.changes() != changes_before) schema::check_signatures(model);
}

}  // namespace

PassRecord inline_functions() {
  return {
      .summary = "Replaces calls of local functions by their bodies, so that other passes see through them.",
      .details =
          "Attribute references and defaults are resolved, opset imports are carried over, and functions that nothing "
          "calls any more are removed. If inlining everything would add too many bytes, only functions with one call "
          "are inlined. Name a function under `keep: {ops: [...]}` to keep its calls. Functions in the domain "
          "`com.microsoft` stay, because ONNX Runtime has kernels for them.",
      .options = {{.name = "max_growth",
                   .type = OptionType::Size,
                   .summary = "The bytes that copies of bodies may add, on top of 2% of the weights.",
                   .default_value = kDefaultMaxGrowth}},
      .example = R"(<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
      g (float[N] x) => (float[N] y) {
        y = local.Activation<slope = 0.2>(x)
      }
      <domain: "local", opset_import: ["" : 21]>
      Activation<slope>(a) => (b) {
        b = LeakyRelu<alpha: float = @slope>(a)
      })",
      .create =
          [](const Options& options) {
            return [max_growth = options.get<int64_t>("max_growth")](PassContext& context) {
              inline_all(context, max_growth);
            };
          },
  };
}

}  // namespace onnxmill::passes
