#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "pipeline/plan.h"

namespace onnxmill {

/// What `mark_kept` protected, less what was kept already. It goes by name, so it holds for a fork too.
struct KeepMarks {
  Keep marked;
  Keep kept_before;
};

/// Sets `kept` on what `keep` names, and adds a warning for each node or value name that the model does not have.
KeepMarks mark_kept(Model& model, const Keep& keep, std::vector<std::string>& warnings);

/// Undoes `mark_kept`, so that the next stage starts free.
void unmark_kept(Model& model, const KeepMarks& marks);

}  // namespace onnxmill
