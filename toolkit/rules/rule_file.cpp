#include "rules/rule_file.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <array>
#include <ranges>

#include "rules/evaluation.h"
#include "rules/sides.h"
#include "support/document.h"
#include "support/hash.h"
#include "support/quantity.h"
#include "support/text.h"
#include "support/yaml_parser.h"

namespace onnxmill::rules {
namespace {

constexpr size_t kMaxNameBytes = 100;
constexpr int64_t kMaxExampleElements = int64_t{1} << 24;

bool may_round(const Node* node) {
  constexpr auto kExact = std::to_array({Op::Clip, Op::Constant, Op::Max, Op::Min, Op::Neg, Op::Shape, Op::Where});
  return !has(*node, Trait::MovesData | Trait::Compares | Trait::Idempotent) &&
         !std::ranges::contains(kExact, node->op());
}

bool may_round_otherwise(const Rule& rule) {
  std::vector<const Node*> nodes = rule.match.nodes;
  nodes.append_range(rule.replacement.nodes);
  return std::ranges::all_of(nodes, [](const Node* node) { return has(*node, Trait::Standard); }) &&
         std::ranges::any_of(nodes, may_round);
}

class RuleReader {
 public:
  RuleReader(const Yaml& map, std::string_view file) : map_(map), file_(file) {}

  Rule read() && {
    if (!map_.is(Yaml::Kind::Map)) map_.fail("a rule is a map with name, match and replace, not {}", map_.describe());
    map_.expect_keys("a rule", std::vector(std::from_range, rule_keys() | std::views::transform(&RuleKey::name)));
    for (const RuleKey& key : rule_keys()) {
      if (key.is_required && !map_.find(key.name)) map_.fail("the rule has no {}", key.name);
    }
    read_name(*map_.find("name"));
    read_sides(source(*map_.find("match"), "match"), source(*map_.find("replace"), "replace"), read_opset(), rule_);
    rule_.identity = Hasher().add(map_.find("match")->text).add(map_.find("replace")->text).digest();
    learn_names();
    for (const Yaml& name : list("optional")) rule_.optional.push_back(optional_input(name));
    for (const Yaml& text : list("where")) read_condition(text);
    read_computed();
    check_references();
    for (const Yaml& example : list("examples")) rule_.examples.push_back(read_example(example));
    if (const Yaml* flag = map_.find("approximate")) {
      if (!parse_flag(flag->text)) flag->fail("approximate must be true or false, not {}", flag->describe());
      rule_.is_approximate = *parse_flag(flag->text);
    }
    rule_.is_inexact = !rule_.is_approximate && may_round_otherwise(rule_);
    return std::move(rule_);
  }

 private:
  std::span<const Yaml> list(std::string_view key) const {
    return map_.find(key) ? map_.find(key)->as_list() : std::span<const Yaml>();
  }
  SourceText source(const Yaml& scalar, std::string_view key) const { return {scalar, key, rule_.name, file_}; }

  Expression expression(const Yaml& scalar, std::string_view key) const {
    return source(scalar, key).parsed([&](std::string_view text) { return parse_expression(text, vocabulary_); });
  }

  void read_name(const Yaml& name) {
    rule_.name = name.expect_text("the name of a rule");
    rule_.where = map_.where;
    if (rule_.name.empty() || rule_.name.size() > kMaxNameBytes || printable(rule_.name) != rule_.name)
      name.fail("the name of a rule is one line of up to {} bytes", kMaxNameBytes);
  }

  std::optional<int> read_opset() const {
    const Yaml* value = map_.find("opset");
    if (!value) return std::nullopt;
    const int64_t opset = parse_integer(value->text).value_or(0);
    if (opset < kOldestOpset || opset > kNewestOpset)
      value->fail("opset must be a number from {} to {}, not {}", kOldestOpset, kNewestOpset, value->describe());
    return static_cast<int>(opset);
  }

