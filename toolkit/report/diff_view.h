// What `onnxmill diff` says about two models.
#pragma once

#include <string>

#include "diff/diff.h"
#include "io/load.h"
#include "report/terminal.h"

namespace onnxmill {

struct ComparedModels {
  const LoadedModel& a;
  const LoadedModel& b;
  diff::ModelDiff differences;
};

/// Long lists are cut unless `shows_all`.
std::string describe_diff(const ComparedModels& compared, bool shows_all, const Terminal& terminal);
std::string diff_json(const ComparedModels& compared);

}  // namespace onnxmill
