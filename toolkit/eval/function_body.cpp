#include "eval/function_body.h"

#include <memory>
#include <vector>

#include "eval/compute.h"
#include "eval/frame.h"
#include "schema/inference.h"

namespace onnxmill::eval {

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

}  // namespace onnxmill::eval
