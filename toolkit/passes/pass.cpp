#include "passes/pass.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/walk.h"
#include "rewrite/driver.h"
#include "schema/signature.h"
#include "support/error.h"

namespace onnxmill {

PassContext::PassContext(Model& model, std::stop_token stop, const runtime::Sampler* sampler, const Target& target)
    : rewriter_(model, target), stop_(std::move(stop)), sampler_(sampler), initial_weight_bytes_(weight_bytes(model)) {
  schema::check_signatures(model);
  int opset = model.opset();
  for (const Function* function : model.functions()) opset = std::max(opset, function->body->opset());
  if (opset > kNewestOpset) {
    warn(fmt::format("opset {} is newer than {}, the newest that onnxmill knows, so its nodes are not optimized", opset,
                     kNewestOpset));
  } else if (model.ir_version > kNewestIrVersion) {
    warn(
        fmt::format("IR version {} is newer than {}, the newest that onnxmill knows, so the features that it adds are "
                    "copied unchanged",
                    model.ir_version, kNewestIrVersion));
  }
}

const runtime::Sampler& PassContext::sampler() const {
  if (!sampler_) throw ModelError("the model cannot be run here");
  return *sampler_;
}

void PassContext::apply(std::span<const Pattern> patterns) {
  const std::vector<size_t> counts = Driver(rewriter_, patterns, stop_).run();
  for (size_t index = 0; index < patterns.size(); ++index) count_changes(patterns[index].name, counts[index]);
}

void PassContext::count_changes(const std::string& pattern, size_t count) {
  if (count > 0 || counts_idle_patterns_) pattern_counts_[pattern] += count;
  changes_ += count;
}

std::function<Pass(const Options&)> from_patterns(std::vector<Pattern> patterns) {
  Pass pass = [patterns = std::move(patterns)](PassContext& context) { context.apply(patterns); };
  return [pass = std::move(pass)](const Options& /*options*/) { return pass; };
}

}  // namespace onnxmill
