// Operators that branch or repeat, the recurrent layers, and optionals.
#include <algorithm>

#include "passes/convert/opset/adapters.h"

namespace onnxmill::opset {
namespace {

Values outputs_of(const Node& node) { return {node.outputs().begin(), node.outputs().end()}; }

bool is_all_zero(Site& site, std::string_view name) {
  return std::ranges::all_of(site.ints_attribute(name).value_or(Ints{}), [](int64_t value) { return value == 0; });
}

}  // namespace

// In opset 8 every input and output has a batch axis in front. An outer Scan without state now goes over that.
void scan_over_the_batch(Site& site) {
  if (site.input(0)) throw site.not_in_target("it has no sequence_lens");
  if (const auto directions = site.ints_attribute("directions"))
    site.set_attribute("scan_input_directions", *directions);
  site.remove_attribute("directions");
  site.set_inputs({site.node().inputs().begin() + 1, site.node().inputs().end()});
  std::vector<Type> types;
  for (const Value* input : site.plan().inputs) types.push_back(Type::tensor(site.element(input)));

  site.finish_with([types](Builder& builder, Node& scan) {
    Rewriter& rewriter = builder.rewriter();
    Graph& body = rewriter.new_subgraph("batch_entry");
    Values entries;
    for (const Type& type : types) entries.push_back(Rewriter::add_input(body, "entry", type));
    const Values inputs(std::from_range, scan.inputs());
    const Node& outer = rewriter.emit_node(
        Op::Scan, inputs, {{"body", &body}, {"num_scan_inputs", int64_t{std::ssize(inputs)}}}, scan.outputs().size());
    rewriter.insert_at_end(body);
    const auto declared = scan.subgraph("body")->outputs();
    for (Value* output : rewriter.emit_like(scan, entries).outputs()) {
      const size_t index = output->output_index();
      const ElementType type =
          index < declared.size() ? declared[index].declaration.type.element : ElementType::Undefined;
      Rewriter::add_output(body, output, type == ElementType::Undefined ? Type{} : Type::tensor(type));
    }
    return outputs_of(outer);
  });
}

void scan_a_batch_of_one(Site& site) {
  for (const char* name : {"scan_input_axes", "scan_output_axes", "scan_output_directions"}) {
    if (!is_all_zero(site, name)) throw site.not_in_target("it has no attribute {}", name);
    site.remove_attribute(name);
  }
  if (const auto directions = site.ints_attribute("scan_input_directions"))
    site.set_attribute("directions", *directions);
  site.remove_attribute("scan_input_directions");
  site.finish_with([](Builder& builder, Node& scan) {
    Values inputs = {nullptr};
    for (Value* input : scan.inputs()) inputs.push_back(builder.unsqueeze(input, {0}));
    Values outputs = outputs_of(builder.rewriter().emit_like(scan, inputs));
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
  if (!then_branch || !else_branch)
    throw Unsupported("its branches come from attributes of the function that holds it");
  for (size_t i = 0; i < std::min(then_branch->outputs().size(), else_branch->outputs().size()); ++i) {
    const auto& a = site.fact(then_branch->outputs()[i].value).shape;
    const auto& b = site.fact(else_branch->outputs()[i].value).shape;
    if (a && b && !std::ranges::equal(*a, *b, std::not_fn(proven_different))) {
      throw site.not_in_target("its branches must give the same shapes");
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
  Values outputs = outputs_of(site.rewriter().emit_like(site.node(), inputs, {{"layout", int64_t{0}}}));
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

}  // namespace onnxmill::opset
