#include "target/acceptance.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "analysis/constants.h"
#include "ir/walk.h"
#include "schema/attributes.h"
#include "schema/signature.h"
#include "support/overloaded.h"
#include "support/quantity.h"
#include "target/needs.h"

namespace onnxmill {
namespace {

constexpr std::string_view kCutOff = "cut it off with `extract`, or export the model without it";
constexpr std::string_view kFixShapes = "fix the inputs with --input-shape";
constexpr std::string_view kFixOperand = "fix the inputs that it depends on, with --input-shape or `freeze_inputs`";
constexpr std::string_view kOtherType = "export the model with another element type in this place";
constexpr std::string_view kRunIt = "put the model through `onnxmill run` with this target";

template <class... Args>
Rejection rejection(std::string_view remedy, fmt::format_string<Args...> reason, Args&&... args) {
  return {.reason = fmt::format(reason, std::forward<Args>(args)...), .remedy = std::string(remedy)};
}

Rejection rejected_type(const Value* value, ElementType type) {
  Rejection found = rejection(kOtherType, "the runtime does not take {} here", name_of(type));
  found.mistyped = value;
  return found;
}

struct Operand {
  const Value* value;
  const schema::Parameter* parameter;  ///< Null for an unknown operator.

  bool has_choice_of_types() const { return !parameter || std::popcount(parameter->tensor_types) > 1; }
};

/// The inputs, then the outputs, that are present.
std::vector<Operand> operands_of(const Node& node) {
  const schema::Signature* signature = schema::signature(node);
  std::vector<Operand> operands;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (node.input(i)) operands.push_back({node.input(i), signature ? signature->input(i) : nullptr});
  }
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (node.output(i)) operands.push_back({node.output(i), signature ? signature->output(i) : nullptr});
  }
  return operands;
}

bool is_among(const Attribute& attribute, const std::vector<std::string>& allowed) {
  const auto has_text = [&](const std::string& text) { return std::ranges::contains(allowed, text); };
  const auto has_number = [&](auto number) {
    return std::ranges::any_of(allowed, [&](const std::string& text) {
      const auto parsed = parse_number(text);
      return parsed && static_cast<float>(*parsed) == static_cast<float>(number);
    });
  };
  return std::visit(
      Overloaded{[&](const std::string& text) { return has_text(text); },
                 [&](int64_t number) { return has_number(number); }, [&](float number) { return has_number(number); },
                 [&](const std::vector<std::string>& all) { return std::ranges::all_of(all, has_text); },
                 [&](const Ints& all) { return std::ranges::all_of(all, has_number); },
                 [&](const std::vector<float>& all) { return std::ranges::all_of(all, has_number); },
                 [](const auto& /*other*/) { return false; }},
      attribute.value);
}

bool is_fixed_size(const Extent& extent) { return extent.number() && *extent.number() >= 0; }

/// An axis that is named unlike any of the inputs' is one that a runtime cannot relate to them.
void reject_declared_symbols(const Model& model, std::vector<Rejection>& found) {
  std::set<std::string> input_axes;
  for (const Port& port : model.graph().inputs()) {
    for (const Extent& extent : port.declaration.type.shape.value_or(Shape())) {
      if (extent.name()) input_axes.insert(*extent.name());
    }
  }
  const auto check = [&](const Value& value, const Declaration& declared) {
    const auto is_own =
        [&](const Extent& extent) {  // Shape inference writes "unk__12" for a size that it does not know.
          return extent.name() && !extent.name()->starts_with("unk__") && !input_axes.contains(*extent.name());
        };
    if (!declared.type.shape || std::ranges::none_of(*declared.type.shape, is_own)) return;
    found.push_back(rejection(kRunIt, "a declared axis has a name that no input has"));
    found.back().subject = "value";
    found.back().place = fmt::format("value \"{}\"", value.name);
  };
  for (const Graph* graph : graphs_within(model.graph())) {
    for (const Port& port : graph->outputs()) check(*port.value, port.declaration);
    for (const Node& node : *graph) {
      for (const Value* output : node.outputs()) {
        if (output && output->hint) check(*output, *output->hint);
      }
    }
  }
}

}  // namespace

