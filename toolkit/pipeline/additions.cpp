#include "pipeline/additions.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <utility>

#include "pipeline/option_values.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

/// In the order in which they should run.
enum class Phase : uint8_t { Interface, Optimization, Opset, Floats, Integers, Labels };

Phase phase_of(const Step& step) {
  if (step.is_repeat()) return std::ranges::max(step.body | std::views::transform(phase_of));
  const Effects& effects = step.record->effects;
  if (effects.precision) return effects.opset ? Phase::Integers : Phase::Floats;
  if (effects.shapes || effects.extent) return Phase::Interface;
  if (effects.opset) return Phase::Opset;
  return effects.any() ? Phase::Labels : Phase::Optimization;
}

bool is_lossy(const Step& step) { return phase_of(step) == Phase::Floats || phase_of(step) == Phase::Integers; }

/// Most optimizations should see the model as it was exported too, as users write their rules for that. But a fusion
/// takes in more of a graph that is tidy.
bool runs_early_too(const Step& step) { return step.record->family != "composites" && step.record->family != "tuning"; }

Step step_for(const PassRecord& record, std::string where) {
  return {.record = &record, .options = Options::defaults(record.options), .where = std::move(where)};
}

TextMap assignments(const TextList& arguments, std::string_view flag, std::string_view form) {
  TextMap values;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.rfind('=');
    if (equals == std::string::npos || equals == 0) throw UsageError("{} {}: expected {}", flag, argument, form);
    const std::string value = argument.substr(equals + 1);
    const auto entry = values.try_emplace(argument.substr(0, equals), value).first;
    if (entry->second != value)
      throw UsageError(R"({} gives "{}" both {} and {})", flag, entry->first, entry->second, value);
  }
  return values;
}

bool stage_runs(const PipelineSource& source, size_t stage, const PassRecord* pass) {
  bool is_found = false;
  for_each_pass(source.bodies[stage].steps, [&](const Step& step) { is_found |= step.record == pass; });
  return is_found;
}

bool lineage_runs(const PipelineSource& source, std::optional<size_t> stage, const PassRecord* pass) {
  return stage && (stage_runs(source, *stage, pass) || lineage_runs(source, source.stages[*stage].parent, pass));
}

/// Moves the stage's output to a child of the same name, so that what is added for that output reaches no other.
void split_off_output(size_t index, PipelineSource& source) {
  Stage leaf{
      .name = source.stages[index].name, .parent = index, .output = std::exchange(source.stages[index].output, {})};
  StageSource body{.sections = source.bodies[index].sections};
  source.stages[index].children.push_back(source.stages.size());
  source.stages.push_back(std::move(leaf));
  source.bodies.push_back(std::move(body));
}

void edit_passes(std::vector<Step>& steps, const std::function<void(Step&)>& edit) {
  for (Step& step : steps) step.is_repeat() ? edit_passes(step.body, edit) : edit(step);
}

}  // namespace

Additions::Additions(const PlanRequest& request, const PassRegistry& passes, PipelineSource& source) {
  for (const Stage& stage : source.stages) stages_.push_back({.starts_from_input = !stage.parent});
  if (!request.input_shapes.empty() || !request.dims.empty()) {
    shapes_ = step_for(*passes.find("set_input_shapes"), request.dims.empty() ? "--input-shape" : "--dim");
    shapes_->options.values["inputs"] =
        assignments(request.input_shapes, "--input-shape", "NAME=SIZES, such as image=1,3,224,224");
    shapes_->options.values["dims"] = assignments(request.dims, "--dim", "NAME=SIZE, such as batch=1");
  }
  if (request.opset) add_opset(*request.opset, passes, source);
  std::set<const PassRecord*> added;
  if (shapes_) added.insert(shapes_->record);
  if (opset_) added.insert(opset_->record);
  for (const std::string& argument : request.passes) {
    const std::string where = "--pass " + argument;
    if (argument.empty()) throw UsageError("--pass needs the name of a pass");
    for (const std::string& name : split(argument, ',')) {
      const Yaml given = Yaml::scalar(name, where);
      const PassRecord& record = pass_named(given, passes);
      if (added.insert(&record).second) add_pass(step_for(record, where), source);
    }
  }
  source.added_passes.insert_range(added);
}

void Additions::add_opset(const std::string& text, const PassRegistry& passes, const PipelineSource& source) {
  Step& conversion = opset_.emplace(step_for(*passes.find("convert_opset"), "--opset " + text));
  const OptionSpec& spec = *std::ranges::find(conversion.record->options, "target", &OptionSpec::name);
  const auto number = parse_integer(text);
  if (!number || static_cast<double>(*number) < spec.minimum || static_cast<double>(*number) > spec.maximum)
    throw UsageError(R"(--opset: expected {}, not "{}")", describe_type(spec), text);
  conversion.options.values["target"] = *number;

  for (const auto& [stage, body] : std::views::zip(source.stages, source.bodies)) {
    for_each_pass(body.steps, [&](const Step& step) {
      const auto* own = step.record == conversion.record ? step.options.find<int64_t>("target") : nullptr;
      if (!own || *own == *number || step.options.get<bool>("or_lower")) return;
      warnings_.push_back(
          fmt::format(R"({}: stage "{}" no longer converts to opset {})", conversion.where, stage.name, *own));
    });
  }
}

