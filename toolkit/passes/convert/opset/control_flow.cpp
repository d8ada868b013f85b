// Operators that branch or repeat, the recurrent layers, and optionals.
#include <algorithm>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

Values outputs_of(const Node& node) { return {node.outputs().begin(), node.outputs().end()}; }

bool is_all_zero(const Site& site, std::string_view name) {
  return std::ranges::all_of(site.ints_attribute(name).value_or(Ints{}), [](int64_t value) { return value == 0; });
}

// A Scan like `scan` on other inputs, at the builder's insertion point in `graph`.
Node& copy_scan(const Builder& builder, const Node& scan, const Values& inputs, const Graph& graph) {
  Attributes attributes;
  for (const Attribute& attribute : scan.attributes()) attributes.push_back(Cloner().clone(attribute, graph));
  return builder.rewriter().emit_node(Op::Scan, inputs, std::move(attributes), scan.outputs().size());
}

// In opset 8 every input and output has a batch axis in front. An outer Scan without state now goes over that.
void scan_over_the_batch(Site& site) {
  if (site.input(0)) throw Refusal("it has no sequence_lens there");
  if (const auto directions = site.ints_attribute("directions"))
    site.set_attribute("scan_input_directions", *directions);
  site.remove_attribute("directions");
  site.set_inputs({site.node().inputs().begin() + 1, site.node().inputs().end()});
  std::vector<Type> types;
  for (const Value* input : site.plan().inputs) types.push_back(Type::tensor(site.element(input)));

  site.finish_with([types](const Builder& builder, Node& scan) {
    Rewriter& rewriter = builder.rewriter();
    Graph& body = rewriter.model().add_subgraph(scan.graph());
    body.name = "batch_entry";
    Values entries;
    for (const Type& type : types) entries.push_back(body.add_input("entry", {type}));
    const Values inputs(scan.inputs().begin(), scan.inputs().end());
    const Node& outer = rewriter.emit_node(
        Op::Scan, inputs, {{"body", &body}, {"num_scan_inputs", int64_t{std::ssize(inputs)}}}, scan.outputs().size());
    rewriter.insert_at_end(body);
    const auto declared = scan.subgraph("body")->outputs();
    for (Value* output : copy_scan(builder, scan, entries, body).outputs()) {
      const size_t index = output->output_index();
      const ElementType type =
          index < declared.size() ? declared[index].declaration.type.element : ElementType::Undefined;
      body.add_output(output, {type == ElementType::Undefined ? Type{} : Type::tensor(type)});
    }
    return outputs_of(outer);
  });
}

void scan_a_batch_of_one(Site& site) {
  for (const char* name : {"scan_input_axes", "scan_output_axes", "scan_output_directions"}) {
    if (!is_all_zero(site, name)) throw Refusal("its attribute {} has no counterpart there", name);
    site.remove_attribute(name);
  }
  if (const auto directions = site.ints_attribute("scan_input_directions"))
    site.set_attribute("directions", *directions);
  site.remove_attribute("scan_input_directions");
  site.finish_with([](const Builder& builder, Node& scan) {
    Values inputs = {nullptr};
    for (Value* input : scan.inputs()) inputs.push_back(builder.unsqueeze(input, {0}));
    Values outputs = outputs_of(copy_scan(builder, scan, inputs, scan.graph()));
    for (Value*& output : outputs) output = builder.squeeze(output, {0});
    return outputs;
  });
}

void scan_axes_from_front(Site& site) {
  const auto count_from_front = [&](const char* name, std::span<Value* const> operands) {
    auto axes = site.ints_attribute(name);
    if (!axes || axes->size() > operands.size()) return;
    const auto scanned = operands.last(axes->size());
    for (size_t i = 0; i < axes->size(); ++i) (*axes)[i] = site.positive_axis(scanned[i], (*axes)[i]);
    site.set_attribute(name, std::move(*axes));
  };
  count_from_front("scan_input_axes", site.node().inputs());
  count_from_front("scan_output_axes", site.node().outputs());
}

void require_like_branches(Site& site) {
  const Graph* then_branch = site.node().subgraph("then_branch");
  const Graph* else_branch = site.node().subgraph("else_branch");
  if (!then_branch || !else_branch) throw Refusal("its branches are set by the caller");
  for (size_t i = 0; i < std::min(then_branch->outputs().size(), else_branch->outputs().size()); ++i) {
    const auto& a = site.fact(then_branch->outputs()[i].value).shape;
    const auto& b = site.fact(else_branch->outputs()[i].value).shape;
    if (a && b && !std::ranges::equal(*a, *b, std::not_fn(proven_different))) {
      throw Refusal("its branches must give the same shapes there");
    }
  }
}

