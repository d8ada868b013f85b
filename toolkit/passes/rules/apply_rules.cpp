// Applies the user's own rewrite rules; the work is done in rules/.
#include "passes/rules/apply_rules.h"

#include <algorithm>
#include <memory>

#include "passes/convert/convert_opset.h"
#include "passes/convert/opset/adapters.h"
#include "passes/pass.h"
#include "rules/rule_file.h"
#include "rules/rule_set.h"
#include "schema/signature.h"

namespace onnxmill::passes {
namespace {

bool means_same(Op op, int from, int to) {
  for (int version = std::min(from, to) + 1; version <= std::max(from, to); ++version) {
    const schema::Signature* older = schema::signature(op, version - 1);
    const schema::Signature* newer = schema::signature(op, version);
    if (!older || !newer || (older != newer && !opset::changes_only_types(op, version))) return false;
  }
  return std::max(from, to) <= kNewestOpset;
}

void convert(Model& model, int opset) {
  PassContext context(model);
  convert_to_opset(opset, context);
}

std::vector<rules::Rule> rules_of(const Options& options) {
  const auto* files = options.find<TextList>("file");
  std::vector<rules::Rule> all = rules::read_rule_files(files ? *files : TextList());
  Yaml own{.kind = Yaml::Kind::Map, .where = "match"};
  for (const char* key : {"match", "replace", "where"}) {
    if (const auto* text = options.find<std::string>(key))
      own.entries.push_back({Yaml::scalar(key, key), Yaml::scalar(*text, key)});
  }
  if (own.entries.empty() && !files)
    throw UsageError("it needs a file of rules, as in apply_rules: {{file: house.yaml}}");
  if (own.entries.empty()) return all;
  own.entries.push_back({Yaml::scalar("name", ""), Yaml::scalar("inline", "")});
  all.push_back(rules::read_rule(own));
  return all;
}

Pass create(const Options& options) {
  const auto set = std::make_shared<const rules::RuleSet>(rules_of(options), opset_converter());
  return [set, is_lowering = options.get<bool>("only_rejected")](PassContext& context) {
    const rules::Outcome outcome = set->apply(context.rewriter(), context.state<rules::History>(),
                                              {.is_lowering = is_lowering, .stop = context.stop()});
    for (const auto& [rule, count] : outcome.counts) context.count_changes(rule->name, count);
  };
}

}  // namespace

rules::OpsetConverter opset_converter() { return {means_same, convert}; }

PassRecord apply_rules() {
  return {
      .summary = "Applies your own rewrite rules.",
      .details =
          "A rule finds some nodes and puts others in their place; both are written in ONNX text. The manual's page on "
          "rules has the format, and `onnxmill rules FILE` tests a file.",
      .options = {{.name = "file", .type = OptionType::Files, .summary = "The file of rules, or several."},
                  {.name = "match", .type = OptionType::Text, .summary = "For one rule without a file: what to find."},
                  {.name = "replace", .type = OptionType::Text, .summary = "What takes its place."},
                  {.name = "where", .type = OptionType::Text, .summary = "Its condition."},
                  {.name = "only_rejected",
                   .type = OptionType::Flag,
                   .summary = "Apply a rule only where the target rejects one of the matched nodes.",
                   .default_value = false}},
      .example = "g (float[N] x) => (float[N] y) { y = Mul(x, x) }",
      .example_options = R"({match: "(x) => (y) { y = Mul(x, x) }", replace: "(x) => (y) { y = acme.Square(x) }"})",
      .create = create,
      .why_idle = "no rule matched; `--explain OPERATOR` says why",
  };
}

}  // namespace onnxmill::passes
