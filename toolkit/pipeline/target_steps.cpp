#include "pipeline/target_steps.h"

#include <algorithm>

#include "passes/lower/replacement.h"
#include "pipeline/source.h"
#include "support/embedded_file.h"
#include "support/quantity.h"
#include "support/text.h"
#include "target/acceptance.h"
#include "target/needs.h"

namespace onnxmill {
namespace {

/// It fuses nothing, so that it does not undo a repair.
constexpr std::string_view kTidying = R"(
  - repeat: [lift_constants, merge_constants, eliminate_no_ops, fold_constants, inline_branches, resolve_sequences,
             fold_shapes, eliminate_common_subexpressions, merge_casts, merge_reshapes, merge_transposes,
             eliminate_dead_code])";
constexpr std::string_view kRepairs = "\n  - repeat: [repair_types, lower_operators]";

std::vector<Step> steps_from(std::string_view list, const PassRegistry& passes) {
  return read_pipeline_text(fmt::format("passes:{}", list), "", passes).bodies.front().steps;
}

std::vector<Step> after_a_change(std::vector<Step> steps) {
  steps.front().follows_change = true;
  return steps;
}

/// None if there are no files.
std::vector<Step> rule_steps(const TextList& files, bool only_rejected, const Target& target,
                             const PassRegistry& passes) {
  if (files.empty()) return {};
  const PassRecord& record = *passes.find("apply_rules");
  Step step{.record = &record,
            .options = Options::defaults(record.options),
            .is_built_in = true,
            .where = target.files.back()};
  step.options.values["file"] = files;
  step.options.values["only_rejected"] = only_rejected;
  return {step};
}

std::string fusions_of(const Target& target, const PassRegistry& passes) {
  std::string list;
  for (const std::string& name : target.fusions) {
    const PassRecord* pass = passes.find(name);
    if (!pass && !std::ranges::contains(pipeline_files(), name, &EmbeddedFile::stem)) {
      std::vector<std::string_view> names;
      for (const PassRecord& record : passes.records()) names.emplace_back(record.name);
      throw UsageError(R"(the target {} lists the fusion "{}", which is neither a pass nor a built-in pipeline{})",
                       target.name, name, suggestion(name, names));
    }
    list += fmt::format("\n  - {}{}", pass ? "" : "include: ", name);
  }
  return list;
}

}  // namespace

std::vector<Step> repairs_for(const Target& target, const PassRegistry& passes) {
  std::vector<Step> steps;
  const auto add = [&](std::string_view list) { steps.append_range(steps_from(list, passes)); };
  const auto add_and_tidy = [&](std::string_view list) {
    add(list);
    steps.append_range(after_a_change(steps_from(kTidying, passes)));
  };
  if (target.has(Need::NoFunctions)) add_and_tidy("\n  - inline_functions: {max_growth: 1GiB}");
  if (target.has(Need::TensorConstants)) add("\n  - lift_constants");
  if (target.has(Need::ForcedSizes)) add_and_tidy("\n  - fit_declarations: {name_axes: false, drop_symbols: false}");
  add_and_tidy("\n  - fit_opset");
  steps.append_range(rule_steps(target.fusion_rules, /*only_rejected=*/false, target, passes));
  if (!target.fusions.empty()) add(fusions_of(target, passes));
  Step repairs = steps_from(kRepairs, passes).front();
  repairs.body.insert_range(repairs.body.begin(),
                            rule_steps(target.lowering_rules, /*only_rejected=*/true, target, passes));
  steps.push_back(repairs);
  steps.append_range(after_a_change(steps_from(kTidying, passes)));
  // Tidying may decide what kept a node from being repaired, or write a node that the target lacks.
  steps.push_back(repairs);
  steps.append_range(after_a_change(steps_from("\n  - repeat: [fold_constants, eliminate_dead_code]", passes)));
  return steps;
}

std::vector<Step> last_steps_for(const Target& target, const PassRegistry& passes) {
  using enum Need;
  std::string list;
  // A pass with a flag for each need, unless the target has none of them.
  const auto add = [&](std::string_view pass, std::initializer_list<std::pair<std::string_view, Need>> flags) {
    if (std::ranges::none_of(flags, [&](const auto& flag) { return target.has(flag.second); })) return;
    list += fmt::format("\n  - {}:", pass);
    for (const auto& [option, need] : flags) list += fmt::format("\n      {}: {}", option, target.has(need));
  };
  add("respell", {{"flat_biases", FlatBiases},
                  {"usual_gelu", UsualGelu},
                  {"hard_sigmoids", NoFalseHardSwish},
                  {"size_factors", NoSizeFactors},
                  {"empty_outputs", ComputedEmptyOutputs}});
  add("fit_declarations",
      {{"forced_sizes", ForcedSizes}, {"name_axes", NamedAxes}, {"drop_symbols", NoDeclaredSymbols}});
  return steps_from(list, passes);
}

void require_acceptance(PassContext& context) {
  const std::vector<Rejection> all = Acceptance(context.target(), context.rewriter().facts()).of(context.model());
  if (all.empty()) return;
  const Rejection& first = all.front();
  std::string reason = first.reason;
  if (first.is_about_operator) {
    const auto refusal = lower::replace_by_lowering(
        *std::ranges::find(first.node->graph(), first.node->id(), &Node::id), context.rewriter());
    if (refusal) reason += fmt::format(", and it cannot be spelled out, since {}", *refusal);
  }
  const std::string others =
      all.size() > 1 ? fmt::format(" (`onnxmill check` lists this and {} more)", format_count(all.size() - 1)) : "";
  throw ModelError("the target {} rejects {}{}: {}; {}{}", context.target().name, first.node ? "the " : "", first.place,
                   reason, first.remedy, others);
}

}  // namespace onnxmill