std::vector<Rejection> Acceptance::of(const Model& model) {
  std::vector<Rejection> found;
  const auto add = [&](std::optional<Rejection> one, std::string_view subject, std::string place) {
    if (!one) return;
    one->subject = subject;
    one->place = std::move(place);
    found.push_back(std::move(*one));
  };
  if (const int opset = model.opset(); opset > target_.last_opset) {
    add(rejection(kRunIt, "opset {} is above {}, the newest that the runtime loads", opset, target_.last_opset),
        "model", "the model");
  } else if (opset != 0 && opset < target_.first_opset) {
    add(rejection(kRunIt, "opset {} is below {}, the oldest that the runtime loads", opset, target_.first_opset),
        "model", "the model");
  }
  if (model.ir_version > target_.last_ir_version) {
    add(rejection("lower the opset, and do without newer types",
                  "IR version {} is above {}, the newest that the runtime loads", model.ir_version,
                  target_.last_ir_version),
        "model", "the model");
  }
  // The nodes come first, since they are what tells the sizes that the inputs must have.
  std::vector<Rejection> of_nodes;
  for_each_node(model, [&](const Node& node) {
    if (auto one = of(node)) of_nodes.push_back(std::move(*one));
  });
  for (const Port& port : model.graph().inputs())
    add(of_port(port), "input", fmt::format("input \"{}\"", port.value->name));
  found.append_range(of_nodes);
  for (const Port& port : model.graph().outputs()) {
    const ElementType type = port.declaration.type.element;
    if (!target_.types.contains(type))
      add(rejected_type(nullptr, type), "output", fmt::format("output \"{}\"", port.value->name));
  }
  if (target_.has(Need::NoDeclaredSymbols)) reject_declared_symbols(model, found);
  return found;
}

std::optional<Rejection> Acceptance::of_port(const Port& port) const {
  const Type& type = port.declaration.type;
  if (type.kind != Type::Kind::Tensor) return std::nullopt;
  if (!target_.types.contains(type.element)) return rejected_type(nullptr, type.element);
  if (!type.shape) {
    if (!target_.has(Need::StaticShapes) && !target_.has(Need::NamedAxes)) return std::nullopt;
    return rejection(kFixShapes, "its rank is not declared");
  }
  if (std::ssize(*type.shape) > target_.max_rank)
    return rejection("export the model with fewer axes", "it has more than {} axes", target_.max_rank);
  for (int64_t axis = 0; axis < std::ssize(*type.shape); ++axis) {
    const Extent& extent = (*type.shape)[static_cast<size_t>(axis)];
    if (is_fixed_size(extent)) continue;
    if (target_.has(Need::StaticShapes)) return rejection(kFixShapes, "its shape is not fixed");
    if (target_.has(Need::NamedAxes) && !(extent.name() && is_plain_axis_name(*extent.name())))
      return rejection(kFixShapes, "a dynamic axis is unnamed, or named by a formula");
    const auto proven = target_.has(Need::ForcedSizes) ? fact_(port.value).dim(axis) : std::nullopt;
    if (proven && proven->is_number())
      return rejection(kFixShapes, "an axis is declared dynamic, but the model runs with only one size of it");
  }
  return std::nullopt;
}

std::optional<Rejection> Acceptance::of(const Node& node) {
  std::optional<Rejection> found = of_operator(node);
  if (found) found->is_about_operator = true;
  if (!found) found = of_tensors(node);
  if (!found) found = of_spelling(node);
  if (!found && node.is(Op::If) && target_.has(Need::EqualBranchRanks)) found = of_branches(node);
  if (!found) return found;
  found->subject = is_default_domain(node.domain()) ? std::string(node.op_type())
                                                    : fmt::format("{}::{}", node.domain(), node.op_type());
  found->place = describe(node);
  found->node = &node;
  return found;
}

std::optional<Rejection> Acceptance::of_operator(const Node& node) {
  if (node.is(Op::Unknown) && node.graph().model().callee(node)) {
    if (target_.has(Need::NoFunctions)) return rejection(kRunIt, "it calls a local function");
    return std::nullopt;
  }
  const auto forms = target_.forms_of(node.op_type(), node.domain());
  if (node.is(Op::Constant)) return std::nullopt;  // Every reader takes it for an initializer.
  if (forms.empty()) return rejection(kCutOff, "the runtime lacks this operator");
  if (!runs_at(node, node.opset()))
    return rejection("choose another opset with `convert_opset`", "the runtime lacks this operator at opset {}",
                     node.opset());
  std::optional<Rejection> found;
  for (const OperatorForm& form : forms) {
    if (!form.covers(node.opset())) continue;
    auto objection = of_form(node, form);
    if (!objection) return std::nullopt;
    if (!found) found = std::move(objection);
  }
  return found;
}

