#include "pipeline/plan.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

#include "pipeline/additions.h"
#include "pipeline/option_values.h"
#include "pipeline/source.h"
#include "pipeline/target_steps.h"
#include "support/hash.h"
#include "support/input_file.h"
#include "support/whole_file.h"
#include "target/target_file.h"

namespace onnxmill {
namespace {

/// Creates the passes, now that their options are final.
void bind_options(std::vector<Step>& steps) {
  for (Step& step : steps) {
    bind_options(step.body);
    if (step.is_repeat()) continue;
    for (const OptionSpec& spec : step.record->options) {
      if (spec.required && step.options.find<std::monostate>(spec.name)) {
        throw YamlError(step.where, fmt::format("{} needs the option {}, which is {}", step.record->name, spec.name,
                                                describe_type(spec)));
      }
    }
    try {
      step.pass = step.record->create(step.options);
    } catch (const UsageError& error) {
      throw YamlError(step.where, fmt::format("{}: {}", step.record->name, error.what()));
    }
  }
}

/// The passes that end every stage, unless the stage ends in them anyway.
std::vector<Step> implied_steps_after(const std::vector<Step>& steps, const PassRegistry& passes) {
  std::vector<Step> implied;
  for (const PassRecord& record : passes.records()) {
    if (steps.empty() || !record.ends_stages || steps.back().record == &record) continue;
    implied.push_back({.record = &record, .options = Options::defaults(record.options), .is_implied = true});
  }
  return implied;
}

void drop_needless_implied_steps(std::vector<Step>& steps) {
  bool rewrites_nodes = false;
  for_each_pass(steps, [&](const Step& step) { rewrites_nodes |= !step.is_implied && step.record->rewrites_nodes(); });
  if (!rewrites_nodes) std::erase_if(steps, std::mem_fn(&Step::is_implied));
}

void hand_up_names(const StagePlan& child, TextList& names) {
  names.append_range(child.keep.values);
  names.append_range(child.values_for_later);
  for (const Step& step : child.steps) names.append_range(values_named_by(step));
}

/// The files that options name, each with the hash of its contents.
using FileHashes = std::map<std::filesystem::path, uint64_t>;

uint64_t hash_of_file(const std::string& path, const Step& step, FileHashes& known) {
  if (const auto found = known.find(path); found != known.end()) return found->second;
  const std::optional<std::string> contents = stamp_of(path) ? read_file(path) : std::nullopt;
  if (!contents) throw YamlError(step.where, fmt::format("{}: {} is not a readable file", step.record->name, path));
  return known[path] = Hasher().add(*contents).digest();
}

void hash_steps(const std::vector<Step>& steps, FileHashes& files, Hasher& hasher) {
  hasher.add(steps.size());
  for (const Step& step : steps) {
    if (step.is_repeat()) {
      hash_steps(step.body, files, hasher.add("repeat").add(step.max_rounds));
      continue;
    }
    hasher.add(step.record->name);
    for (const OptionSpec& spec : step.record->options) {
      OptionValue value = step.options.values.find(spec.name)->second;
      // A file counts by its contents, so that a project may move.
      for (std::string& path : paths_in(value, spec)) {
        path = spec.is_per_model ? std::filesystem::path(path).filename().string()
                                 : fmt::to_string(hash_of_file(path, step, files));
      }
      hasher.add(spec.name).add(format_option(value, spec.type));
    }
  }
}

/// Adds all that decides the model which the stage hands to its children.
void hash_effect(const StagePlan& plan, FileHashes& files, Hasher& hasher) {
  hash_steps(plan.steps, files, hasher);
  if (plan.target) hasher.add(plan.target->fingerprint);
  for (const TextList* names : {&plan.keep.nodes, &plan.keep.values, &plan.keep.ops, &plan.values_for_later}) {
    hasher.add(names->size());
    for (const std::string& name : *names) hasher.add(name);
  }
}

uint64_t fingerprint_of(const StagePlan& plan, Hasher effect) {
  effect.add(plan.save.external_data).add(plan.save.size_threshold).add(plan.save.alignment);
  if (plan.verify) effect.add(verify::hash_of(*plan.verify));
  return effect.digest();
}

}  // namespace

struct Plan::State {
  /// Indices into the source's overrides, rising.
  using Matched = std::vector<size_t>;

