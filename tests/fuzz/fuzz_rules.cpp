// Reads a file of rules, and applies them to models that are drawn for them, at two opsets.
#include "harness.h"
#include "ir/invariants.h"
#include "passes/rules/apply_rules.h"
#include "rules/rule_file.h"
#include "rules/rule_set.h"
#include "rules/trial_models.h"
#include "schema/signature.h"
#include "support/error.h"

namespace onnxmill::fuzz {
namespace {

void apply_to(Model& model, int opset, const rules::RuleSet& set) {
  try {
    schema::check_signatures(model);
    set.converter().convert(model, opset);
    Rewriter rewriter(model);
    rules::History history;
    set.apply(rewriter, history);
  } catch (const ModelError&) {
    return;
  }
  const auto fault = find_broken_invariant(model);
  require(!fault, fault.value_or(""));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Scratch scratch;
  const std::vector<std::string> paths = {scratch.write("rules.yaml", as_text(data, size))};
  try {
    const rules::RuleSet set(rules::read_rule_files(paths), passes::opset_converter());
    for (const rules::Rule& rule : set.rules()) {
      const rules::Example example = rule.examples.empty() ? rules::Example() : rule.examples.front();
      for (const int opset : {rule.match.opset(), 9 + static_cast<int>(size % 16)}) {
        if (const auto model = draw_trial_model(rule, example, size + opset).model) apply_to(*model, opset, set);
      }
    }
  } catch (const UsageError&) {
    return 0;
  }
  return 0;
}

}  // namespace onnxmill::fuzz