bool Acceptance::runs_at(const Node& node, int opset) const {
  const auto covers = [opset](const OperatorForm& form) { return form.covers(opset); };
  if (std::ranges::none_of(target_.forms_of(node.op_type(), node.domain()), covers)) return false;
  if (!node.is(Op::DequantizeLinear) || opset < 21 || !target_.has(Quirk::TransposeBreaksDequantize)) return true;
  const auto is_lone_transpose = [](const Use& use) {
    const Node* next = use.node->is(Op::Transpose) ? use.node->output()->only_user() : nullptr;
    return use.node->is(Op::Transpose) && !(next && next->is(Op::QuantizeLinear));
  };
  return is_constant(node.input(0)) || std::ranges::none_of(node.output()->uses(), is_lone_transpose) ||
         fact_(node.input(0)).element != ElementType::Int8;
}

std::optional<Rejection> Acceptance::of_form(const Node& node, const OperatorForm& form) {
  for (const auto& [name, allowed] : form.attributes) {
    const Attribute* attribute = schema::effective_attribute(node, name);
    if (attribute && !is_among(*attribute, allowed))
      return rejection(kCutOff, "{} must be {}", name, fmt::join(allowed, " or "));
  }
  const bool limits_shape = form.min_rank > 0 || form.max_rank < kUnlimited || form.max_dynamic_axes < kUnlimited;
  if (limits_shape && fact_(node.input(0)).shape) {
    const Dims& shape = *fact_(node.input(0)).shape;
    if (std::ssize(shape) < form.min_rank || std::ssize(shape) > form.max_rank)
      return rejection(kCutOff, "the runtime does not take an input of rank {}", shape.size());
    if (std::ranges::count(shape, false, &Dim::is_number) > form.max_dynamic_axes)
      return rejection(kFixShapes, "its input has too many dynamic axes");
  }
  return of_operands(node, form);
}

std::optional<Rejection> Acceptance::of_operands(const Node& node, const OperatorForm& form) {
  const std::vector<Operand> operands = operands_of(node);
  for (const auto& [value, parameter] : operands) {
    if (!parameter) continue;
    const std::string& name = parameter->name;
    if (std::ranges::contains(form.without, name) && value->is_used()) return rejection(kCutOff, "not with {}", name);
    if (std::ranges::contains(form.constant, name) && !is_constant(value))
      return rejection(kFixOperand, "{} must be constant", name);
    if (std::ranges::contains(form.from_shapes, name) && source_of(value) == Source::Data)
      return rejection(kFixOperand, "{} may depend on the shapes of the model's inputs, but not on their data", name);
  }
  const auto data = std::ranges::find_if(operands, &Operand::has_choice_of_types);
  if (data == operands.end() || form.types.contains(fact_(data->value).element)) return std::nullopt;
  return rejected_type(data->value, fact_(data->value).element);
}

std::optional<Rejection> Acceptance::of_tensors(const Node& node) const {
  if (node.is(Op::Constant)) return std::nullopt;
  const std::vector<Operand> operands = operands_of(node);
  for (const Operand& operand : operands) {
    const Fact& fact = fact_(operand.value);
    if (fact.rank() > target_.max_rank)
      return rejection("export the model with fewer axes", "a tensor has more than {} axes", target_.max_rank);
    // The standard prescribes int64 for shapes, so a runtime without it still reads those, and Casts to and from them.
    const bool is_prescribed =
        !operand.has_choice_of_types() || node.is(Op::Cast) ||
        (operand.parameter && operand.parameter->type_variable == "Tind" && is_constant(operand.value));
    if (!target_.types.contains(fact.element) && !is_prescribed) return rejected_type(operand.value, fact.element);
  }
  // Only the node at which sizes become dynamic is to blame.
  const auto is_static = [&](const Value* value) { return !value || fact_(value).static_shape(); };
  if (target_.has(Need::StaticShapes) && !node.has_subgraphs() && std::ranges::all_of(node.inputs(), is_static) &&
      !std::ranges::all_of(node.outputs(), is_static) && !node.is(Op::Unknown)) {
    return rejection(kFixOperand, "the shape of its result is not fixed");
  }
  return std::nullopt;
}

