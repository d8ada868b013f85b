#include "report/pipeline_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "pipeline/source.h"
#include "report/json_writer.h"
#include "support/embedded_file.h"
#include "support/overloaded.h"

namespace onnxmill {
namespace {

using Words = std::vector<std::string_view>;

/// Numbers that YAML, or one version of it, leaves as text.
constexpr std::string_view kNumberPattern = R"(^[-+]?([0-9_]*\.?[0-9_]+\.?([eE][-+]?[0-9]+)?|\.?inf)$)";
constexpr std::string_view kSizePattern = R"(^[0-9_]*\.?[0-9_]+([eE][-+]?[0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$)";
constexpr std::string_view kFlagPattern =
    "^([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy](es)?|YES|[Nn]o?|NO|[Oo]n|ON|[Oo]ff|OFF|0|1)$";

class SchemaWriter {
 public:
  explicit SchemaWriter(const PassRegistry& passes) : passes_(passes) {}

  std::string write() {
    json_.begin_object()
        .field("$schema", "http://json-schema.org/draft-07/schema#")
        .field("title", "onnxmill pipeline");
    closed_object([&] {
      json_.key("version").begin_object().field("const", 1).end();
      refer("passes", "steps");
      json_.key("stages").begin_object().field("type", "object").field("minProperties", 1);
      refer("additionalProperties", "stage");
      json_.end();
      refer("output", "output");
      refer_to_sections();
      option("copy_extra", copy_extra_spec());
      json_.key("overrides").begin_object().field("type", "array");
      refer("items", "override");
      json_.end();
    });
    json_.key("oneOf").begin_list();
    for (const std::string_view form : {"passes", "stages"}) json_.begin_object().field("required", Words{form}).end();
    json_.end();

    json_.key("definitions").begin_object();
    define_steps();
    define_stage();
    define_override();
    define_sections();
    for (const PassRecord& pass : passes_.records()) define_options(pass.name, pass.summary, pass.options);
    return json_.end().end().take();
  }

 private:
  void refer(std::string_view key, std::string_view definition) { refer_here(definition, json_.key(key)); }
  static void refer_here(std::string_view definition, JsonWriter& json) {
    json.begin_object().field("$ref", fmt::format("#/definitions/{}", definition)).end();
  }
  void refer_to_sections() {
    for (const std::string_view section : {"keep", "save", "verify", "target"}) refer(section, section);
  }

  /// Makes the open schema that of an object with no other properties than those written.
  void closed_object(const std::function<void()>& write_properties, const Words& types = {"object"}) {
    json_.field("type", types).field("additionalProperties", false).key("properties").begin_object();
    write_properties();
    json_.end();
  }

  void text(std::string_view key, std::string_view description) {
    json_.key(key).begin_object().field("description", description).field("type", "string").end();
  }

  void texts(std::string_view key, std::string_view description) {
    json_.key(key).begin_object().field("description", description).field("type", Words{"array", "string"});
    json_.key("items").begin_object().field("type", "string").end().end();
  }

  void number(const OptionSpec& spec, std::string_view type, std::string_view pattern) {
    json_.field("type", Words{type, "string", "null"}).field("pattern", pattern);
    if (spec.minimum > -0x1p63) json_.field("minimum", spec.minimum);
    if (spec.maximum < 0x1p63) json_.field("maximum", spec.maximum);
  }

