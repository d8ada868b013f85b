// What a target would reject in each model, and what a run would repair.
#pragma once

#include <cstddef>
#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "batch/run_options.h"
#include "pipeline/plan.h"

namespace onnxmill {

/// All the places in one model that are rejected for one reason.
struct Objection {
  std::string subject;
  std::string reason;
  std::string first_place;
  size_t count = 0;
  bool is_repairable = false;
  /// The model does not have it yet, but a run would be left with it.
  bool is_left_by_repairs = false;
  std::string remedy;  ///< Empty if it is repairable.
};

struct CheckResult {
  std::filesystem::path path;
  std::vector<Objection> findings;
  std::string error;         ///< Why it could not be checked.
  std::string repair_error;  ///< Why a run would fail before it is done.

  bool is_accepted() const;
  /// Whether a run would give a model that the target accepts.
  bool is_repairable() const;
};

/// Holds each model against the target of the plan's first stage, and tries that stage on it in memory. The results are
/// sorted by path. Throws UsageError or Cancelled.
std::vector<CheckResult> check_models(const InputOptions& inputs, const Plan& plan, const std::stop_token& stop);

}  // namespace onnxmill
