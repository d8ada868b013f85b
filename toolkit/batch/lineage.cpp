#include "batch/lineage.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/clone.h"

namespace onnxmill {

std::vector<size_t> lineage_of(const Plan& plan, size_t stage) {
  std::vector<size_t> lineage;
  for (std::optional<size_t> step = stage; step; step = plan.stages()[*step].parent) lineage.push_back(*step);
  std::ranges::reverse(lineage);
  return lineage;
}

std::unique_ptr<Model> inherit_model(const Plan& plan, size_t stage, std::unique_ptr<Model>& parents_model) {
  const bool is_only_child = std::ranges::count(plan.stages(), plan.stages()[stage].parent, &Stage::parent) == 1;
  return is_only_child ? std::move(parents_model) : clone(*parents_model);
}

}  // namespace onnxmill
