#include "passes/convert/opset/ir_version.h"

#include <algorithm>
#include <array>

#include "ir/walk.h"

namespace onnxmill::opset {
namespace {

constexpr int64_t kOldest = 3;

int64_t needed_by(const OpsetImport& import) {
  // The first opset of each IR version from 4.
  constexpr std::array kFirstOpsets = {9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28};
  if (is_default_domain(import.domain)) {
    return kOldest + (std::ranges::upper_bound(kFirstOpsets, import.version) - kFirstOpsets.begin());
  }
  if (import.domain != "ai.onnx.ml" || import.version < 2) return kOldest;
  return import.version == 2 ? 6 : std::min<int64_t>(import.version, 5) + 5;
}

int64_t needed_by(ElementType type) {
  using enum ElementType;
  if (type >= Float6E2M3) return 14;
  if (type >= UInt2) return 13;
  if (type >= Float8E8M0) return 12;
  if (type >= Float4E2M1) return 11;
  if (type >= UInt4) return 10;
  if (type >= Float8E4M3FN) return 9;
  return type == BFloat16 ? 4 : kOldest;
}

int64_t needed_by(const Type& outermost) {
  int64_t needed = kOldest;
  for (const Type* type = &outermost; type; type = type->inner.get()) {
    const bool is_new_kind = type->kind == Type::Kind::Optional || type->kind == Type::Kind::SparseTensor;
    needed = std::max({needed, needed_by(type->element), is_new_kind ? 8 : kOldest});
  }
  return needed;
}

int64_t needed_by(const Function& function) {
  if (!function.id.overload.empty()) return 10;
  return function.attribute_defaults.empty() ? 8 : 9;
}

}  // namespace

int64_t lowest_ir_version(const Model& model) {
  // Going back to 3 would list the initializers as inputs, and turn the inputs with defaults into constants.
  int64_t lowest = model.ir_version > kOldest ? 4 : kOldest;
  const auto need = [&](int64_t version) { lowest = std::max(lowest, version); };
  if (model.has_training_info) need(model.ir_version);
  if (model.ir_version >= 11 && model.has_device_configurations) need(11);
  for (const OpsetImport& import : model.opset_imports) need(needed_by(import));
  for (const Function* function : model.functions()) need(needed_by(*function));
  for_each_tensor(model, [&](const Tensor& tensor) { need(needed_by(tensor.type())); });
  for (const Graph* graph : all_graphs(model)) {
    for (const Port& port : graph->inputs()) need(needed_by(port.declaration.type));
    for (const Port& port : graph->outputs()) need(needed_by(port.declaration.type));
    for (const Value* value : graph->initializers()) {
      if (value->sparse_initializer()) need(6);
      // Version 3 would have them among the inputs of a subgraph, which are matched by position.
      if (graph->owner()) need(4);
    }
    for (const Node& node : *graph) {
      for (const Value* output : node.outputs()) {
        if (output && output->hint) need(needed_by(output->hint->type));
      }
    }
  }
  return lowest;
}

}  // namespace onnxmill::opset
