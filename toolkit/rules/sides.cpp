#include "rules/sides.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/constants.h"
#include "rules/evaluation.h"
#include "schema/signature.h"
#include "support/text.h"

namespace onnxmill::rules {
namespace {

/// libonnx's parser says only what it expected, which does not tell a newcomer what to write.
Fragment parse_side(std::string_view text) {
  try {
    return parse_fragment(text, kUsualOpset);
  } catch (const TextError& error) {
    const std::string_view message = error.what();
    const char found = error.offset < text.size() ? text[error.offset] : ' ';
    if (found == ';') throw TextError(error.offset, "nodes are separated by white space alone");
    if (message.contains("character )") && (absl::ascii_isdigit(found) || found == '-'))
      throw TextError(error.offset, "a number needs a name; declare it after the outputs, as in <float two = {2}>");
    if (message.contains("character ("))
      throw TextError(error.offset, "expected inputs in brackets; to pass a value on, write y = Identity(x)");
    throw;
  }
}

/// One side while it is read.
class Draft {
 public:
  Draft(const SourceText& source, std::optional<int> opset, Side& side) : source_(source), side_(side), opset_(opset) {
    side.text = source.parsed(parse_side);
    if (const auto stated = imported_version(side.text.stated_imports, "")) {
      if (*stated < kOldestOpset || *stated > kNewestOpset)
        source.fail_at_word("opset_import", fmt::format("rules are for opsets {} to {}", kOldestOpset, kNewestOpset));
      opset_ = static_cast<int>(*stated);
    }
    if (!side.text.model->functions().empty()) source.fail_at(0, "a rule cannot define functions");
    if (side.text.model->opset() == 0) source.fail_at(0, "the header has the default domain twice");
    if (graph().node_count() > kMaxNodesOfSide)
      source.fail_at(0, fmt::format("it has more than {} nodes", kMaxNodesOfSide));
    if (graph().outputs().empty()) source.fail_at(0, "it has no output");
    for (Node& node : graph()) check_operator(node);
  }

  Graph& graph() const { return side_.text.model->graph(); }
  const SourceText& source() const { return source_; }
  std::optional<int> stated_opset() const { return opset_; }

  bool is_valid_at(int opset) const { return !first_fault(opset); }

  /// Throws YamlError unless it is valid there.
  void settle(int opset) {
    if (const auto fault = first_fault(opset)) fail_at(*fault->first, fault->second);
    for (OpsetImport& import : graph().imports()) {
      if (is_default_domain(import.domain)) import.version = opset;
    }
    side_.literals.resize(side_.text.model->value_id_limit());
    const auto is_literal = [&](const Value* value) {
      const auto tensor = value->is_graph_input() ? std::nullopt : constant_of(value);
      if (tensor) side_.literals[value->id()].emplace(*tensor);
      return tensor.has_value();
    };
    for (const Value* value : graph().initializers()) is_literal(value);
    for (const Node& node : graph()) {
      if (!node.is(Op::Constant) || node.has_references() || !is_literal(node.output())) side_.nodes.push_back(&node);
    }
  }

  [[noreturn]] void fail_at(const Node& node, std::string_view message) const {
    // The node is the one of its operator that follows as many others.
    size_t at = source_.text().find("=>");
    for (const Node& other : graph()) {
      if (&other == &node) break;
      if (other.op_type() == node.op_type() && at != std::string::npos) at = source_.find_word(node.op_type(), at) + 1;
    }
    source_.fail_at_word(node.op_type(), message, at);
  }

 private:
  void check_operator(Node& node) const {
    if (node.has_subgraphs()) fail_at(node, "a rule cannot hold subgraphs");
    if (std::ranges::none_of(node.outputs(), std::identity())) fail_at(node, "the node has no output");
    if (node.is(Op::Unknown) && is_default_domain(node.domain())) {
      const std::vector names(
          std::from_range, operators_with(Trait::Standard) | std::views::transform([](Op op) { return name_of(op); }));
      fail_at(node, fmt::format("the standard has no operator {}{}", node.op_type(),
                                suggestion(node.op_type(), names).empty() ? "; write a custom one as domain.Type"
                                                                          : suggestion(node.op_type(), names)));
    }
    for (const Attribute& attribute : Attributes(std::from_range, node.attributes()))
      accept_whole_numbers(node, attribute);
  }

  /// So that `alpha = 1` will do for `alpha = 1.0`.
  static void accept_whole_numbers(Node& node, const Attribute& attribute) {
    const schema::Signature* signature = schema::signature(node);
    const schema::AttributeSpec* spec = signature ? signature->attribute(attribute.name) : nullptr;
    if (!spec || attribute.is_reference() || spec->type == attribute.type()) return;
    if (auto value = attribute_from(answer_of(attribute.value), spec->type))
      node.set_attribute({attribute.name, *value});
  }

  std::optional<std::pair<const Node*, std::string>> first_fault(int opset) const {
    for (const Node& node : graph()) {
      try {
        if (!node.is(Op::Unknown)) schema::require_signature(node, opset);
      } catch (const ModelError& error) {
        return std::pair(&node, error.what());
      }
    }
    return std::nullopt;
  }

  using Attributes = std::vector<Attribute>;