  void option(std::string_view key, const OptionSpec& spec) {
    json_.key(key).begin_object().field("description", spec.summary);
    switch (spec.type) {
      case OptionType::Flag:
        json_.field("type", Words{"boolean", "string", "null"}).field("pattern", kFlagPattern);
        break;
      case OptionType::Integer: number(spec, "integer", kNumberPattern); break;
      case OptionType::Size: number(spec, "integer", kSizePattern); break;
      case OptionType::Number: number(spec, "number", kNumberPattern); break;
      case OptionType::Text:
      case OptionType::File:
        spec.choices.empty() ? json_.field("type", Words{"string", "number", "null"})
                             : json_.field("enum", spec.choices);
        break;
      case OptionType::List:
      case OptionType::Files:
        json_.field("type", Words{"array", "string", "number", "null"}).key("items").begin_object();
        spec.choices.empty() ? json_.field("type", Words{"string", "number"}) : json_.field("enum", spec.choices);
        json_.end();
        break;
      case OptionType::Map: json_.field("type", Words{"object", "null"}); break;
    }
    std::visit(Overloaded{[](std::monostate) {}, [&](const TextMap& map) { json_.key("default").entries(map); },
                          [&](const auto& value) { json_.field("default", value); }},
               spec.default_value);
    json_.end();
  }

  void define_options(std::string_view name, std::string_view description, std::span<const OptionSpec> specs,
                      Words types = {"object", "null"}) {
    Words required;
    for (const OptionSpec& spec : specs) {
      if (spec.required) required.push_back(spec.name);
    }
    json_.key(name).begin_object().field("description", description);
    if (!required.empty()) {
      json_.field("required", required);
      std::erase(types, "null");
    }
    closed_object([&] { std::ranges::for_each(specs, [&](const OptionSpec& spec) { option(spec.name, spec); }); },
                  types);
    json_.end();
  }

  void define_steps() {
    json_.key("steps").begin_object().field("type", Words{"array", "null"}).key("items").begin_object();
    refer_here("steps", json_.key("anyOf").begin_list());
    for (const PassRecord& record : passes_.records()) {
      if (std::ranges::any_of(record.options, &OptionSpec::required)) continue;
      json_.begin_object().field("const", record.name).field("description", record.summary).end();
    }
    json_.begin_object().field("minProperties", 1).field("maxProperties", 1);
    closed_object([&] {
      for (const std::string_view keyword : {"include", "repeat"}) refer(keyword, keyword);
      for (const PassRecord& pass : passes_.records()) refer(pass.name, pass.name);
    });
    json_.end().end().end().end();

    Words builtins;
    for (const EmbeddedFile& builtin : pipeline_files()) builtins.push_back(builtin.stem());
    json_.key("include").begin_object().field("description", "A built-in pipeline, or a file relative to this one.");
    json_.field("type", "string").field("examples", builtins).end();

    json_.key("repeat").begin_object().field("description", "Runs passes until they change nothing.");
    refer_here("steps", json_.key("anyOf").begin_list());
    json_.begin_object().field("required", Words{"passes"});
    closed_object([&] {
      refer("passes", "steps");
      option("max_rounds", max_rounds_spec());
    });
    json_.end().end().end();
  }

  void define_stage() {
    text("output", "A path in the output directory; {dir}, {stem} and {name} stand for the input's.");
    json_.key("stage").begin_object();
    closed_object([&] {
      text("from", "The stage whose result this one starts from; without it, the input.");
      refer("passes", "steps");
      refer("output", "output");
      refer_to_sections();
    });
    json_.end();
  }

  void define_override() {
    json_.key("override").begin_object().field("required", Words{"match"});
    closed_object([&] {
      texts("match", "Patterns for a model's path below its input directory.");
      texts("skip", "Passes to leave out, each as [STAGE:]PASS.");
      json_.key("set").begin_object().field("description", "Options, each as [STAGE:]PASS.OPTION: VALUE.");
      json_.field("type", "object").end();
      refer_to_sections();
    });
    json_.end();
  }

  void define_sections() {
    text("target", "The runtime to fit the output to: a built-in target, or a file relative to this one.");
    define_options("keep", "What the passes must leave alone.", keep_specs());
    define_options("save", "How the output is written.", save_specs());
    define_options("verify", "Compares the output with the input in ONNX Runtime.", verify_specs(),
                   {"object", "boolean", "null"});
  }

  const PassRegistry& passes_;
  JsonWriter json_{/*spread_depth=*/6};
};

}  // namespace

std::string pipeline_schema(const PassRegistry& passes) { return SchemaWriter(passes).write(); }

}  // namespace onnxmill
