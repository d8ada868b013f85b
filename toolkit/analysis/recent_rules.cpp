// What opsets 28 and 29 add, for which libonnx has no rule or an outdated one.
#include "analysis/inference.h"
#include "schema/attributes.h"

namespace onnxmill {
namespace {

void infer_packing(Inference& inference) {
  const Fact& input = inference.input();
  const auto axis = normalize_axis(schema::int_attribute(inference.node, "axis"), input.rank().value_or(0));
  if (!axis) return;
  const auto& count = inference.input(1).contents;
  inference.output().shape.emplace(partial(*input.shape))[*axis] =
      count && count->size() == 1 && !proven_less(count->front(), 0) ? std::optional(count->front()) : std::nullopt;
}

void take_type_from(std::string_view attribute, Inference& inference) {
  inference.output().element =
      element_type_from(schema::int_attribute(inference.node, attribute)).value_or(ElementType::Undefined);
}

}  // namespace

bool infer_recent(Inference& inference) {
  const Node& node = inference.node;
  PartialFact& output = inference.output();
  switch (node.op()) {
    case Op::DequantizePacked:
      take_type_from("output_dtype", inference);
      if (const auto dims = schema::attribute<Ints>(node, "shape"); dims && element_count(*dims)) {
        output.shape.emplace(dims->begin(), dims->end());
      }
      return true;
    case Op::GroupedMatMul:
      output.shape = {inference.input().dim(0), inference.input(2).dim(1),
                      inference.input(1).dim(schema::int_attribute(node, "transB") != 0 ? 1 : 2)};
      return true;
    case Op::Pack: take_type_from("output_type", inference); [[fallthrough]];
    case Op::Unpack: infer_packing(inference); return true;
    default: return false;
  }
}

}  // namespace onnxmill
