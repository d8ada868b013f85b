#include "eval/kernel.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "eval/compute.h"
#include "eval/dims.h"
#include "eval/frame.h"
#include "schema/inference.h"

namespace onnxmill::eval {
namespace {

/// By operator; null where there is none.
constexpr auto kKernels = [] {
  using enum Op;
  std::array<Kernel, kOpCount> table{};
#define ONNXMILL_KERNEL(name, ...) \
  for (const Op op : {__VA_ARGS__}) table[std::to_underlying(op)] = kernels::name;
#include "eval/kernels.def"
#undef ONNXMILL_KERNEL
  return table;
}();

void check_operands(const Call& call) {
  const schema::Signature& signature = call.signature;
  require(call.inputs.size() >= signature.min_inputs && call.inputs.size() <= signature.max_inputs,
          "the number of operands is wrong");
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Datum& operand = call.inputs[i];
    if (!operand.tensor || operand.is_optional) continue;
    checked_count(operand.tensor->dims());
    const schema::Parameter* parameter = signature.input(i);
    require(parameter && parameter->allows(operand.tensor->type()), "the operator does not take that element type");
    if (!parameter->homogeneous) continue;
    for (size_t earlier = 0; earlier < std::min(i, signature.inputs.size()); ++earlier) {
      const std::optional<Tensor>& other = call.inputs[earlier].tensor;
      if (other && signature.inputs[earlier].type_variable == parameter->type_variable) {
        require(other->type() == operand.tensor->type(), "the operands differ in type");
      }
    }
  }
}

void check_attributes(const Call& call) {
  for (const Attribute& attribute : call.attributes) {
    require(!attribute.is_reference(), "an attribute depends on the caller");
    require(call.signature.attribute(attribute.name) != nullptr, "the operator has no such attribute");
  }
  for (const schema::AttributeSpec& spec : call.signature.attributes) {
    require(!spec.required || call.attribute(spec.default_value.name), "a required attribute is missing");
  }
}

Data run_function_body(const Call& call) {
  require(!has(call.op, Trait::Random), "the operator is random");
  require(call.node && call.signature.has_function_body, "the operator has no kernel");
  constexpr double kWorkToBuildBody = 1 << 18;
  call.budget.spend(kWorkToBuildBody);

  std::vector<Type> types(call.inputs.size());
  for (size_t i = 0; i < types.size(); ++i) {
    if (call.has(i)) types[i] = Type::tensor(call.tensor(i).type(), call.tensor(i).dims());
  }
  const std::unique_ptr<Model> definition = schema::function_body(*call.node, types, call.opset);
  require(definition != nullptr, "the operator has no function body for these operands");
  const Graph& body = definition->graph();

  Frame frame(body, call.inputs, nullptr, call.budget);
  Data results(std::min(call.output_count(), body.outputs().size()));
  for (size_t i = 0; i < results.size(); ++i) {
    const Value* output = call.wants(i) ? body.outputs()[i].value : nullptr;
    const Datum* result = output ? frame.find(*output) : nullptr;
    if (!result || !result->tensor) continue;
    // A body meets 0 * inf or inf - inf where a runtime's own kernel may not.
    require(!has_nan(call, *result->tensor), "the function body gives NaN");
    results[i] = *result;
  }
  return results;
}

}  // namespace

bool has_kernel(Op op) { return kKernels[std::to_underlying(op)] != nullptr; }

Data run(const Call& call) {
  check_operands(call);
  check_attributes(call);
  const Kernel kernel = kKernels[std::to_underlying(call.op)];
  Data results = kernel ? kernel(call) : run_function_body(call);
  results.resize(call.output_count());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!call.wants(i)) results[i] = {};
    if (const Datum& result = results[i]; result.tensor && !result.is_optional) {
      checked_count(result.tensor->dims());
      const schema::Parameter* parameter = call.signature.output(i);
      require(parameter && parameter->allows(result.tensor->type()), "the operator does not give that element type");
    }
  }
  return results;
}

}  // namespace onnxmill::eval