void Additions::add_pass(const Step& step, PipelineSource& source) {
  const bool ends_outputs = phase_of(step) > Phase::Opset;
  bool is_added = false;
  // Stages that are split off get their turn in this very loop.
  for (size_t index = 0; index < source.stages.size(); ++index) {
    const Stage& stage = source.stages[index];
    if ((ends_outputs ? !stage.output : stage.parent.has_value()) || lineage_runs(source, index, step.record)) continue;
    if (ends_outputs && !stage.children.empty()) {
      split_off_output(index, source);
      stages_.emplace_back();
    } else {
      stages_[index].passes.push_back(step);
      is_added = true;
    }
  }
  if (!is_added) warnings_.push_back(fmt::format("{}: the pipeline runs {} anyway", step.where, step.record->name));
}

void Additions::check(const Adjustments& command_line) const {
  const auto check_one = [&](const PassSelector& pass) {
    if (opset_ && pass.record == opset_->record) throw UsageError("{} contradicts {}", pass.where, opset_->where);
  };
  std::ranges::for_each(command_line.skips, check_one);
  std::ranges::for_each(command_line.settings, check_one, &Setting::pass);
}

void Additions::apply(size_t stage, std::vector<Step>& steps) const {
  const auto& [starts_from_input, passes] = stages_[stage];
  if (opset_) erase_passes(steps, [&](const Step& step) { return step.record == opset_->record; });
  if (starts_from_input) insert_around_optimizations(passes, steps);
  for (const Step& added : passes) {
    if (phase_of(added) <= Phase::Opset) continue;
    const auto comes_first = [&](const Step& step) { return phase_of(step) <= phase_of(added); };
    steps.insert(std::ranges::find_if(steps | std::views::reverse, comes_first).base(), added);
  }
  if (shapes_) apply_shapes(starts_from_input, steps);
}

void Additions::insert_around_optimizations(const std::vector<Step>& added, std::vector<Step>& steps) const {
  const auto first = std::ranges::find_if(steps, [](const Step& step) { return phase_of(step) != Phase::Interface; });
  const auto last = std::ranges::find_if(first, steps.end(), is_lossy);
  const auto in_phase = [](Phase phase) {
    return std::views::filter([phase](const Step& step) { return phase_of(step) == phase; });
  };
  const Step again{.follows_change = true,
                   .body = {std::from_range, std::ranges::subrange(first, last) | in_phase(Phase::Optimization)}};

  std::vector<Step> all(steps.begin(), first);
  const auto append_and_optimize = [&](const Step& step) {
    all.push_back(step);
    if (!again.body.empty()) all.push_back(again);
  };
  all.append_range(added | in_phase(Phase::Interface));
  if (opset_) all.emplace_back(*opset_).options.values["or_higher"] = true;
  if (!again.body.empty()) all.append_range(added | in_phase(Phase::Optimization) | std::views::filter(runs_early_too));
  all.insert(all.end(), first, last);
  if (opset_) append_and_optimize(*opset_);
  std::ranges::for_each(added | in_phase(Phase::Opset), append_and_optimize);
  std::ranges::for_each(added | in_phase(Phase::Optimization), append_and_optimize);
  all.insert(all.end(), last, steps.end());
  steps = std::move(all);
}

/// The flags join a `set_input_shapes` with which the pipeline begins, since they may name the axes that it makes. In
/// any later one, they replace the entries for the same names.
void Additions::apply_shapes(bool starts_from_input, std::vector<Step>& steps) const {
  if (starts_from_input && (steps.empty() || steps.front().record != shapes_->record))
    steps.insert(steps.begin(), *shapes_);
  edit_passes(steps, [&](Step& step) {
    if (step.record != shapes_->record) return;
    const bool takes_all = starts_from_input && &step == &steps.front();
    for (const char* option : {"inputs", "dims"}) {
      auto& entries = std::get<TextMap>(step.options.values.at(option));
      for (const auto& [name, value] : shapes_->options.get<TextMap>(option)) {
        if (takes_all || entries.contains(name)) entries[name] = value;
      }
    }
  });
}

std::shared_ptr<const Target> Additions::narrow(std::shared_ptr<const Target> target) const {
  if (!opset_) return target;
  const auto opset = static_cast<int>(opset_->options.get<int64_t>("target"));
  auto narrowed = std::make_shared<Target>(target ? *target : portable_target());
  if (narrowed->repairs && opset > narrowed->last_opset)
    throw UsageError("{}: the target {} loads opsets up to {}", opset_->where, narrowed->name, narrowed->last_opset);
  if (narrowed->repairs && opset < narrowed->first_opset)
    throw UsageError("{}: the target {} loads opsets from {}", opset_->where, narrowed->name, narrowed->first_opset);
  narrowed->first_opset = narrowed->last_opset = opset;
  return narrowed;
}

}  // namespace onnxmill
