#include "target/target_file.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "schema/signature.h"
#include "support/document.h"
#include "support/hash.h"
#include "support/quantity.h"
#include "support/text.h"
#include "support/yaml_parser.h"
#include "target/needs.h"

namespace onnxmill {
namespace {

using Names = std::vector<std::string_view>;

std::string snake_case(std::string_view camel_case) {
  std::string name;
  for (const char letter : camel_case) {
    if (absl::ascii_isupper(letter) && !name.empty()) name += '_';
    name += absl::ascii_tolower(letter);
  }
  return name;
}

Names names_of(std::span<const TargetWord> words) {
  Names names;
  for (const TargetWord& word : words) names.emplace_back(word.name);
  return names;
}

size_t index_among(const Yaml& word, const Names& names, std::string_view kind) {
  const auto found = std::ranges::find(names, word.expect_text(kind));
  if (found == names.end()) word.fail("unknown {} {}{}", kind, word.describe(), alternatives(word.text, names));
  return static_cast<size_t>(found - names.begin());
}

bool flag_of(const Yaml& value, std::string_view what) {
  const auto flag = parse_flag(value.text);
  if (!flag) value.fail("{} must be true or false, not {}", what, value.describe());
  return *flag;
}

std::vector<std::string> texts_of(const Yaml& list, std::string_view what) {
  std::vector<std::string> texts;
  for (const Yaml& item : list.as_list()) texts.push_back(item.expect_text(what));
  return texts;
}

// These leave the field alone if the map lacks the key.
void read_field(const Yaml& map, std::string_view key, int& field) {
  const Yaml* value = map.find(key);
  if (!value) return;
  const int64_t number = parse_integer(value->text).value_or(-1);
  if (number < 0 || number > kUnlimited) value->fail("{} must be a whole number, not {}", key, value->describe());
  field = static_cast<int>(number);
}

void read_field(const Yaml& map, std::string_view key, bool& field) {
  if (const Yaml* value = map.find(key)) field = flag_of(*value, key);
}

void read_field(const Yaml& map, std::string_view key, std::string& field) {
  if (const Yaml* value = map.find(key)) field = value->expect_text(key);
}

void read_field(const Yaml& map, std::string_view key, std::vector<std::string>& field) {
  if (const Yaml* value = map.find(key)) field = texts_of(*value, key);
}

void read_opsets(const Yaml& map, int& first, int& last) {
  read_field(map, "first_opset", first);
  read_field(map, "last_opset", last);
  if (first > last) map.fail("first_opset is {}, which is above last_opset, {}", first, last);
}

ElementType type_named(const Yaml& name) {
  const auto type = find_type(name.expect_text("type"));
  if (!type) name.fail("unknown type {}{}", name.describe(), alternatives(name.text, type_names()));
  return *type;
}

void read_types(const Yaml& map, TypeSet& types) {
  const auto listed = [](const Yaml& list) {
    std::vector<ElementType> named;
    for (const Yaml& name : list.as_list()) named.push_back(type_named(name));
    return named;
  };
  if (const Yaml* list = map.find("types")) types.keep_only(listed(*list));
  if (const Yaml* list = map.find("not_types")) types.remove(listed(*list));
}

/// A list adds to what is inherited; a map of flags can also take away.
template <class Enum>
void read_set(const Yaml* value, std::span<const TargetWord> words, std::string_view kind, std::set<Enum>& set) {
  if (!value) return;
  const Names names = names_of(words);
  const auto member = [&](const Yaml& word) { return static_cast<Enum>(index_among(word, names, kind)); };
  if (!value->is(Yaml::Kind::Map)) {
    for (const Yaml& word : value->as_list()) set.insert(member(word));
  }
  for (const auto& [word, flag] : value->entries) {
    set.erase(member(word));
    if (flag_of(flag, word.text)) set.insert(member(word));
  }
}

/// A misspelled operand or attribute would limit nothing.
void check_limited_names(const Yaml& map, Op op) {
  if (op == Op::Unknown) return;
  const auto check = [op](const Yaml& name, bool is_attribute) {
    std::set<std::string_view> known;
    for (int opset = kNewestOpset; opset > 0 && !known.contains(name.text); --opset) {
      const schema::Signature* signature = schema::signature(op, opset);
      if (!signature) continue;
      for (const schema::AttributeSpec& spec : signature->attributes) {
        if (is_attribute) known.insert(spec.default_value.name);
      }
      for (const auto* list : {&signature->inputs, &signature->outputs}) {
        for (const schema::Parameter& parameter : *list) {
          if (!is_attribute) known.insert(parameter.name);
        }
      }
    }
    index_among(name, {known.begin(), known.end()}, is_attribute ? "attribute" : "operand");
  };
  for (const std::string_view key : {"constant", "from_shapes", "without"}) {
    const Yaml* list = map.find(key);
    for (const Yaml& name : list ? list->as_list() : std::span<const Yaml>()) check(name, false);
  }
  if (const Yaml* attributes = map.find("attributes")) {
    for (const Yaml::Entry& entry : attributes->entries) check(entry.key, true);
  }
}

OperatorForm read_form(const Yaml& map, std::string_view name) {
  map.expect_keys(name, names_of(operator_form_keys()));
  OperatorForm form;
  read_opsets(map, form.first_opset, form.last_opset);
  read_types(map, form.types);
  read_field(map, "min_rank", form.min_rank);
  read_field(map, "max_rank", form.max_rank);
  read_field(map, "max_dynamic_axes", form.max_dynamic_axes);
  read_field(map, "constant", form.constant);
  read_field(map, "from_shapes", form.from_shapes);
  read_field(map, "without", form.without);
  if (const Yaml* attributes = map.find("attributes")) {
    for (const auto& [attribute, values] : attributes->expect_map("attributes"))
      form.attributes[attribute.text] = texts_of(values, attribute.text);
  }
  return form;
}

/// A user who misspells an operator that the runtime lacks must hear of it.
void check_operator_name(const Yaml& name) {
  if (name.text.contains("::") || op_named(name.text) != Op::Unknown) return;
  Names names;
  for (const Op op : operators_with(Trait::Standard)) names.push_back(name_of(op));
  name.fail("the standard has no operator {}{}; write another one as domain::Type, or as ::Type if it has no domain",
            name.describe(), suggestion(name.text, names));
}

void read_operators(const Yaml& map, bool is_built_in, Target& target) {
  for (const auto& [name, value] : map.expect_map("operators")) {
    if (!is_built_in) check_operator_name(name);
    const size_t colons = name.text.rfind("::");
    const std::string type = colons == std::string::npos ? name.text : name.text.substr(colons + 2);
    const std::string domain = colons == std::string::npos ? "" : name.text.substr(0, colons);
    std::vector<OperatorForm>& forms = target.operators[is_default_domain(domain) ? type : name.text];
    forms.clear();
    if (value.is(Yaml::Kind::Scalar) || value.is(Yaml::Kind::Null)) {
      forms.resize(flag_of(value, name.text) ? 1 : 0);
      continue;
    }
    for (const Yaml& form : value.as_list()) {
      forms.push_back(read_form(form, name.text));
      if (!is_built_in) check_limited_names(form, op_named(type, domain));
    }
  }
}

/// Those of the file come before those that it inherits, so that they win.
void read_rule_files(const Yaml& root, std::string_view key, const Document& document,
                     std::vector<std::string>& files) {
  const Yaml* list = root.find(key);
  size_t count = 0;
  for (const Yaml& name : list ? list->as_list() : std::span<const Yaml>()) {
    const std::string path = open_document("rule file", {}, name, document.file.parent_path()).file;
    std::erase(files, path);
    files.insert(files.begin() + std::min(count++, files.size()), path);
  }
}

/// Lays what one file says over what it extends.
void read_fields(const Yaml& root, const Document& document, Target& target) {
  const bool is_built_in = document.file.empty();
  read_field(root, "description", target.description);
  read_field(root, "runtime", target.runtime);
  read_field(root, "tested", target.is_tested);
  read_field(root, "repair", target.repairs);
  read_opsets(root, target.first_opset, target.last_opset);
  read_field(root, "last_ir_version", target.last_ir_version);
  read_types(root, target.types);
  read_field(root, "max_rank", target.max_rank);
  read_set(root.find("needs"), need_words(), "need", target.needs);
  read_set(root.find("quirks"), quirk_words(), "quirk", target.quirks);
  read_field(root, "fusions", target.fusions);
  read_rule_files(root, "rules", document, target.fusion_rules);
  read_rule_files(root, "lowerings", document, target.lowering_rules);
  if (const Yaml* list = root.find("kernel_domains"))
    target.kernel_domains = texts_of(*list, "kernel_domains") | std::ranges::to<std::set>();
  if (const Yaml* unlisted = root.find("unlisted")) {
    target.has_unlisted_standard_operators = index_among(*unlisted, {"standard", "none"}, "choice") == 0;
  }
  for (const std::string_view key : {"probed", "operators"}) {
    if (const Yaml* operators = root.find(key)) read_operators(*operators, is_built_in || key == "probed", target);
  }
}

class TargetReader {
 public:
  Target read(const Document& document) {
    const Yaml root = parse_yaml(document.bytes, document.name, size_);
    if (!root.is(Yaml::Kind::Map)) root.fail("a target is a map, such as `{{version: 1, extends: onnxruntime}}`");
    const Yaml* version = root.find("version");
    if (version && parse_integer(version->text) != 1)
      version->fail("this onnxmill reads targets of version 1, not {}", version->describe());
    root.expect_keys("a target", names_of(target_keys()));

    reading_.push_back(document.identity);
    const Yaml* base = root.find("extends");
    Target target = base ? read(open_base(*base, document)) : Target();
    target.repairs = true;
    target.description.clear();
    read_fields(root, document, target);
    target.name = document.file.empty() ? document.identity : document.file.stem().string();
    if (!document.file.empty()) target.files.push_back(document.file);
    target.fingerprint = Hasher().add(target.fingerprint).add(document.bytes).digest();
    return target;
  }

