#include "rewrite/validity.h"

#include "rewrite/builder.h"
#include "schema/signature.h"

namespace onnxmill {

void require_in_opset(const Node& node, Rewriter& rewriter) {
  if (node.is(Op::Unknown)) return;
  const schema::Signature* signature = schema::signature(node);
  if (!signature) throw Unsupported("its replacement needs {}, which opset {} lacks", node.op_type(), node.opset());
  const schema::Parameter* previous = nullptr;
  ElementType previous_type = ElementType::Undefined;
  for (size_t slot = 0; slot < node.inputs().size(); ++slot) {
    const ElementType type = rewriter.fact(node.input(slot)).element;
    if (type == ElementType::Undefined) continue;
    const schema::Parameter* parameter = signature->input(slot);
    if (!parameter || !parameter->allows(type))
      throw Unsupported("its replacement needs {} for {}, which opset {} lacks", node.op_type(), name_of(type),
                        node.opset());
    if (previous && previous->homogeneous && previous->type_variable == parameter->type_variable &&
        previous_type != type) {
      throw Unsupported("its replacement needs {} with operands of two types, {} and {}", node.op_type(),
                        name_of(previous_type), name_of(type));
    }
    previous = parameter;
    previous_type = type;
  }
}

}  // namespace onnxmill
