#include "report/totals.h"

namespace onnxmill {

Totals::Totals(const RunResult& run) {
  const OutputResult* previous = nullptr;
  for (const OutputResult& output : run.outputs) {
    if (!previous || previous->input != output.input) ++models;
    previous = &output;
    warnings += output.warnings.size();
    ++by_status_.at(std::to_underlying(output.status));
    if (output.verification) ++by_outcome_.at(std::to_underlying(output.verification->outcome));
    if (output.before && output.after) {
      nodes_in += output.before->nodes;
      nodes_out += output.after->nodes;
      bytes_in += output.before->bytes;
      bytes_out += output.after->bytes;
    }
  }
}

}  // namespace onnxmill
