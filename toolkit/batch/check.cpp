#include "batch/check.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <map>
#include <new>

#include "batch/discovery.h"
#include "io/load.h"
#include "pipeline/run_stage.h"
#include "support/error.h"
#include "target/acceptance.h"

namespace onnxmill {
namespace {

std::vector<Objection> findings_in(Model& model, const Target& target) {
  PassContext context(model, {}, nullptr, target);
  std::vector<Objection> findings;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const Rejection& one : Acceptance(target, context.rewriter().facts()).of(model)) {
    const auto [place, is_new] = places.try_emplace({one.subject, one.reason}, findings.size());
    if (is_new)
      findings.push_back(
          {.subject = one.subject, .reason = one.reason, .first_place = one.place, .remedy = one.remedy});
    ++findings[place->second].count;
  }
  return findings;
}

void try_repairs(Model& model, const StagePlan& plan, const std::stop_token& stop, CheckResult& result) {
  StagePlan unchecked = plan;
  unchecked.must_suit_target = false;
  try {
    run_stage(model, unchecked, {.stop = stop});
  } catch (const ModelError& error) {
    result.repair_error = error.what();
    return;
  }
  std::vector<Objection> left = findings_in(model, *plan.target);
  for (Objection& finding : result.findings) {
    const auto is_same = [&](const Objection& other) {
      return other.subject == finding.subject && other.reason == finding.reason;
    };
    finding.is_repairable = std::erase_if(left, is_same) == 0;
    if (finding.is_repairable) finding.remedy.clear();
  }
  for (Objection& finding : left) finding.is_left_by_repairs = true;
  result.findings.append_range(left);
}

CheckResult check_model(const FoundFile& file, const Plan& plan, const std::stop_token& stop) {
  CheckResult result{.path = file.path, .error = file.error};
  if (!result.error.empty()) return result;
  try {
    const LoadedModel loaded = load_model(file.path);
    const StagePlan& stage = plan.stage_plan(0);
    result.findings = findings_in(*loaded.model, *stage.target);
    if (!result.findings.empty()) try_repairs(*loaded.model, stage, stop, result);
  } catch (const ModelError& error) {
    result.error = error.what();
  } catch (const std::bad_alloc&) {
    result.error = "out of memory";
  }
  return result;
}

}  // namespace

bool CheckResult::is_accepted() const { return error.empty() && findings.empty(); }

bool CheckResult::is_repairable() const {
  return error.empty() && repair_error.empty() && std::ranges::all_of(findings, &Objection::is_repairable);
}

std::vector<CheckResult> check_models(const InputOptions& inputs, const Plan& plan, const std::stop_token& stop) {
  const std::vector<FoundFile> files = discover(inputs, {}, stop).models;
  std::vector<CheckResult> results(files.size());
  tbb::parallel_for(size_t{0}, files.size(), [&](size_t index) {
    throw_if_stopped(stop);
    results[index] = check_model(files[index], plan, stop);
  });
  return results;
}

}  // namespace onnxmill