  State(PipelineSource read_source, PlanRequest plan_request, PassRegistry registry)
      : passes(std::move(registry)),
        source(std::move(read_source)),
        request(std::move(plan_request)),
        command_line(Adjustments::read(request, source.stages, passes)),
        additions(request, passes, source) {
    if (request.target) target = std::make_shared<Target>(read_target(*request.target));
    source.note_passes_of(target.get(), passes);
    source.check_reach(command_line);
    additions.check(command_line);
    plans_for({});
    // This checks the overrides, and finds their files.
    for (size_t index = 0; index < source.overrides.size(); ++index) plan_stages({index});
    source.files.append_range(std::views::keys(option_files));
    source.files.append_range(target_files);
  }

  const std::vector<StagePlan>& plans_for(const Matched& matched) {
    const std::scoped_lock lock(mutex);
    if (const auto found = variants.find(matched); found != variants.end()) return found->second;
    return variants.emplace(matched, plan_stages(matched)).first->second;
  }

  std::vector<StagePlan> plan_stages(const Matched& matched) {
    std::vector<StagePlan> plans;
    plans.reserve(source.stages.size());
    for (size_t index = 0; index < source.stages.size(); ++index) plans.push_back(plan_stage(index, matched));
    for (size_t index = plans.size(); index-- > 0;) {
      if (const auto parent = source.stages[index].parent) hand_up_names(plans[index], plans[*parent].values_for_later);
    }
    std::vector<Hasher> effects;
    for (size_t index = 0; index < source.stages.size(); ++index) {
      const std::optional<size_t> parent = source.stages[index].parent;
      StagePlan& plan = plans[index];
      effects.push_back(parent ? effects[*parent] : Hasher());
      hash_effect(plan, option_files, effects.back());
      plan.fingerprint = fingerprint_of(plan, effects.back());
      for (const std::string& file : plan.target ? plan.target->files : TextList()) target_files.insert(file);
      if (parent) plan.model_files = plans[*parent].model_files;
      for_each_pass(plan.steps, [&](const Step& step) {
        ModelFiles files = step.record->model_files ? step.record->model_files(step.options) : nullptr;
        if (files) plan.model_files.push_back(std::move(files));
      });
      verifies_any |= plan.verify.has_value();
      reads_model_files |= !plan.model_files.empty();
    }
    return plans;
  }

  StagePlan plan_stage(size_t index, const Matched& matched) const {
    const Stage& stage = source.stages[index];
    auto [steps, sections] = source.bodies[index];
    std::vector<const Override*> overrides;
    for (const size_t match : matched) {
      const Override& entry = source.overrides[match];
      if (entry.only_stage && *entry.only_stage != stage.name) continue;
      overrides.push_back(&entry);
      sections.overlay(entry.sections);
    }
    const std::shared_ptr<const Target> runtime = additions.narrow(target ? target : sections.target());
    const bool is_fitted = runtime && runtime->repairs && stage.output;
    // The flags win over the overrides, which therefore do not reach the steps that the flags add.
    for (const Override* entry : overrides) entry->adjustments.apply(stage, steps);
    additions.apply(index, steps);
    std::vector<Step> ending = is_fitted ? repairs_for(*runtime, passes) : std::vector<Step>();
    ending.append_range(implied_steps_after(ending.empty() ? steps : ending, passes));
    if (is_fitted) ending.append_range(last_steps_for(*runtime, passes));
    for (const Override* entry : overrides) entry->adjustments.apply(stage, ending);
    steps.append_range(ending);
    command_line.apply(stage, steps);
    drop_needless_implied_steps(steps);
    bind_options(steps);

    StagePlan plan{.steps = std::move(steps),
                   .keep = sections.keep(),
                   .target = runtime,
                   .must_suit_target = is_fitted,
                   .save = sections.save()};
    if (request.external_data) plan.save.external_data = *request.external_data;
    sections.adjust_verify(command_line.verify_defaults, command_line.verify);
    if (stage.output) plan.verify = sections.verify(request.verify);
    return plan;
  }