std::optional<Rejection> Acceptance::of_spelling(const Node& node) const {
  if (target_.has(Need::FlatBiases) && padded_bias_of(node))
    return rejection("export the bias with one axis", "the bias of a MatMul has more than two axes");
  if (target_.has(Need::UsualGelu) && unusual_gelu_at(node))
    return rejection(kRunIt, "it is the last node of a Gelu formula in a form that the runtime mishandles");
  if (target_.has(Need::NoFalseHardSwish) && resembles_hard_swish(node))
    return rejection(kRunIt, "the runtime would mistake it for part of a HardSwish");
  if (target_.has(Need::NoSizeFactors) && size_factor_of(node, fact_))
    return rejection(kFixShapes, "one of its factors is the size of a dynamic axis");
  if (node.is(Op::Concat)) {
    const auto is_list = [](const Value* part) {
      return part && part->producer() && part->producer()->attribute("value_ints");
    };
    if (target_.has(Need::TensorConstants) && std::ranges::any_of(node.inputs(), is_list))
      return rejection(kRunIt, "it reads a Constant with value_ints");
    if (target_.has(Need::ProvenSkipSizes) && joins_unproven_sizes(node))
      return rejection(kFixShapes, "an upsampled part fits only for some sizes of the input");
  }
  if (!node.has_subgraphs() || !target_.has(Need::ComputedEmptyOutputs)) return std::nullopt;
  for (const Graph* subgraph : node.subgraphs()) {
    if (std::ranges::any_of(subgraph->outputs(), is_empty_constant, &Port::value))
      return rejection(kRunIt, "a subgraph gives an empty constant");
  }
  return std::nullopt;
}

// Only where the size of the upsampled part is known as a formula, so that no mere lack of facts rejects a model.
bool Acceptance::joins_unproven_sizes(const Node& node) const {
  const auto is_upsampled = [](const Value* part) {
    const Node* source = part ? part->producer() : nullptr;
    return source && (source->is(Op::ConvTranspose) || (source->is(Op::Resize) && !source->input(3)));
  };
  const auto upsampled = std::ranges::find_if(node.inputs(), is_upsampled);
  if (upsampled == node.inputs().end() || schema::int_attribute(node, "axis") != 1) return false;
  const auto size = fact_(*upsampled).dim(-1);
  const auto before = fact_((*upsampled)->producer()->input(0)).dim(-1);
  if (!size || !before || size->is_number() || !divide_exactly(*size, *before)) return false;
  // The analysis may have concluded from this very node that an input takes only multiples.
  const auto takes_only_multiples = [&](const Port& input) {
    const auto width = fact_(input.value).dim(-1);
    return width && !width->is_number() && divide_exactly(*width, 2);
  };
  if (std::ranges::any_of(node.graph().model().graph().inputs(), takes_only_multiples)) return true;
  return std::ranges::any_of(node.inputs(),
                             [&](const Value* part) { return fact_(part).dim(-1).value_or(*size) != size; });
}

std::optional<Rejection> Acceptance::of_branches(const Node& node) const {
  const auto first = node.subgraph("then_branch")->outputs();
  const auto second = node.subgraph("else_branch")->outputs();
  for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    const auto one = fact_(first[i].value).rank();
    const auto other = fact_(second[i].value).rank();
    if (one && other && one != other) return rejection(kFixOperand, "the results of its two branches differ in rank");
  }
  return std::nullopt;
}

Acceptance::Source Acceptance::source_of(const Value* value) {
  for (std::vector pending{value}; !pending.empty();) {
    const Value* next = pending.back();
    const Node* node = next->producer();
    const bool is_fed = next->is_graph_input() && &next->graph() == &next->graph().model().graph();
    Source source = is_fed ? Source::Data : Source::Constants;
    const size_t waiting = pending.size();
    if (node && (node->is(Op::Shape) || node->is(Op::Size))) {
      source = Source::Shapes;
    } else if (node) {
      for (const Value* input : node->inputs()) {
        const auto known = sources_.find(input);
        if (input && known == sources_.end()) pending.push_back(input);
        if (known != sources_.end()) source = std::max(source, known->second);
      }
    }
    if (pending.size() > waiting) continue;
    const Fact& fact = fact_(next);
    if (source == Source::Shapes && known_tensor(next, fact)) source = Source::Constants;
    // Runtimes that follow sizes as symbols do so in int64 only.
    const bool is_narrowed = node && node->is(Op::Cast) && fact.element != ElementType::Int64;
    sources_[next] = source == Source::Shapes && is_narrowed ? Source::Data : source;
    pending.pop_back();
  }
  return sources_.at(value);
}

}  // namespace onnxmill
