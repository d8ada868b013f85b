#include "rules/node_view.h"

#include <algorithm>

#include "rewrite/builder.h"
#include "schema/signature.h"

namespace onnxmill::rules {
namespace {

const Attribute* own_attribute(const NodeView& view, std::string_view name) {
  const auto found = std::ranges::find(view.attributes, name, &Attribute::name);
  return found == view.attributes.end() ? nullptr : &*found;
}

/// The weight of a convolution; omitted for a pool.
Operand window_weight(const NodeView& view) {
  return has(view.op, Trait::SumsProducts) ? view.input(view.op == Op::QLinearConv ? 3 : 1) : Operand();
}

std::optional<size_t> window_axes(const NodeView& view, Rewriter& rewriter) {
  for (const std::string_view name : {"kernel_shape", "strides", "dilations"}) {
    if (const Attribute* list = own_attribute(view, name)) return list->get<Ints>()->size();
  }
  for (const Operand operand : {view.input(0), window_weight(view)}) {
    if (const auto rank = operand.fact(rewriter).rank(); rank >= 2) return *rank - 2;
  }
  return std::nullopt;
}

AttributeValue window_default(const NodeView& view, std::string_view name, Rewriter& rewriter) {
  if (name == "kernel_shape") {
    if (!window_weight(view).is_present()) return {};
    if (const Attribute* given = own_attribute(view, name)) return given->value;  // It can only repeat the weight's.
    const auto shape = window_weight(view).fact(rewriter).static_shape();
    return shape && shape->size() >= 2 ? AttributeValue(Ints(shape->begin() + 2, shape->end())) : AttributeValue();
  }
  const auto axes = window_axes(view, rewriter);
  if (!axes) return {};
  if (name == "strides" || name == "dilations") return Ints(*axes, 1);
  if (name == "output_padding") return Ints(*axes, 0);
  const Attribute* automatic = own_attribute(view, "auto_pad");
  if (name == "pads" && (!automatic || *automatic->get<std::string>() == "NOTSET")) return Ints(2 * *axes, 0);
  return {};
}

std::optional<Ints> listed_axes(const AttributeValue& value) {
  if (const auto* axis = std::get_if<int64_t>(&value)) return Ints{*axis};
  if (const auto* axes = std::get_if<Ints>(&value)) return *axes;
  return std::nullopt;
}

}  // namespace

NodeView NodeView::of(const Node& node) {
  NodeView view{node.op(), node.opset(), node.attributes()};
  for (Value* input : node.inputs()) view.inputs.push_back({input});
  return view;
}

AttributeValue NodeView::attribute(std::string_view name, Rewriter& rewriter) const {
  const Attribute* own = own_attribute(*this, name);
  return own ? own->value : default_of(name, rewriter);
}

AttributeValue NodeView::default_of(std::string_view name, Rewriter& rewriter) const {
  const schema::Signature* signature = schema::signature(op, opset);
  const schema::AttributeSpec* spec = signature ? signature->attribute(name) : nullptr;
  if (!spec) return {};
  if (spec->type == AttributeType::Ints && signature->attribute("kernel_shape"))
    return window_default(*this, name, rewriter);
  if (const auto rank = op == Op::Transpose ? input(0).fact(rewriter).rank() : std::nullopt) {
    Ints order = counting(*rank);
    std::ranges::reverse(order);
    return order;
  }
  return spec->default_value.value;
}

bool NodeView::agree(std::string_view name, const AttributeValue& a, const AttributeValue& b,
                     Rewriter& rewriter) const {
  if ((a.index() == 0 && b.index() == 0) || same_value({{}, a}, {{}, b})) return true;
  // These count the axes of their result.
  if (!names_axes(name) || !has(op, Trait::Standard) || op == Op::Unsqueeze || op == Op::OneHot) return false;
  const auto rank = input(0).fact(rewriter).rank();
  const auto from_front = [&](const Ints& axes) { return rank ? normalize_axes(axes, *rank) : std::nullopt; };
  const std::optional<Ints> axes = listed_axes(a).and_then(from_front);
  return axes && axes == listed_axes(b).and_then(from_front);
}

std::string_view input_name(Op op, int opset, size_t slot) {
  const schema::Signature* signature = schema::signature(op, opset);
  return signature && signature->input(slot) ? std::string_view(signature->input(slot)->name) : std::string_view();
}

bool may_permute_inputs(const Node& node) {
  constexpr size_t kMaxInputs = 4;
  const bool pools_inputs = node.is(Op::Max) || node.is(Op::Min) || node.is(Op::Sum) || node.is(Op::Mean);
  return has(node, Trait::Commutes) || (pools_inputs && node.inputs().size() <= kMaxInputs);
}

bool same_operator(const Node& a, const Node& b) {
  return a.is(b.op()) && (!a.is(Op::Unknown) || a.operator_name() == b.operator_name());
}

}  // namespace onnxmill::rules
