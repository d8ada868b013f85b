#include "report/target_view.h"

#include <fmt/ranges.h>

#include <functional>

#include "report/json_writer.h"
#include "report/table.h"
#include "rules/rule_file.h"
#include "support/embedded_file.h"
#include "target/target_file.h"

namespace onnxmill {
namespace {

using Phrases = std::vector<std::string>;
using Terms = std::vector<std::string_view>;

std::string label_of(const Target& target) {
  return target.is_tested ? target.runtime : target.runtime + (target.runtime.empty() ? "untested" : ", untested");
}

/// Empty if there is no limit.
std::string describe_range(int first, int lowest, int last) {
  if (first <= lowest) return last == kUnlimited ? "" : fmt::format("up to {}", last);
  if (first == last) return fmt::to_string(first);
  return last == kUnlimited ? fmt::format("from {}", first) : fmt::format("{} to {}", first, last);
}

std::string describe_types(const TypeSet& types) {
  Terms present;
  Terms missing;
  for (int number = 1; const auto type = element_type_from(number); ++number)
    (types.contains(*type) ? present : missing).push_back(name_of(*type));
  if (missing.empty()) return "";
  return missing.size() < present.size() ? fmt::format("not {}", fmt::join(missing, ", "))
                                         : fmt::format("only {}", fmt::join(present, ", "));
}

std::string describe_form(const OperatorForm& form) {
  Phrases limits;
  const auto add = [&](std::string_view lead, const std::string& text) {
    if (!text.empty()) limits.push_back(fmt::format("{}{}", lead, text));
  };
  add("opset ", describe_range(form.first_opset, 1, form.last_opset));
  add("", describe_types(form.types));
  add("rank ", describe_range(form.min_rank, 0, form.max_rank));
  add("dynamic axes ", describe_range(0, 0, form.max_dynamic_axes));
  add("constant ", fmt::to_string(fmt::join(form.constant, ", ")));
  add("from shapes: ", fmt::to_string(fmt::join(form.from_shapes, ", ")));
  add("without ", fmt::to_string(fmt::join(form.without, ", ")));
  for (const auto& [name, values] : form.attributes) add(name + " ", fmt::to_string(fmt::join(values, " or ")));
  return limits.empty() ? "yes" : fmt::to_string(fmt::join(limits, "; "));
}

template <class Enum>
std::string names_in(const std::set<Enum>& set, std::span<const TargetWord> words) {
  Terms names;
  for (const Enum member : set) names.emplace_back(words[static_cast<size_t>(member)].name);
  return fmt::to_string(fmt::join(names, ", "));
}

class TargetSchemaWriter {
 public:
  std::string write() {
    json_.begin_object().field("$schema", "http://json-schema.org/draft-07/schema#").field("title", "onnxmill target");
    object(target_keys());
    json_.key("definitions").begin_object().key("type").begin_object();
    Terms types = type_names();
    types.append_range(Terms{"float32", "float64"});
    json_.field("enum", types).end().key("form").begin_object();
    object(operator_form_keys());
    return json_.end().end().end().take();
  }

 private:
  void refer(std::string_view definition) {
    json_.begin_object().field("$ref", fmt::format("#/definitions/{}", definition)).end();
  }

  /// Opens `anyOf`, with one item and a list of such as the first choices.
  void one_or_many(const std::function<void()>& item) {
    json_.key("anyOf").begin_list();
    item();
    json_.begin_object().field("type", Terms{"array", "null"}).key("items");
    item();
    json_.end();
  }

  void object(std::span<const TargetWord> keys) {
    json_.field("type", "object").field("additionalProperties", false).key("properties").begin_object();
    for (const TargetWord& key : keys) {
      json_.key(key.name).begin_object().field("description", key.meaning);
      property(key);
      json_.end();
    }
    json_.end();
  }

  void property(const TargetWord& key) {
    using enum TargetWord::Takes;
    switch (key.takes) {
      case Text: json_.field("type", "string"); return;
      case Nothing:
      case Flag: json_.field("type", "boolean"); return;
      case Number: json_.field("type", "integer").field("minimum", 0); return;
      case Texts: one_or_many([&] { json_.begin_object().field("type", "string").end(); }); break;
      case Types: one_or_many([&] { refer("type"); }); break;
      case Other: special_property(key.name); return;
    }
    json_.end();
  }

  void special_property(std::string_view name) {
    if (name == "version") {
      json_.field("const", 1);
    } else if (name == "unlisted") {
      json_.field("enum", Terms{"standard", "none"});
    } else if (name == "attributes") {
      json_.field("type", "object");
    } else if (name == "needs" || name == "quirks") {
      const auto words = name == "needs" ? need_words() : quirk_words();
      Terms names;
      for (const TargetWord& word : words) names.emplace_back(word.name);
      one_or_many([&] { json_.begin_object().field("enum", names).end(); });
      json_.begin_object();
      object(words);
      json_.end().end();
    } else {
      json_.field("type", Terms{"object", "null"}).key("additionalProperties").begin_object();
      one_or_many([&] { refer("form"); });
      json_.begin_object().field("type", "boolean").end().end().end();
    }
  }

  JsonWriter json_{/*spread_depth=*/4};
};

}  // namespace

std::string list_targets(const Terminal& terminal) {
  Table table({{}, {}, {}});
  for (const EmbeddedFile& file : target_files()) {
    const Target target = read_target(std::string(file.stem()));
    table.add_row({{target.name, Colour::Bold}, {label_of(target)}, {target.description}});
  }
  return table.render(terminal) + "\n`onnxmill targets NAME` shows one, and `--yaml` prints its file.\n";
}

std::string describe_target(const std::string& name_or_file, const Terminal& terminal) {
  const Target target = read_target(name_or_file);
  Table facts({{}, {}});
  const auto add = [&](std::string name, std::string text) {
    if (!text.empty()) facts.add_row({{std::move(name), Colour::Bold}, {std::move(text)}});
  };
  add("Target", target.name);
  add("Description", target.description);
  add("Runtime", label_of(target));
  add("Repairs", target.repairs ? "" : "none; it only guides the passes");
  add("Opsets", describe_range(target.first_opset, 1, target.last_opset));
  add("IR versions", describe_range(0, 0, target.last_ir_version));
  add("Types", describe_types(target.types));
  add("Rank", describe_range(0, 0, target.max_rank));
  add("Needs", names_in(target.needs, need_words()));
  add("Quirks", names_in(target.quirks, quirk_words()));
  add("Kernel domains", fmt::to_string(fmt::join(target.kernel_domains, ", ")));
  add("Fusions", fmt::to_string(fmt::join(target.fusions, ", ")));
  for (const auto& [heading, files] : {std::pair("Rules", target.fusion_rules), {"Lowerings", target.lowering_rules}}) {
    const std::vector<rules::Rule> read = rules::read_rule_files(files);
    add(heading, fmt::to_string(fmt::join(read | std::views::transform(&rules::Rule::name), ", ")));
  }
  add("Operators", target.has_unlisted_standard_operators ? "those of the standard, and as listed" : "only as listed");

  Table operators({{}, {}});
  for (const auto& [name, forms] : target.operators) {
    if (forms.empty()) operators.add_row({{name}, {"no", Colour::Red}});
    for (const OperatorForm& form : forms) operators.add_row({{name}, {describe_form(form)}});
  }
  return facts.render(terminal) + operators.render(terminal, 2);
}

std::string target_schema() { return TargetSchemaWriter().write(); }

}  // namespace onnxmill
