#include "runtime/ports.h"

namespace onnxmill::runtime {

Ports required_inputs(const Graph& graph) {
  Ports ports;
  for (const Port& port : graph.inputs()) {
    if (!port.value->initializer()) ports.push_back(&port);
  }
  return ports;
}

const Type& innermost(const Type& type) {
  const Type* current = &type;
  while (current->inner) current = current->inner.get();
  return *current;
}

bool is_fixed(const Extent& extent) { return extent.number() && *extent.number() >= 0; }

}  // namespace onnxmill::runtime