  void learn_names() {
    const auto learn = [](std::vector<std::string>& names, const std::string& name) {
      if (!name.empty() && !std::ranges::contains(names, name)) names.push_back(name);
    };
    for (const Node* node : rule_.match.nodes) {
      for (const Attribute& attribute : node->attributes()) learn(vocabulary_.attributes, attribute.reference);
      for (const auto values : {node->inputs(), node->outputs()}) {
        for (const Value* value : values) {
          if (value && !std::ranges::contains(vocabulary_.values, value)) vocabulary_.values.push_back(value);
        }
      }
    }
    for (const Value* value : vocabulary_.values) {
      const Type* type = declared_type(*value);
      for (const Extent& extent : type ? type->shape.value_or(Shape()) : Shape())
        learn(vocabulary_.sizes, extent.name() ? *extent.name() : "");
    }
  }

  const Value& input_named(const Yaml& name) const {
    std::vector<std::string_view> names;
    for (const Port& port : rule_.match.graph().inputs()) {
      if (port.value->name == name.expect_text("the name of an input")) return *port.value;
      names.emplace_back(port.value->name);
    }
    name.fail("the match has no input {}{}", name.describe(), alternatives(name.text, names));
  }

  const Value* optional_input(const Yaml& name) const {
    const Value& input = input_named(name);
    if (std::ranges::contains(rule_.search, &input, &SearchStep::link))
      name.fail("{} cannot be optional, since it alone joins the nodes of the match", input.name);
    return &input;
  }

  void read_condition(const Yaml& text) {
    Expression condition = expression(text, "where");
    using enum Expression::Kind;
    constexpr auto kTests = std::to_array({IsConstant, IsPresent, Equal, Less, In, Not, And, Or});
    if (!std::ranges::contains(kTests, condition.kind) && !condition.constant.get<bool>())
      source(text, "where").fail_at(0, "a condition is true or false, as `rank(x) == 2` is");
    rule_.conditions.push_back({std::string(trimmed(text.text)), std::move(condition)});
  }

  void read_computed() {
    const Yaml* map = map_.find("compute");
    for (const auto& [name, text] : map ? map->expect_map("compute") : std::span<const Yaml::Entry>()) {
      const std::string bare = name.text.substr(name.text.starts_with('@') ? 1 : 0);
      if (std::ranges::contains(vocabulary_.attributes, bare)) name.fail("the match binds @{} already", bare);
      rule_.computed.emplace(bare, list_or_expression(text, "compute"));
    }
  }

  /// YAML takes `[1, rank(x)]` for a list of its own.
  Expression list_or_expression(const Yaml& value, std::string_view key) const {
    if (!value.is(Yaml::Kind::List)) return expression(value, key);
    Expression list{.kind = Expression::Kind::List};
    for (const Yaml& item : value.items) list.operands.push_back(expression(item, key));
    return list;
  }

  void check_references() const {
    for (const Node* node : rule_.replacement.nodes) {
      for (const Attribute& attribute : node->attributes()) {
        const std::string& name = attribute.reference;
        if (name.empty() || std::ranges::contains(vocabulary_.attributes, name) || rule_.computed.contains(name))
          continue;
        const SourceText text = source(*map_.find("replace"), "replace");
        text.fail_at(text.text().find('@' + name),
                     fmt::format("the match does not bind @{}, and `compute` does not give it", name));
      }
    }
  }

  Example read_example(const Yaml& entry) const {
    Example example{.where = entry.where};
    if (entry.is(Yaml::Kind::Scalar)) {
      const SourceText text = source(entry, "an example");
      example.model =
          text.parsed([&](std::string_view model) { return parse_fragment(model, rule_.match.opset()).model; });
      if (std::ranges::any_of(example.model->graph(), &Node::has_references))
        text.fail_at(text.text().find('@'), "a model gives each attribute a value");
      return example;
    }
    for (const auto& [name, value] : entry.expect_map("an example")) {
      const std::string bare = name.text.substr(name.text.starts_with('@') ? 1 : 0);
      if (std::ranges::contains(vocabulary_.attributes, bare)) {
        example.attributes.emplace(bare, plain_answer(value));
      } else {
        example.inputs.emplace(input_named(name).name, read_example_input(value));
      }
    }
    return example;
  }