 private:
  Document open_base(const Yaml& name, const Document& from) const {
    Document base = open_document("target", target_files(), name, from.file.parent_path());
    if (std::ranges::contains(reading_, base.identity))
      name.fail("targets extend each other in a circle: {} -> {}", fmt::join(reading_, " -> "), base.identity);
    if (reading_.size() >= kMaxYamlNesting) name.fail("more than {} targets extend one another", kMaxYamlNesting);
    return base;
  }

  YamlSize size_;
  std::vector<std::string> reading_;
};

}  // namespace

Target read_target(const std::string& name_or_file, const std::filesystem::path& folder) {
  return TargetReader().read(open_document("target", target_files(), name_or_file, folder));
}

Target read_target(const Yaml& name_or_file, const std::filesystem::path& folder) {
  return TargetReader().read(open_document("target", target_files(), name_or_file, folder));
}

std::span<const TargetWord> target_keys() {
  using enum TargetWord::Takes;
  static const std::vector<TargetWord> keys = {
      {"version", "The version of this format, which is 1.", Other},
      {"extends", "A built-in target, or a file relative to this one.", Text},
      {"description", "One line for people.", Text},
      {"runtime", "The runtime's name and version.", Text},
      {"tested", "False if the facts were not tried on the runtime.", Flag},
      {"repair", "False if `run` is only guided by it, and neither repairs nor fails a model.", Flag},
      {"first_opset", "The oldest opset that it loads.", Number},
      {"last_opset", "The newest opset that it loads.", Number},
      {"last_ir_version", "The newest IR version that it loads.", Number},
      {"types", "The only element types that it has.", Types},
      {"not_types", "Element types that it lacks.", Types},
      {"max_rank", "The most axes that a tensor may have.", Number},
      {"needs", "What it demands of a whole model.", Other},
      {"quirks", "Its known faults and habits, which the passes work round.", Other},
      {"kernel_domains", "Domains in which it prefers its own kernels to local functions.", Texts},
      {"fusions", "Passes and built-in pipelines that make a model faster on it.", Texts},
      {"rules", "Files of rules, relative to this one, that are applied wherever they match.", Texts},
      {"lowerings", "Files of rules that are applied only to nodes that it rejects.", Texts},
      {"unlisted", "Whether it has the standard operators that are not listed.", Other},
      {"operators", "For each Type or domain::Type: true, false, its limits, or a list of alternatives.", Other},
      {"probed", "Like `operators`, which wins over it; written by a script.", Other},
  };
  return keys;
}

std::span<const TargetWord> operator_form_keys() {
  using enum TargetWord::Takes;
  static const std::vector<TargetWord> keys = {
      {"first_opset", "The oldest opset at which it runs.", Number},
      {"last_opset", "The newest opset at which it runs.", Number},
      {"types", "The only element types that it runs on.", Types},
      {"not_types", "Element types that it does not run on.", Types},
      {"min_rank", "The fewest axes of its first input.", Number},
      {"max_rank", "The most axes of its first input.", Number},
      {"max_dynamic_axes", "The most axes of its first input whose sizes are not fixed.", Number},
      {"constant", "Inputs that must be constants.", Texts},
      {"from_shapes", "Inputs that may depend on shapes, but not on data.", Texts},
      {"without", "Optional inputs and outputs that it lacks.", Texts},
      {"attributes", "For an attribute, the values that it takes.", Other},
  };
  return keys;
}

std::span<const TargetWord> need_words() {
  static const std::vector<TargetWord> words = {
#define ONNXMILL_NEED(name, meaning) {snake_case(#name), meaning},
#include "target/needs.def"
#undef ONNXMILL_NEED
  };
  return words;
}

std::span<const TargetWord> quirk_words() {
  static const std::vector<TargetWord> words = {
#define ONNXMILL_QUIRK(name, meaning) {snake_case(#name), meaning},
#include "target/quirks.def"
#undef ONNXMILL_QUIRK
  };
  return words;
}

std::vector<std::string_view> type_names() {
  Names names;
  for (int number = 1; const auto type = element_type_from(number); ++number) names.push_back(name_of(*type));
  return names;
}

std::optional<ElementType> find_type(std::string_view name) {
  if (name == "float32") return ElementType::Float32;
  if (name == "float64") return ElementType::Float64;
  const Names names = type_names();
  return element_type_from(1 + (std::ranges::find(names, name) - names.begin()));
}

}  // namespace onnxmill
