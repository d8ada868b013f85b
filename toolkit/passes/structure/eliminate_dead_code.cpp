// Erases the nodes, initializers, functions and opset imports that nothing uses, and `value_info` that is stale.
//
// Leaves inputs, whatever is kept, custom nodes without outputs, and the import of the default domain.
#include <algorithm>
#include <set>

#include "analysis/hints.h"
#include "ir/walk.h"
#include "passes/pass.h"
#include "passes/structure/functions.h"

namespace onnxmill::passes {
namespace {

using Domains = std::set<std::string, std::less<>>;

size_t erase_unused_values(Rewriter& rewriter) {
  for (Graph* graph : all_graphs(rewriter.model())) {
    for (Value* value : graph->initializers()) {
      if (!value->is_used()) rewriter.erase_if_unused(*value);
    }
    for (Node& node : *graph) {
      if (!node.is_used()) rewriter.erase_if_unused(node);
    }
  }
  return rewriter.sweep();
}

size_t erase_imports_outside(const Domains& used, std::vector<OpsetImport>& imports) {
  const auto is_unused = [&](const OpsetImport& entry) {
    return !is_default_domain(entry.domain) && !used.contains(entry.domain);
  };
  // The standard wants at least one.
  return std::ranges::all_of(imports, is_unused) ? 0 : std::erase_if(imports, is_unused);
}

size_t erase_unused_imports(Model& model) {
  const auto is_default = [](const OpsetImport& entry) { return is_default_domain(entry.domain); };
  if (model.functions().empty() && std::ranges::all_of(model.opset_imports, is_default)) return 0;
  const auto collector = [](Domains& domains) {
    return [&domains](const Node& node) {
      if (!has(node, Trait::Standard)) domains.emplace(node.domain());
    };
  };
  size_t erased = 0;
  Domains in_model;
  for_each_node(model.graph(), collector(in_model));
  for (Function* function : model.functions()) {
    Domains in_function;
    for_each_node_of(*function, collector(in_function));
    erased += erase_imports_outside(in_function, function->opset_imports);
    in_model.merge(in_function);  // Runtimes inline functions, and then need the model to import what those do.
  }
  return erased + erase_imports_outside(in_model, model.opset_imports);
}

bool correct_hint(Value& value, Rewriter& rewriter) {
  if (!value.hint) return false;
  const Fact& fact = rewriter.fact(&value);
  if (is_stale(value.hint->type, fact)) {
    value.hint.reset();
  } else if (auto sharper = with_proven_sizes(*value.hint, fact)) {
    value.hint = std::make_shared<const Declaration>(*std::move(sharper));
  } else {
    return false;
  }
  return true;
}

size_t correct_hints(Rewriter& rewriter) {
  size_t changed = 0;
  const auto check = [&](Value* value) { changed += value && correct_hint(*value, rewriter) ? 1 : 0; };
  for (Graph* graph : all_graphs(rewriter.model())) {
    changed += std::exchange(graph->stray_hints, {}).size();
    for (const Port& port : graph->inputs()) check(port.value);
    std::ranges::for_each(graph->initializers(), check);
    for (const Node& node : *graph) std::ranges::for_each(node.outputs(), check);
  }
  return changed;
}

void run(PassContext& context) {
  context.count_changes(erase_unused_values(context.rewriter()));
  context.count_changes(erase_unused_functions(context.rewriter()));
  context.count_changes(erase_unused_imports(context.model()));
  context.count_changes(correct_hints(context.rewriter()));
}

}  // namespace

PassRecord eliminate_dead_code() {
  return {
      .summary = "Removes the nodes, initializers, functions and opset imports that nothing uses.",
      .details =
          "A value counts as used if it is a graph output, or if a subgraph reads it. Inputs stay. `value_info` "
          "entries go if they name no value, or fix a size that does not follow from the model's inputs. In the other "
          "entries, the name of an axis is replaced by its size if that is proven.",
      .example = R"(<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
example (float[2] x) => (float[2] y) <float scale = {2}> {
  unused = Mul(x, scale)
  y = Relu(x)
})",
      .create = [](const Options& /*options*/) { return run; },
  };
}

}  // namespace onnxmill::passes
