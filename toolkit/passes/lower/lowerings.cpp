#include "passes/lower/lowerings.h"

namespace onnxmill::lower {
namespace {

Lowering* lowering_of(Op op) {
#define ONNXMILL_LOWERING(name, lowering) \
  if (op == Op::name) return lowering;
#include "passes/lower/lowerings.def"
#undef ONNXMILL_LOWERING
  return by_definition;
}

}  // namespace

Values spell_out(Builder& build, const Node& node) {
  if (node.has_references()) throw Unsupported("its attributes come from those of the function that holds it");
  if (node.is(Op::Unknown)) throw Unsupported("onnxmill does not know what it computes");
  Values outputs = lowering_of(node.op())(build, node);
  outputs.resize(node.outputs().size());
  return outputs;
}

}  // namespace onnxmill::lower
