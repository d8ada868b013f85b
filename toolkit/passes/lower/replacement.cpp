#include "passes/lower/replacement.h"

#include "passes/lower/lowerings.h"
#include "rewrite/validity.h"

namespace onnxmill::lower {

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
      require_in_opset(*added, rewriter);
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
