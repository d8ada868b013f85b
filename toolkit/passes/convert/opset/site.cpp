#include "passes/convert/opset/site.h"

#include <algorithm>

namespace onnxmill::opset {
namespace {

Attribute renamed(Attribute attribute, std::string name) {
  attribute.name = std::move(name);
  return attribute;
}

}  // namespace

PlannedEdit::PlannedEdit(Node& planned)
    : node(&planned),
      op(planned.op()),
      inputs(planned.inputs().begin(), planned.inputs().end()),
      attributes(planned.attributes().begin(), planned.attributes().end()),
      output_count(planned.outputs().size()) {}

bool Site::uses_output(size_t index) const {
  return node().output(index) && (plan_->is_new || node().output(index)->is_used());
}

ElementType Site::element_if_known(const Value* value) {
  const Function* function = node().graph().function();
  return function && !calls_.of(*function).empty() ? element(value) : fact(value).element;
}

const Node& Site::knowing(std::string_view name) const {
  const Attribute* own = node().attribute(name);
  if (own && own->is_reference())
    throw Unsupported("its attribute {} comes from an attribute of the function that holds it", name);
  return node();
}

void Site::set_op(Op op) {
  plan_->op = op;
  plan_->edited = true;
}

void Site::set_input(size_t index, Value* value) {
  Values values = plan_->inputs;
  if (values.size() <= index) values.resize(index + 1);
  values[index] = value;
  set_inputs(std::move(values));
}

void Site::set_inputs(Values values) {
  while (!values.empty() && !values.back()) values.pop_back();
  plan_->inputs = std::move(values);
  plan_->edited = true;
}

void Site::set_attribute(std::string name, AttributeValue value) {
  remove_attribute(name);
  plan_->attributes.emplace_back(std::move(name), std::move(value));
}

void Site::remove_attribute(std::string_view name) {
  std::erase_if(plan_->attributes, [&](const Attribute& attribute) { return attribute.name == name; });
  plan_->edited = true;
}

void Site::keep_outputs(size_t count) {
  for (size_t i = count; i < plan_->output_count; ++i) {
    if (uses_output(i)) throw not_in_target("it has no output like \"{}\"", node().output(i)->name);
  }
  plan_->output_count = std::min(plan_->output_count, count);
  plan_->edited = true;
}

void Site::attribute_to_input(std::string_view name, size_t index) {
  const Attribute* own = node().attribute(name);
  if (!own) return;
  const bool is_list = own->type() == AttributeType::Ints;
  // A Constant can pass a reference on from opset 12, provided that there always is something to pass.
  const Function* function = node().graph().function();
  if (own->is_reference() && from_ >= 12 && function && calls().is_always_given(*function, own->reference)) {
    set_input(index, emit(Op::Constant, {}, {renamed(*own, is_list ? "value_ints" : "value_int")}));
  } else {
    set_input(index, is_list ? list(ints_attribute(name).value_or(Ints{})) : integer(int_attribute(name)));
  }
  remove_attribute(name);
}

bool Site::input_to_attribute(size_t index, const std::string& name) {
  if (const Value* operand = input(index)) {
    const Node* source = operand->producer();
    const Attribute* passed = source && source->is(Op::Constant) ? source->attribute("value_ints") : nullptr;
    if (passed && passed->is_reference()) {
      plan_->attributes.push_back(renamed(*passed, name));
    } else if (auto values = known_ints(operand)) {
      set_attribute(name, std::move(*values));
    } else {
      return false;
    }
  }
  set_input(index, nullptr);
  return true;
}

void Site::replace(Value* output) { replace(Values{output}); }

void Site::replace(Values outputs) {
  outputs.resize(node().outputs().size());
  plan_->replacement = std::move(outputs);
}

void Site::finish_with(Finisher finisher) { plan_->finisher = std::move(finisher); }

void Site::cast_outputs(std::vector<std::optional<ElementType>> types) {
  finish_with([types = std::move(types)](Builder& builder, Node& node) {
    Values outputs(std::from_range, builder.rewriter().emit_like(node, {std::from_range, node.inputs()}).outputs());
    for (size_t i = 0; i < std::min(types.size(), outputs.size()); ++i) {
      if (const auto type = types[i])
        outputs[i] = builder.emit(Op::Cast, {outputs[i]}, {{"to", int64_t{std::to_underlying(*type)}}});
    }
    return outputs;
  });
}

void Site::warn(std::string_view message) const {
  conversion_.context.warn(fmt::format("{}: {}", describe(node()), message));
}

}  // namespace onnxmill::opset
