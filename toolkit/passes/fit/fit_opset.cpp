// Converts to the nearest opset that the target loads and at which it has the model's operators.
#include <algorithm>
#include <map>
#include <ranges>

#include "ir/clone.h"
#include "ir/walk.h"
#include "passes/convert/convert_opset.h"
#include "passes/convert/opset/ir_version.h"
#include "passes/pass.h"
#include "schema/signature.h"
#include "support/error.h"
#include "target/acceptance.h"

namespace onnxmill::passes {

namespace {

/// The best first: those that leave the fewest nodes without an operator, and of these the nearest.
std::vector<int> ranked_opsets(const Model& model, const Target& target, const Acceptance& acceptance,
                               const std::vector<const Node*>& nodes) {
  std::map<std::tuple<size_t, int, int>, int> ranked;
  for (int opset = std::max(target.first_opset, kOldestOpset); opset <= std::min(target.last_opset, kNewestOpset);
       ++opset) {
    const auto is_lost = [&](const Node* node) {
      return schema::signature(node->op(), opset) && !acceptance.runs_at(*node, opset);
    };
    const auto lost = static_cast<size_t>(std::ranges::count_if(nodes, is_lost));
    ranked[{lost, std::abs(opset - model.opset()), opset}] = opset;
  }
  return ranked | std::views::values | std::ranges::to<std::vector>();
}

bool converts_to(int opset, const PassContext& context) {
  const auto copy = clone(context.model());
  PassContext trial(*copy, context.stop(), nullptr, context.target());
  try {
    convert_to_opset(opset, trial);
  } catch (const ModelError&) {
    return false;
  }
  return true;
}

void fit_versions(PassContext& context) {
  Model& model = context.model();
  const Target& target = context.target();
  const Acceptance acceptance(target, context.rewriter().facts());
  const int source = model.opset();
  const bool is_loaded = source == 0 || (source >= target.first_opset && source <= target.last_opset);
  std::vector<const Node*> listed;
  bool all_run = true;
  for_each_node(model, [&](const Node& node) {
    if (!has(node, Trait::Standard) || target.forms_of(node.op_type(), {}).empty()) return;
    listed.push_back(&node);
    all_run &= acceptance.runs_at(node, source);
  });
  if (!is_loaded || !all_run) {
    const std::vector<int> opsets = ranked_opsets(model, target, acceptance, listed);
    // While the opset is loaded, a node can still be spelled out, so a conversion that fails is no error.
    if (!opsets.empty() && opsets.front() != source && (!is_loaded || converts_to(opsets.front(), context))) {
      convert_to_opset(opsets.front(), context);
      context.warn(fmt::format("converted from opset {} to {} for the target {}", source, model.opset(), target.name));
    }
  }
  if (model.ir_version <= target.last_ir_version) return;
  const int64_t lowest = opset::lowest_ir_version(model);
  if (std::exchange(model.ir_version, lowest) != lowest) context.count_changes();
}

}  // namespace

PassRecord fit_opset() {
  return {
      .summary = "Converts to the nearest opset at which the target runs the model.",
      .details =
          "A model that the target runs at its present opset is not converted. An IR version that the target does not "
          "load is lowered as far as the model allows.",
      .effects = {.opset = true},
      .example = R"(<ir_version: 10, opset_import: ["" : 22]>
g (float[N,2,4] x) => (float[N,2,1] y) { y = GlobalLpPool(x) })",
      .create = [](const Options& /*options*/) { return fit_versions; },
  };
}

}  // namespace onnxmill::passes