// With `layout = 1` the batch axis comes first in the sequence, the states and all outputs.
void put_time_first(Site& site) {
  if (site.int_attribute("layout") == 0) return;
  Values inputs(site.node().inputs().begin(), site.node().inputs().end());
  for (const size_t index : {size_t{0}, size_t{5}, size_t{6}}) {
    if (site.input(index)) inputs[index] = site.transpose(inputs[index], {1, 0, 2});
  }
  Values outputs = outputs_of(site.emit_copy(inputs, {{"layout", int64_t{0}}}));
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = site.transpose(outputs[i], i == 0 ? Ints{2, 0, 1, 3} : Ints{1, 0, 2});
  site.replace(std::move(outputs));
}

// From opset 18 these also take what is not an optional.
void decide_plain_operand(Site& site) {
  const Fact& operand = site.fact(site.input());
  if (operand.container && operand.container->kind == Type::Kind::Optional) return;
  if (site.input() && !operand.container) site.element(site.input());
  const bool asks = site.node().is(Op::OptionalHasElement);
  site.replace(asks ? site.number(ElementType::Bool, site.input() ? 1 : 0) : site.input());
}

// A Loop that runs the body on one element at a time, and appends to a sequence for each output.
void expand_sequence_map(Site& site) {
  const Graph* mapped = site.node().subgraph("body");
  if (!mapped) throw Refusal("its body is set by the caller");
  Values initial = {site.emit(Op::SequenceLength, {site.input()}), site.number(ElementType::Bool, 1)};
  std::vector<ElementType> types;
  for (const Port& output : mapped->outputs()) {
    types.push_back(site.element(output.value));
    initial.push_back(site.emit(Op::SequenceEmpty, {}, {"dtype", int64_t{std::to_underlying(types.back())}}));
  }
  std::vector<bool> is_sequence;
  for (const Value* input : site.node().inputs()) {
    is_sequence.push_back(is_sequence.empty() || site.fact(input).container);
    if (!is_sequence.back()) site.element(input);
  }

  site.finish_with([initial, types, is_sequence](const Builder& builder, Node& map) {
    Rewriter& rewriter = builder.rewriter();
    Graph& body = rewriter.model().add_subgraph(map.graph());
    body.name = "map_element";
    const Node& loop = rewriter.emit_node(Op::Loop, initial, {{"body", &body}}, types.size());
    rewriter.insert_at_end(body);
    Value* index = body.add_input("index", {Type::tensor(ElementType::Int64, Ints{})});
    const Declaration flag{Type::tensor(ElementType::Bool, Ints{})};
    body.add_output(builder.emit(Op::Identity, {body.add_input("running", flag)}), flag);
    Values arguments(map.inputs().begin(), map.inputs().end());
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (is_sequence[i]) arguments[i] = builder.emit(Op::SequenceAt, {arguments[i], index});
    }
    const Values results = rewriter.inline_graph(*map.subgraph("body"), arguments);
    for (size_t i = 0; i < types.size(); ++i) {
      const Declaration sequence{Type::holding(Type::Kind::Sequence, Type::tensor(types[i]))};
      body.add_output(builder.emit(Op::SequenceInsert, {body.add_input("so_far", sequence), results[i]}), sequence);
    }
    return outputs_of(loop);
  });
}

constexpr Change kControlFlowChanges[] = {
    {Op::Scan, 9, scan_over_the_batch, scan_a_batch_of_one},
    {Op::If, 11, as_is, require_like_branches},
    {Op::Scan, 11, as_is, scan_axes_from_front},
    {Op::GRU, 14, as_is, put_time_first},
    {Op::LSTM, 14, as_is, put_time_first},
    {Op::RNN, 14, as_is, put_time_first},
    {Op::OptionalGetElement, 18, as_is, decide_plain_operand},
    {Op::OptionalHasElement, 18, as_is, decide_plain_operand},
};

constexpr Expansion kControlFlowExpansions[] = {{Op::SequenceMap, expand_sequence_map}};

}  // namespace

Family control_flow_adapters() { return {kControlFlowChanges, kControlFlowExpansions}; }

}  // namespace onnxmill::opset