  static Answer plain_answer(const Yaml& value) {
    if (value.is(Yaml::Kind::List))
      return {Answer::List(std::from_range, value.items | std::views::transform(plain_answer))};
    const auto number = parse_number(value.expect_text("an attribute"));
    const auto whole = value.text.contains('.') ? std::nullopt : parse_integer(value.text);
    if (whole) return {Dim(*whole)};
    return number ? Answer{Answer::Real{*number}} : Answer{value.text};
  }

  /// `float[2,3]`, or `float[2] {1, 2}`.
  static ExampleInput read_example_input(const Yaml& value) {
    constexpr std::string_view kForm = R"(write an input as "float[2,3]", or a constant as "float[2] {1, 2}")";
    if (!value.is(Yaml::Kind::Scalar)) value.fail("{}", kForm);
    const std::string_view text = value.text;
    const std::string_view type = text.substr(0, text.find_first_of("={"));
    const std::string contents = text.contains('{') ? fmt::format(" = {}", text.substr(text.find('{'))) : "";
    try {
      const auto model = parse_fragment(fmt::format("({} x{}) => (x) {{}}", type, contents), kUsualOpset).model;
      const std::span inputs = model->graph().inputs();
      if (inputs.size() != 1 || !inputs[0].declaration.type.shape) value.fail("{}", kForm);
      ExampleInput input{inputs[0].declaration.type.element};
      for (const Extent& extent : *inputs[0].declaration.type.shape)
        input.dims.push_back(extent.number() ? *extent.number() : -1);
      const auto count = element_count(input.dims);
      if (!count || *count > kMaxExampleElements)
        value.fail("an example needs sizes that are numbers, and at most {} elements",
                   format_count(kMaxExampleElements));
      if (inputs[0].value->initializer()) input.contents = *inputs[0].value->initializer();
      return input;
    } catch (const ModelError& error) {
      value.fail("{}; {}", error.what(), kForm);
    }
  }

  const Yaml& map_;
  std::string_view file_;
  Rule rule_;
  Vocabulary vocabulary_;
};

void read_file(const std::string& path, std::vector<Rule>& rules) {
  const Document document = open_document("rule file", {}, path, {});
  YamlSize size;
  const Yaml root = parse_yaml(document.bytes, path, size);
  if (!root.find("rules")) root.fail("a rule file is a map with `version: 1`, and a list under `rules`");
  const Yaml* version = root.find("version");
  if (version && parse_integer(version->text) != 1)
    version->fail("this onnxmill reads rule files of version 1, not {}", version->describe());
  root.expect_keys("a rule file", std::to_array<std::string_view>({"version", "rules"}));
  for (const Yaml& entry : root.find("rules")->as_list()) rules.push_back(read_rule(entry, document.bytes));
}

}  // namespace

Rule read_rule(const Yaml& map, std::string_view file) { return RuleReader(map, file).read(); }

std::vector<Rule> read_rule_files(std::span<const std::string> paths) {
  std::vector<Rule> rules;
  for (const std::string& path : paths) read_file(path, rules);
  boost::unordered_flat_map<std::string_view, const Rule*> by_name;
  for (const Rule& rule : rules) {
    const auto [first, is_new] = by_name.emplace(rule.name, &rule);
    if (!is_new)
      throw YamlError(rule.where, fmt::format("the rule at {} is called {} too", first->second->where, rule.name));
  }
  return rules;
}

std::span<const RuleKey> rule_keys() {
  using enum RuleKey::Takes;
  static constexpr auto kKeys = std::to_array<RuleKey>({
      {"name", Text, "What reports and messages call it.", true},
      {"description", Text, "For people."},
      {"match", Text, "The nodes to find, as a graph in ONNX text.", true},
      {"replace", Text, "What takes their place, as a graph in ONNX text.", true},
      {"opset", Opset, "The opset in which the two are written."},
      {"optional", Texts, "Inputs of the match that a model may omit."},
      {"where", Texts, "Conditions, each of which must be proven."},
      {"compute", Map, "For each @name that the replacement needs besides those of the match, an expression."},
      {"examples", Examples, "What `onnxmill rules` tests it on: inputs and attributes by name, or whole models."},
      {"approximate", Flag, "True if it changes results on purpose."},
  });
  return kKeys;
}

}  // namespace onnxmill::rules
