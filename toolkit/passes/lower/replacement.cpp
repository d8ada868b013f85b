#include "passes/lower/replacement.h"

#include "passes/lower/lowerings.h"
#include "schema/signature.h"

namespace onnxmill::lower {

namespace {

void require_in_opset(const Node& node, Rewriter& rewriter) {
  const schema::Signature* signature = schema::signature(node);
  if (!signature) throw Unsupported("that needs {}, which opset {} lacks", node.op_type(), node.opset());
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const ElementType type = rewriter.fact(node.input(i)).element;
    if (type != ElementType::Undefined && (!signature->input(i) || !signature->input(i)->allows(type)))
      throw Unsupported("that needs {} for {}, which opset {} lacks", node.op_type(), name_of(type), node.opset());
  }
}

}  // namespace

std::optional<std::string> replace_by_lowering(Node& node, Rewriter& rewriter) {
  if (node.kept) return "it is kept";
  const size_t first_id = rewriter.model().node_id_limit();
  std::optional<std::string> refusal;
  try {
    rewriter.insert_before(node);
    Builder build(rewriter);
    const Values outputs = spell_out(build, node);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i] && node.output(i) && node.output(i)->is_used()) throw Unsupported("its output {} is used", i);
    }
    for (const Node* added = node.previous(); added && added->id() >= first_id; added = added->previous()) {
      if (!added->is(Op::Unknown)) require_in_opset(*added, rewriter);
    }
    rewriter.insert_before(node);
    rewriter.replace_outputs(node, outputs);
    rewriter.erase_if_unused(node);
  } catch (const Unsupported& reason) {
    refusal = reason.what();
  }
  for (Node* added = node.previous(); added && added->id() >= first_id; added = added->previous())
    rewriter.erase_if_unused(*added);
  rewriter.sweep();
  return refusal;
}

}  // namespace onnxmill::lower
