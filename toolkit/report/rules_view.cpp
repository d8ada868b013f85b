#include "report/rules_view.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "report/json_writer.h"
#include "report/table.h"
#include "rules/rule_file.h"
#include "support/quantity.h"
#include "support/text.h"

namespace onnxmill {
namespace {

using verify::RuleVerdict;

constexpr int kRuleVerdictsVersion = 1;

Colour rule_colour(RuleVerdict::Kind kind) {
  if (kind == RuleVerdict::Kind::Failed) return Colour::Red;
  return kind == RuleVerdict::Kind::Passed ? Colour::Green : Colour::Yellow;
}

void write_rule_key(JsonWriter& json, const rules::RuleKey& key) {
  using Types = std::vector<std::string_view>;
  json.key(key.name).begin_object().field("description", key.meaning);
  using enum rules::RuleKey::Takes;
  switch (key.takes) {
    case Text: json.field("type", "string"); break;
    case Flag: json.field("type", "boolean"); break;
    case Opset: json.field("type", "integer").field("minimum", kOldestOpset).field("maximum", kNewestOpset); break;
    case Map: json.field("type", Types{"object", "null"}); break;
    case Texts:
      json.field("type", Types{"array", "string", "null"}).key("items").begin_object().field("type", "string").end();
      break;
    case Examples:
      json.field("type", Types{"array", "object", "string", "null"});
      json.key("items").begin_object().field("type", Types{"object", "string"}).end();
      break;
  }
  json.end();
}

}  // namespace

std::string describe_rule_verdicts(std::span<const rules::Rule> rules, std::span<const RuleVerdict> verdicts,
                                   const Terminal& terminal) {
  using enum RuleVerdict::Kind;
  Table table({{}, {}, {}});
  std::string failures;
  for (const auto& [rule, verdict] : std::views::zip(rules, verdicts)) {
    std::string detail = verdict.kind == Untested ? verdict.reason : "";
    if (verdict.kind == Passed || verdict.kind == Approximate)
      detail =
          fmt::format("{}, relative error up to {:.2g}", format_count(verdict.models, "model"), verdict.relative_error);
    table.add_row({{rule.name}, {std::string(word_for(verdict.kind)), rule_colour(verdict.kind)}, {std::move(detail)}});
    if (verdict.kind == Failed)
      failures += printable(fmt::format("{}: the rule {} failed: {}", rule.where, rule.name, verdict.reason)) + '\n';
  }
  std::vector<std::string> counts;
  for (const RuleVerdict::Kind kind : {Passed, Approximate, Untested, Failed}) {
    if (const auto count = std::ranges::count(verdicts, kind, &RuleVerdict::kind))
      counts.push_back(fmt::format("{} {}", format_count(count), word_for(kind)));
  }
  return fmt::format("{}{}{}{}{}\n", table.render(terminal), failures, format_count(rules.size(), "rule"),
                     counts.empty() ? "" : ": ", fmt::join(counts, ", "));
}

std::string rule_verdicts_json(std::span<const rules::Rule> rules, std::span<const RuleVerdict> verdicts) {
  JsonWriter json(/*spread_depth=*/2);
  json.begin_object().field("version", kRuleVerdictsVersion).key("rules").begin_list();
  for (const auto& [rule, verdict] : std::views::zip(rules, verdicts)) {
    json.begin_object().field("name", rule.name).field("place", rule.where).field("verdict", word_for(verdict.kind));
    json.field("reason", verdict.reason)
        .field("models", verdict.models)
        .field("relative_error", verdict.relative_error)
        .end();
  }
  return json.end().end().take();
}

std::string rules_schema() {
  JsonWriter json(/*spread_depth=*/5);
  const auto open_properties = [&](const std::vector<std::string_view>& required) {
    json.field("type", "object").field("required", required).field("additionalProperties", false);
    json.key("properties").begin_object();
  };
  json.begin_object().field("$schema", "http://json-schema.org/draft-07/schema#").field("title", "onnxmill rules");
  open_properties({"rules"});
  json.key("version").begin_object().field("const", 1).end();
  json.key("rules").begin_object().field("type", "array").key("items").begin_object();
  open_properties({std::from_range, rules::rule_keys() | std::views::filter(&rules::RuleKey::is_required) |
                                        std::views::transform(&rules::RuleKey::name)});
  for (const rules::RuleKey& key : rules::rule_keys()) write_rule_key(json, key);
  return json.end().end().end().end().end().take();
}

}  // namespace onnxmill
