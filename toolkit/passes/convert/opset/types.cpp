// Element types that the other version of an operator lacks. Where a wider type gives the very same result, the
// inputs are cast to it and the outputs back.
#include <algorithm>

#include "passes/convert/opset/adapters.h"
#include "schema/signature.h"

namespace onnxmill::opset {
namespace {

using enum ElementType;

// They move, select or compare elements, so any type that holds the values will do.
bool only_selects(Op op) {
  static constexpr Op kOps[] = {Op::Clip, Op::Equal, Op::Flatten,   Op::Greater,   Op::Less, Op::Max, Op::MaxPool,
                                Op::Min,  Op::Pad,   Op::ReduceMax, Op::ReduceMin, Op::Relu, Op::TopK};
  return std::ranges::contains(kOps, op);
}

// Computing in a wider integer and then dropping the high bits gives what they give in the narrow one.
bool wraps_around(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div; }

// The types that can stand in for `type`, itself first.
std::vector<ElementType> carriers_of(ElementType type, Op op) {
  // Runtimes round the result of each node once, whatever they compute in.
  if (type == Float16 || type == BFloat16) return {type, Float32, Float64};
  if (type == Float32) return {type, Float64};
  const bool is_small = is_integer(type) && bit_width(type) >= 8 && bit_width(type) <= 16;
  if (wraps_around(op) && is_small) return {type, Int32};
  if (!only_selects(op)) return {type};
  // The extremes of uint8, which an empty reduction gives, are false and true again.
  if (type == Bool) return {type, UInt8, Int32, Float32};
  if (is_small) return {type, Int32, Float32};
  if (type == Int32 || type == UInt32) return {type, Int64, Float64};
  return {type};
}

// The operands that one type variable of the new version ties together.
struct Group {
  const schema::Parameter* parameter = nullptr;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  std::vector<const Value*> values;
};

std::vector<Group> groups_of(const PlannedEdit& plan, const schema::Signature& target) {
  std::vector<Group> groups;
  const auto join = [&](const schema::Parameter* parameter, const Value* value) -> Group& {
    const auto found = std::ranges::find_if(groups, [&](const Group& group) {
      return parameter->homogeneous && group.parameter->type_variable == parameter->type_variable;
    });
    Group& group = found == groups.end() ? groups.emplace_back(parameter) : *found;
    group.values.push_back(value);
    return group;
  };
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    if (plan.inputs[i]) join(target.input(i), plan.inputs[i]).inputs.push_back(i);
  }
  for (size_t i = 0; i < plan.output_count; ++i) {
    if (const Value* output = plan.node->output(i)) join(target.output(i), output).outputs.push_back(i);
  }
  return groups;
}

bool loses_types(const schema::Signature& source, const schema::Signature& target) {
  return std::ranges::any_of(source.inputs, [&](const schema::Parameter& old) {
    const auto now = std::ranges::find(target.inputs, old.name, &schema::Parameter::name);
    return now != target.inputs.end() && (old.tensor_types & ~now->tensor_types) != 0;
  });
}

bool fits(Site& site, const Group& group) {
  ElementType first = Undefined;
  bool fitting = true;
  for (const Value* value : group.values) {
    if (const auto& container = site.fact(value).container) {
      const bool is_optional = container->kind == Type::Kind::Optional;
      if (is_optional ? group.parameter->allows_optionals : group.parameter->allows_sequences) continue;
      throw site.not_in_target("it takes no {}", is_optional ? "optionals" : "sequences");
    }
    const ElementType type = site.element_if_known(value);
    if (type == Undefined) continue;
    if (first == Undefined) first = type;
    fitting = fitting && group.parameter->allows(type) && type == first;
  }
  if (first == Undefined && !site.fact(group.values.front()).container && !site.node().graph().function()) {
    site.conversion().context.warn("some element types are unknown, and were assumed to exist in the target opset");
  }
  return fitting;
}

ElementType common_carrier(Site& site, const Group& group) {
  const Op op = site.plan().op;
  const auto carries = [&](ElementType carrier) {
    return group.parameter->allows(carrier) && std::ranges::all_of(group.values, [&](const Value* value) {
             return std::ranges::contains(carriers_of(site.element(value), op), carrier);
           });
  };
  const auto candidates = carriers_of(site.element(group.values.front()), op);
  const auto carrier = std::ranges::find_if(candidates, carries);
  const bool can_widen = !group.inputs.empty() && op != Op::Cast && op != Op::CastLike && !site.node().has_subgraphs();
  if (can_widen && carrier != candidates.end()) return *carrier;
  for (const Value* value : group.values) {
    const ElementType type = site.element(value);
    if (!group.parameter->allows(type)) throw site.not_in_target("it does not support {}", name_of(type));
  }
  throw site.not_in_target("its operands must have one type");
}

}  // namespace

void fit_types(Site& site) {
  const schema::Signature& target = *schema::signature(site.plan().op, site.to());
  if (site.to() > site.from() && !loses_types(*schema::signature(site.node()), target)) return;

  std::vector<std::optional<ElementType>> cast_back;
  for (const Group& group : groups_of(site.plan(), target)) {
    if (fits(site, group)) continue;
    const ElementType carrier = common_carrier(site, group);
    for (const size_t i : group.inputs) site.set_input(i, site.cast(site.plan().inputs[i], carrier));
    for (const size_t i : group.outputs) {
      const ElementType type = site.element(site.node().output(i));
      if (type == carrier) continue;
      // The Cast back is written in the new opset, where no adapter will look at it.
      if (!schema::supports(Op::Cast, site.to(), type)) throw site.not_in_target("it has no {}", name_of(type));
      cast_back.resize(site.plan().output_count);
      cast_back[i] = type;
    }
  }
  if (!cast_back.empty()) site.cast_outputs(std::move(cast_back));
}

}  // namespace onnxmill::opset
