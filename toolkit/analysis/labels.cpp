#include "analysis/labels.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "ir/numbers.h"
#include "support/overloaded.h"
#include "support/quantity.h"

namespace onnxmill {
namespace {

constexpr size_t kMostItemsShown = 8;
constexpr size_t kMostLettersShown = 60;

const auto brief_item = Overloaded{
    [](std::monostate) { return std::string("nothing"); },
    [](float number) { return fmt::to_string(number); },
    [](int64_t number) { return fmt::to_string(number); },
    [](const std::string& text) {
      return text.size() > kMostLettersShown ? fmt::format("a text of {}", format_size(text.size()))
                                             : fmt::format(R"("{}")", text);
    },
    [](const Tensor& tensor) { return brief(tensor); },
    [](const Graph*) { return std::string("a graph"); },
    [](const SparseTensor& tensor) { return "sparse " + to_string(Type::tensor(tensor.values.type(), tensor.dims)); },
    [](const Type& type) { return to_string(type); },
};

template <class T>
std::string brief_value(const T& item) {
  return brief_item(item);
}

template <class T>
std::string brief_value(const std::vector<T>& items) {
  if (items.size() > kMostItemsShown) return fmt::format("a list of {}", format_count(items.size()));
  return fmt::format("[{}]", fmt::join(items | std::views::transform(brief_item), ", "));
}

std::string qualified(std::string_view domain, std::string_view type) {
  return is_default_domain(domain) ? std::string(type) : fmt::format("{}::{}", domain, type);
}

NodeLabel label_without_graph(const Node& node) {
  const Value* output = first_output(node);
  return {.op = qualified_type(node), .name = node.name, .output = output ? output->name : ""};
}

}  // namespace

NodeLabel label_of(const Node& node) {
  NodeLabel label = label_without_graph(node);
  label.graph = place_of(node.graph());
  return label;
}

std::string to_string(const NodeLabel& label) {
  if (!label.name.empty()) return fmt::format(R"({} "{}")", label.op, label.name);
  return label.output.empty() ? label.op : fmt::format(R"({} -> "{}")", label.op, label.output);
}

std::string qualified_type(const Node& node) { return qualified(node.domain(), node.op_type()); }

const Value* first_output(const Node& node) {
  const auto found = std::ranges::find_if(node.outputs(), std::identity());
  return found == node.outputs().end() ? nullptr : *found;
}

std::string place_of(const Graph& graph) {
  if (const Node* owner = graph.owner()) {
    const auto holder = std::ranges::find_if(owner->attributes(), [&](const Attribute& attribute) {
      return std::ranges::contains(attribute.graphs(), &graph);
    });
    return fmt::format("{} of {}", holder == owner->attributes().end() ? "a graph" : holder->name,
                       to_string(label_without_graph(*owner)));
  }
  const Function* function = graph.function();
  return function ? "function " + qualified(function->id.domain, function->id.type) : "";
}

std::string type_text(const Tensor& tensor) { return to_string(Type::tensor(tensor.type(), tensor.dims())); }

std::string brief(const Tensor& tensor) {
  const auto with = [&](const auto& elements) {
    return fmt::format("{} {{{}}}", type_text(tensor), fmt::join(elements, ", "));
  };
  if (std::cmp_greater(tensor.count(), kMostItemsShown)) return type_text(tensor);
  if (const auto integers = to_ints(tensor)) return with(*integers);
  const auto numbers = to_doubles(tensor);
  if (!numbers) return type_text(tensor);
  // A float that is printed as a double shows digits that it does not have.
  return tensor.type() == ElementType::Float64 ? with(*numbers) : with(std::vector<float>(std::from_range, *numbers));
}

std::string brief(const Attribute& attribute) {
  if (attribute.is_reference()) return "@" + attribute.reference;
  return std::visit([](const auto& value) { return brief_value(value); }, attribute.value);
}

}  // namespace onnxmill