  const SourceText& source_;
  Side& side_;
  std::optional<int> opset_;
};

template <class Test>
std::optional<int> nearest_opset(Test is_valid) {
  for (int opset = kUsualOpset; opset >= kOldestOpset; --opset) {
    if (is_valid(opset)) return opset;
  }
  for (int opset = kUsualOpset + 1; opset <= kNewestOpset; ++opset) {
    if (is_valid(opset)) return opset;
  }
  return std::nullopt;
}

/// Where it can, a side that states no opset takes that of the other.
void settle_opsets(Draft& match, Draft& replacement) {
  const auto suits_both = [&](int opset) { return match.is_valid_at(opset) && replacement.is_valid_at(opset); };
  const std::optional<int> common =
      match.stated_opset().or_else([&] { return replacement.stated_opset(); }).or_else([&] {
        return nearest_opset(suits_both);
      });
  for (Draft* draft : {&match, &replacement}) {
    const auto is_valid = [&](int opset) { return draft->is_valid_at(opset); };
    std::optional<int> opset = draft->stated_opset();
    if (!opset) opset = common && is_valid(*common) ? common : nearest_opset(is_valid);
    draft->settle(opset.or_else([&] { return common; }).value_or(kUsualOpset));
  }
}

void check_match(const Draft& draft, const Side& side) {
  for (const Port& port : draft.graph().inputs()) {
    const std::string& name = port.value->name;
    if (port.value->initializer())
      draft.source().fail_at_word(name, "a constant goes between < and > after the outputs, not among the inputs");
    if (port.value->uses().empty()) draft.source().fail_at_word(name, fmt::format("no node reads the input {}", name));
  }
  std::set<const Value*> outputs;
  for (const Port& port : draft.graph().outputs()) {
    const std::string& name = port.value->name;
    if (!std::ranges::contains(side.nodes, port.value->producer()) || !outputs.insert(port.value).second)
      draft.source().fail_at_word(name, fmt::format("the output {} must be listed once, and computed by a node", name));
  }
  for (const Node* node : side.nodes) {
    if (node->is(Op::Constant))
      draft.fail_at(*node, "for any constant, take an input, and ask `constant(c)` under `where`");
    if (!node->is_used()) draft.fail_at(*node, fmt::format("nothing uses the result of this {}", node->op_type()));
  }
}

/// From the last node, to producers where possible, since a value has one of those and may have many readers.
std::vector<SearchStep> plan_search(const Draft& draft, const Side& side) {
  std::vector<SearchStep> steps = {{side.nodes.back()}};
  const auto add = [&](const Node* node, const Value* link) {
    const bool is_new = node && !side.literal(link) && !std::ranges::contains(steps, node, &SearchStep::node);
    if (is_new) steps.push_back({node, link});
    return is_new;
  };
  const auto add_reader = [&](const Value* value) {
    return value && std::ranges::any_of(value->uses(), [&](const Use& use) { return add(use.node, value); });
  };
  for (size_t followed = 0, searched = 0; searched < steps.size();) {
    for (; followed < steps.size(); ++followed) {
      for (const Value* input : steps[followed].node->inputs()) add(input ? input->producer() : nullptr, input);
    }
    const Node& node = *steps[searched].node;
    if (!std::ranges::any_of(node.outputs(), add_reader) && !std::ranges::any_of(node.inputs(), add_reader)) ++searched;
  }
  for (const Node* node : side.nodes) {
    if (!std::ranges::contains(steps, node, &SearchStep::node))
      draft.fail_at(*node,
                    fmt::format("this {} shares no value with the last node and its neighbours", node->op_type()));
  }
  return steps;
}

const Value* port_named(std::span<const Port> ports, std::string_view name) {
  const auto found =
      std::ranges::find(ports, name, [](const Port& port) -> std::string_view { return port.value->name; });
  return found == ports.end() ? nullptr : found->value;
}

/// Inputs go by name. Outputs do too if the names are the same, and otherwise by position.
void connect(const Draft& replacement, Rule& rule) {
  const Graph& match = rule.match.graph();
  for (const Port& port : replacement.graph().inputs()) {
    const std::string& name = port.value->name;
    rule.arguments.push_back(port_named(match.inputs(), name));
    if (!rule.arguments.back()) replacement.source().fail_at_word(name, fmt::format("the match has no input {}", name));
  }
  const std::span outputs = replacement.graph().outputs();
  if (outputs.size() != match.outputs().size()) {
    replacement.source().fail_at(
        replacement.source().text().find("=>"),
        fmt::format("it has {} outputs, and the match has {}", outputs.size(), match.outputs().size()));
  }
  for (const Port& port : match.outputs()) rule.results.push_back(port_named(outputs, port.value->name));
  if (std::ranges::contains(rule.results, nullptr))
    rule.results.assign_range(outputs | std::views::transform(&Port::value));
}

}  // namespace

const Type* declared_type(const Value& value) {
  const Port* port = port_of(value);
  const Declaration* declaration = port ? &port->declaration : value.hint.get();
  return declaration && declaration->type.kind != Type::Kind::Unknown ? &declaration->type : nullptr;
}

void read_sides(const SourceText& match, const SourceText& replacement, std::optional<int> opset, Rule& rule) {
  Draft first(match, opset, rule.match);
  Draft second(replacement, opset, rule.replacement);
  settle_opsets(first, second);
  check_match(first, rule.match);
  rule.search = plan_search(first, rule.match);
  connect(second, rule);
}

}  // namespace onnxmill::rules