  PassRegistry passes;  ///< Keeps the records of the steps alive.
  PipelineSource source;
  PlanRequest request;
  Adjustments command_line;
  Additions additions;
  std::shared_ptr<const Target> target;  ///< That of the command line.
  std::mutex mutex;
  bool verifies_any = false;
  bool reads_model_files = false;
  FileHashes option_files;
  std::set<std::filesystem::path> target_files;
  std::map<Matched, std::vector<StagePlan>> variants;
};

void for_each_pass(const std::vector<Step>& steps, const std::function<void(const Step&)>& visit) {
  for (const Step& step : steps) step.is_repeat() ? for_each_pass(step.body, visit) : visit(step);
}

void erase_passes(std::vector<Step>& steps, const std::function<bool(const Step&)>& is_unwanted) {
  for (Step& step : steps) erase_passes(step.body, is_unwanted);
  std::erase_if(steps, [&](const Step& step) { return step.is_repeat() ? step.body.empty() : is_unwanted(step); });
}

std::vector<std::string> values_named_by(const Step& step) {
  TextList names;
  for (const Step& inner : step.body) names.append_range(values_named_by(inner));
  if (step.is_repeat()) return names;
  for (const OptionSpec& spec : step.record->options) {
    if (const auto* list = spec.names_values ? step.options.find<TextList>(spec.name) : nullptr)
      names.append_range(*list);
  }
  return names;
}

Plan Plan::load(const PlanRequest& request, const PassRegistry& passes) {
  return Plan(std::make_shared<State>(read_pipeline(request.pipeline, passes), request, passes));
}

Plan Plan::parse(std::string_view yaml, const PlanRequest& request, const PassRegistry& passes) {
  return Plan(std::make_shared<State>(read_pipeline_text(yaml, request.pipeline, passes), request, passes));
}

std::span<const Stage> Plan::stages() const { return state_->source.stages; }

const StagePlan& Plan::stage_plan(size_t stage, const std::filesystem::path& relative_input) const {
  const std::vector<Override>& overrides = state_->source.overrides;
  const auto fits = [&](const Glob& pattern) { return pattern.matches(relative_input.native()); };
  State::Matched matched;
  for (size_t index = 0; index < overrides.size(); ++index) {
    if (std::ranges::any_of(overrides[index].patterns, fits)) matched.push_back(index);
  }
  return state_->plans_for(matched).at(stage);
}

const StagePlan& Plan::stage_plan(size_t stage) const { return state_->plans_for({}).at(stage); }

bool Plan::copies_extra() const { return state_->source.copy_extra; }

std::span<const std::filesystem::path> Plan::files() const { return state_->source.files; }

std::vector<std::string> Plan::warnings() const {
  std::vector<std::string> lines = state_->additions.warnings();
  for (const PassSelector& skip : state_->command_line.skips) {
    if (const auto why = state_->source.why_unreached(skip)) lines.push_back(fmt::format("{}: {}", skip.where, *why));
  }
  const std::scoped_lock lock(state_->mutex);
  if (state_->verifies_any) return lines;
  const PlanRequest& request = state_->request;
  if (!request.data.empty() && !state_->reads_model_files)
    lines.emplace_back("the samples are not used: ask for verification, or take a pipeline such as int8_calibrated");
  for (const std::string& setting : request.settings) {
    if (setting.starts_with("verify.")) lines.push_back(fmt::format("--set {}: nothing is verified", setting));
  }
  return lines;
}

std::vector<std::string> Plan::describe_overrides() const {
  std::vector<std::string> lines;
  for (const Override& entry : state_->source.overrides) lines.push_back(entry.description);
  return lines;
}

}  // namespace onnxmill
